// The licence of libiberty's demanglers lets any program link them. That of the table by which they classify
// characters does not, so this one keeps it out of the link. They ask only about letters and digits.
#include <libiberty/safe-ctype.h>

__extension__ const unsigned short _sch_istable[256] = {
    ['0' ... '9'] = _sch_isdigit, ['A' ... 'Z'] = _sch_isupper, ['a' ... 'z'] = _sch_islower};

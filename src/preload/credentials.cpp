#include "preload/credentials.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <boost/crc.hpp>

namespace stackprinter::preload {
namespace {

bool Includes(const Credentials::Ids& ids, const Credentials::Ids& others) {
    return std::ranges::all_of(others, [&](uint32_t id) { return std::ranges::count(ids, id) > 0; });
}

}  // namespace

Credentials Credentials::OfThisThread() {
    Credentials own;
    getresuid(&own.users[0], &own.users[1], &own.users[2]);
    getresgid(&own.groups[0], &own.groups[1], &own.groups[2]);
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    __user_cap_data_struct halves[2]{};
    syscall(SYS_capget, &header, halves);
    own.effective = uint64_t{halves[1].effective} << 32 | halves[0].effective;
    own.permitted = uint64_t{halves[1].permitted} << 32 | halves[0].permitted;
    own.inheritable = uint64_t{halves[1].inheritable} << 32 | halves[0].inheritable;
    own.secureBits = static_cast<uint32_t>(prctl(PR_GET_SECUREBITS));
    return own;
}

uint64_t Credentials::Digest() const {
    static_assert(std::has_unique_object_representations_v<Credentials>);
    boost::crc_basic<64> crc(0x42F0E1EBA9EA3693);  // ECMA-182. This class needs no table.
    crc.process_bytes(this, sizeof *this);
    return crc.checksum();
}

bool Credentials::CanRegain(const Credentials& earlier) const {
    return (earlier.permitted & ~permitted) == 0 && (earlier.inheritable & ~(inheritable | permitted)) == 0 &&
           ((permitted & 1 << CAP_SETUID) != 0 || Includes(users, earlier.users)) &&
           (CanSetGroups() || Includes(groups, earlier.groups));
}

bool Credentials::CanSetGroups() const {
    return (permitted & 1 << CAP_SETGID) != 0;
}

}  // namespace stackprinter::preload

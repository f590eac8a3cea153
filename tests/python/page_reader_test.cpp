#include <sys/mman.h>
#include <unistd.h>

#include <memory>

#include "core/pages.h"
#include "sampler/python/capture.h"
#include "support/catch.h"

TEST_CASE("pages that are read ahead hold what is there now, also beyond one that has gone") {
    constexpr size_t kCount = 3;
    const auto page = static_cast<size_t>(getpagesize());
    const stackprinter::detail::Pages pages(kCount * page);
    char* memory = pages.Data<char>();
    const auto reader = std::make_unique<stackprinter::detail::PageReader>();
    const auto read = [&] {
        reader->Renew(true);
        std::string letters;
        for (size_t index = 0; index < kCount; ++index) {
            const char letter = reader->Get<char>(reinterpret_cast<uint64_t>(memory + index * page));
            letters += letter != 0 ? letter : '-';
        }
        return letters;
    };
    for (const std::string letters : {"abc", "def"}) {
        for (size_t index = 0; index < kCount; ++index) {
            memory[index * page] = letters[index];
        }
        CHECK(read() == letters);
    }
    memory[2 * page] = 'g';
    REQUIRE(mprotect(memory + page, page, PROT_NONE) == 0);
    CHECK(read() == "d-g");
    CHECK(read() == "d-g");
}

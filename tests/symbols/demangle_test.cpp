#include "symbols/demangle.h"

#include "support/catch.h"

using stackprinter::detail::Demangle;

TEST_CASE("Rust's names are demangled in both schemes, without what differs between builds") {
    const auto [mangled, plain] = GENERATE(table<const char*, std::string>({
        {"_ZN2db5retry17h98c2dfccd8381682E", "db::retry"},
        {"_ZN2db5retry17h1aa27ea86c442df3E.llvm.1234567890", "db::retry"},
        {"_ZN48_$LT$db..Store$LT$T$GT$$u20$as$u20$db..Flush$GT$5flush17hd967ff8db5013e0fE",
         "<db::Store<T> as db::Flush>::flush"},
        {"_RINvCs1qBANHzguCE_2db5retryhEB2_", "db::retry::<u8>"},
        {"_RINvCsk9DB0HGwQNJ_2db5retryhEB2_.llvm.99", "db::retry::<u8>"},
        {"_RNvXCs1qBANHzguCE_2dbINtB2_5StoremENtB2_5Flush5flushB2_", "<db::Store<u32> as db::Flush>::flush"},
        {"_ZN2db5retryEi", "db::retry(int)"},
        {"_RNvX", "_RNvX"},
        {"_Reset", "_Reset"},
        {"f", "f"},
    }));
    CHECK(Demangle(mangled) == plain);
}

TEST_CASE("a name that stands for an endless one stays as it is") {
    // Each tuple holds the one before it twice, by its position in base 62.
    std::string name = "_RINvC1a1fThhE";
    const std::string digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    size_t previous = name.find('T');
    for (int level = 0; level < 60; ++level) {
        const std::string back{'B', digits[(previous - 3) / 62], digits[(previous - 3) % 62], '_'};
        previous = name.size();
        name.append("T").append(back).append(back).append("E");
        if (level == 0) {
            REQUIRE(Demangle((name + "E").c_str()) == "a::f::<(u8, u8), ((u8, u8), (u8, u8))>");
        }
    }
    name += 'E';
    CHECK(Demangle(name.c_str()) == name);
}

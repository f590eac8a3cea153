#include "core/stack_table.h"

#include <map>
#include <random>
#include <set>

#include "support/catch.h"

namespace stackprinter::detail {
namespace {

using Pcs = std::vector<uint64_t>;

Pcs ReadBack(const StackTable& table, StackId id) {
    Pcs pcs;
    for (; id != kNoStack; id = table.Parent(id)) {
        pcs.push_back(table.Pc(id));
    }
    return pcs;
}

TEST_CASE("the stack table shares outer frames and keeps all 64 bits") {
    StackTable table(4096);
    const Pcs first{0xffff800000000001, 2, 1};
    const Pcs second{0x7fff800000000001, 2, 1};
    const StackId firstId = table.Insert(first).value();
    const StackId secondId = table.Insert(second).value();
    CHECK(table.Size() == 4);
    CHECK(ReadBack(table, firstId) == first);
    CHECK(ReadBack(table, secondId) == second);
}

TEST_CASE("a stack table that has grown keeps its ids") {
    StackTable table(StackTable::kSmallBytes);
    std::map<Pcs, StackId> ids;
    for (uint64_t pc = 1; const auto id = table.Insert(Pcs{pc, pc % 7, pc % 3}); ++pc) {
        ids[{pc, pc % 7, pc % 3}] = *id;
    }
    REQUIRE(ids.size() > 100);
    table = StackTable(1 << 20, table);
    CHECK_FALSE(table.IsSmall());
    for (const auto& [pcs, id] : ids) {
        CHECK(table.Find(pcs) == id);
    }
    CHECK(table.Insert(Pcs{9001, 9002, 9003}));
}

TEST_CASE("a full stack table refuses new frames and still finds old stacks") {
    StackTable table(3 * StackTable::kBytesPerNode);
    const auto id = table.Insert(Pcs{2, 1});
    CHECK_FALSE(table.Insert(Pcs{4, 3, 1}));
    CHECK(table.Size() == 2);
    CHECK(table.Insert(Pcs{3, 1}));
    CHECK(table.Insert(Pcs{2, 1}) == id);
    CHECK_FALSE(StackTable(1).Insert(Pcs{1}));
}

TEST_CASE("the stack table agrees with a map on random stacks until it is full") {
    const size_t capacity = GENERATE(7, 700, 20000);
    std::mt19937_64 random(capacity);
    StackTable table(capacity * StackTable::kBytesPerNode);
    std::map<Pcs, StackId> ids;
    std::set<Pcs> prefixes;
    for (int round = 0; round < 10000; ++round) {
        Pcs pcs(1 + random() % 9);
        std::generate(pcs.begin(), pcs.end(), [&] { return (random() % 5) << 61; });
        std::set<Pcs> missing;
        for (auto from = pcs.begin(); from != pcs.end(); ++from) {
            if (!prefixes.contains(Pcs(from, pcs.end()))) {
                missing.emplace(from, pcs.end());
            }
        }
        const auto id = table.Insert(pcs);
        REQUIRE(id.has_value() == (prefixes.size() + missing.size() <= capacity));
        if (id) {
            prefixes.merge(missing);
            REQUIRE(ids.emplace(pcs, *id).first->second == *id);
            REQUIRE(ReadBack(table, *id) == pcs);
        }
        REQUIRE(table.Size() == prefixes.size());
    }
}

}  // namespace
}  // namespace stackprinter::detail

#include "serialize/snapshot_blob.h"

#include "serialize/archive.h"

namespace stackprinter::detail {

template <class Archive>
void serialize(Archive& archive, SnapshotData& snapshot) {
    Registers& registers = snapshot.registers;
    archive(snapshot.machine, snapshot.tid, registers.known);
    for (size_t number = 0; number < Registers::kCapacity; ++number) {
        if (registers.Has(number)) {
            archive(registers.values[number]);
        }
    }
    archive(snapshot.stackAddress, snapshot.stack, snapshot.modules, snapshot.vdso);
}

String EncodeSnapshot(const SnapshotData& snapshot) {
    String payload;
    ByteWriter writer(payload);
    writer(snapshot);
    return kSnapshotEnvelope.Wrap(payload);
}

SnapshotData DecodeSnapshot(std::istream& in) {
    const String payload = kSnapshotEnvelope.Unwrap(in).payload;
    ByteReader reader(payload);
    SnapshotData snapshot;
    reader(snapshot);
    reader.ExpectEnd();
    RequireValid(snapshot.registers.known >> Registers::kCapacity == 0,
                 "it lists a register that does not exist");
    RequireValid(snapshot.stack.size() <= std::min<uint64_t>(kMaxSnapshotStackBytes, ~snapshot.stackAddress),
                 "its stack is larger than 64 MiB, or passes the end of memory");
    for (const Module& module : snapshot.modules) {
        RequireValid(module);
    }
    return snapshot;
}

}  // namespace stackprinter::detail

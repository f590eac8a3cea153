// cereal archives for the payloads of reports and snapshots. docs/formats.md gives the encoding.
//
// cereal's own binary archives trust their input: they resize containers from an unchecked length and
// load any byte into a bool. These check every count, flag and enumerator, and keep a memory budget.
#pragma once

#include <stackprinter/types.h>

#include <cereal/cereal.hpp>

#include <algorithm>
#include <chrono>
#include <limits>
#include <optional>
#include <string_view>
#include <type_traits>

#include "core/arena.h"
#include "core/known_values.h"
#include "core/module.h"

namespace stackprinter::detail {

/// Appends to a string. Never calls malloc.
class ByteWriter : public cereal::OutputArchive<ByteWriter, cereal::AllowEmptyClassElision> {
public:
    explicit ByteWriter(String& bytes) : OutputArchive(this), bytes_(bytes) {}

    void Number(uint64_t value);
    void Text(std::string_view text);

private:
    String& bytes_;
};

/// Reads from a span. Every method throws FormatError.
class ByteReader : public cereal::InputArchive<ByteReader, cereal::AllowEmptyClassElision> {
public:
    explicit ByteReader(std::string_view bytes);

    uint64_t Number(uint64_t largest);
    /// A count of elements that the bytes left, and the memory budget, can both hold.
    size_t Count(size_t bytesInMemory);
    std::string_view Text();
    bool AtEnd() const { return bytes_.empty(); }
    void ExpectEnd() const;

    /// Goes on with other bytes, under what is left of the memory budget.
    void ContinueWith(std::string_view bytes) { bytes_ = bytes; }

    template <class Enum>
    Enum Enumerator() {
        constexpr KnownValues<Enum> kKnown = KnownValuesOf(Enum{});
        const uint64_t number = Number(std::numeric_limits<uint64_t>::max());
        if (number > static_cast<uint64_t>(kKnown.last)) {
            metUnknownValue_ = true;
            return kKnown.fallback;
        }
        return static_cast<Enum>(number);
    }
    bool MetUnknownValue() const { return metUnknownValue_; }

private:
    std::string_view bytes_;
    size_t budget_;
    bool metUnknownValue_ = false;
};

/// Throws FormatError unless `holds`.
void RequireValid(bool holds, const char* what);
void RequireValid(const Module& module);

/// One field of every row of a table that an earlier section holds. It is stored as a list, which is empty if
/// every row has the field's default.
template <class Rows, class Member>
struct Column {
    Rows& rows;
    Member member;
};
template <class Rows, class Member>
Column(Rows&, Member) -> Column<Rows, Member>;

// cereal finds these by name.
template <class T>
    requires std::is_integral_v<T>
void save(ByteWriter& out, const T& value) {
    out.Number(static_cast<uint64_t>(value));
}
template <class T>
    requires std::is_integral_v<T>
void load(ByteReader& in, T& value) {
    value = static_cast<T>(in.Number(std::numeric_limits<T>::max()));
}

template <class Enum>
    requires std::is_enum_v<Enum>
void save(ByteWriter& out, const Enum& value) {
    out.Number(static_cast<uint64_t>(value));
}
template <class Enum>
    requires std::is_enum_v<Enum>
void load(ByteReader& in, Enum& value) {
    value = in.Enumerator<Enum>();
}
inline void load(ByteReader& in, StackId& stack) {
    stack = static_cast<StackId>(in.Number(std::numeric_limits<uint32_t>::max()));
}

inline void save(ByteWriter& out, const std::chrono::nanoseconds& time) {
    out(std::max<int64_t>(time.count(), 0));
}
inline void load(ByteReader& in, std::chrono::nanoseconds& time) {
    time = std::chrono::nanoseconds(in.Number(std::numeric_limits<int64_t>::max()));
}

inline void save(ByteWriter& out, const String& text) {
    out.Text(text);
}
inline void load(ByteReader& in, String& text) {
    text = in.Text();
}

template <class T>
void save(ByteWriter& out, const std::optional<T>& value) {
    out(value.has_value());
    if (value) {
        out(*value);
    }
}
template <class T>
void load(ByteReader& in, std::optional<T>& value) {
    if (in.Number(1) != 0) {
        in(value.emplace());
    }
}

template <class T>
void save(ByteWriter& out, const Vector<T>& items) {
    out.Number(items.size());
    for (const T& item : items) {
        out(item);
    }
}
template <class T>
void load(ByteReader& in, Vector<T>& items) {
    items.resize(in.Count(sizeof(T)));
    for (T& item : items) {
        in(item);
    }
}

template <class Rows, class Member>
void save(ByteWriter& out, const Column<Rows, Member>& column) {
    const typename Rows::value_type blank{};
    const auto isDefault = [&](const auto& row) { return row.*column.member == blank.*column.member; };
    if (std::all_of(column.rows.begin(), column.rows.end(), isDefault)) {
        out.Number(0);
        return;
    }
    out.Number(column.rows.size());
    for (const auto& row : column.rows) {
        out(row.*column.member);
    }
}
template <class Rows, class Member>
void load(ByteReader& in, Column<Rows, Member>& column) {
    const size_t count = in.Count(0);
    RequireValid(count == 0 || count == column.rows.size(), "a column is not as long as its table");
    for (size_t row = 0; row < count; ++row) {
        in(column.rows[row].*column.member);
    }
}

template <class Archive, class First, class Second>
void serialize(Archive& archive, std::pair<First, Second>& pair) {
    archive(pair.first, pair.second);
}

template <class Archive>
void serialize(Archive& archive, Module& module) {
    archive(module.path, module.buildId, module.start, module.end, module.bias, module.unwindHash);
}

}  // namespace stackprinter::detail

// Without these, cereal's own functions for enums, which load any number, would compete with those above.
template <class Enum>
    requires std::is_enum_v<Enum>
struct cereal::specialize<stackprinter::detail::ByteWriter, Enum,
                          cereal::specialization::non_member_load_save> {};
template <class Enum>
    requires std::is_enum_v<Enum>
struct cereal::specialize<stackprinter::detail::ByteReader, Enum,
                          cereal::specialization::non_member_load_save> {};

CEREAL_SETUP_ARCHIVE_TRAITS(stackprinter::detail::ByteReader, stackprinter::detail::ByteWriter)

#pragma once

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "core/known_values.h"
#include "core/report_data.h"

namespace stackprinter::detail {

using Json = nlohmann::json;

/// ValidateReport allows ten years. This only keeps the conversion to Nanos defined.
inline constexpr double kLargestMillis = 1e12;

/// A value and the key that it came from, for error messages. A missing key is null, and null reads as
/// empty or 0, so that a line from an older or newer version still reads.
class JsonField {
public:
    JsonField(const Json& value, std::string_view key) : value_(&value), key_(key) {}

    explicit operator bool() const { return !value_->is_null(); }

    JsonField operator[](std::string_view key) const {
        static const Json kNull;
        Check(value_->is_object(), "an object");
        const auto found = value_->find(key);
        return {found == value_->end() ? kNull : *found, key};
    }

    const JsonField& Required() const {
        if (!*this) {
            throw FormatError(fmt::format("invalid JSON report: \"{}\" is missing", key_));
        }
        return *this;
    }

    std::vector<JsonField> List() const {
        Check(value_->is_array(), "an array");
        std::vector<JsonField> items;
        for (const Json& item : *value_) {
            items.emplace_back(item, key_);
        }
        return items;
    }

    Annotations Pairs() const {
        Check(value_->is_object(), "an object");
        Annotations pairs;
        for (const auto& item : value_->items()) {
            pairs.emplace_back(item.key(), JsonField(item.value(), key_).Text());
        }
        return pairs;
    }

    String Text() const {
        Check(value_->is_string(), "a string");
        return *this ? String(value_->get_ref<const std::string&>()) : String();
    }

    bool Bool() const {
        Check(value_->is_boolean(), "true or false");
        return *this && value_->get<bool>();
    }

    template <class T>
    T Number() const {
        Check(value_->is_number_unsigned()
                  ? std::in_range<T>(value_->get<uint64_t>())
                  : value_->is_number_integer() && std::in_range<T>(value_->get<int64_t>()),
              "a whole number in range");
        return *this ? value_->get<T>() : 0;
    }

    Nanos Millis() const {
        Check(value_->is_number() && std::abs(value_->get<double>()) < kLargestMillis, "a time in range");
        return Nanos(*this ? std::llround(value_->get<double>() * 1e6) : 0);
    }

    std::optional<Nanos> MillisOrNone() const { return *this ? std::optional(Millis()) : std::nullopt; }

    /// For an enum that may grow: a word that is not known reads as in a blob.
    template <class Enum>
    Enum WordOrFallback(const char* (*nameOf)(Enum)) const {
        const KnownValues<Enum> known = KnownValuesOf(Enum{});
        for (uint8_t value = 0; value <= static_cast<uint8_t>(known.last); ++value) {
            if (Text() == nameOf(static_cast<Enum>(value))) {
                return static_cast<Enum>(value);
            }
        }
        return known.fallback;
    }

    template <class Enum>
    Enum Word(Enum last, const char* (*nameOf)(Enum) = ToString) const {
        const String word = Required().Text();
        uint8_t value = 0;
        while (word != nameOf(static_cast<Enum>(value))) {
            Check(static_cast<Enum>(value++) != last, "a known word");
        }
        return static_cast<Enum>(value);
    }

    void Check(bool holds, const char* expected) const {
        if (!holds && *this) {
            throw FormatError(fmt::format("invalid JSON report: \"{}\" is not {}", key_, expected));
        }
    }

private:
    const Json* value_;
    std::string_view key_;
};

}  // namespace stackprinter::detail

#include "daemon/back/value_decoder.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "protocol/conversion.hpp"
#include "protocol/error.hpp"

namespace sluice::daemon {
namespace {

/// The classic formats have no unsigned types, and say with an attribute that they mean one.
Type meant_type(const Variable& variable) {
  const Attribute* flag = find_attribute(variable.attributes, "_Unsigned");
  const std::string_view meaning = flag != nullptr ? flag->text() : "";
  for (const auto& [with_sign, without] :
       {std::pair(Type::i8, Type::u8), std::pair(Type::i16, Type::u16), std::pair(Type::i32, Type::u32),
        std::pair(Type::i64, Type::u64)}) {
    if (variable.type == with_sign && meaning == "true") return without;
    if (variable.type == without && meaning == "false") return with_sign;
  }
  return variable.type;
}

template <class Stored, class Unpacked>
void unpack_as(const std::byte* stored, std::int64_t count, double scale, double offset, std::byte* out) {
  for (std::int64_t i = 0; i < count; ++i) {
    auto value = static_cast<Unpacked>(load<Stored>(stored + i * sizeof(Stored)));
    value *= static_cast<Unpacked>(scale);
    value += static_cast<Unpacked>(offset);
    std::memcpy(out + i * sizeof value, &value, sizeof value);
  }
}

void replace_marked(const std::vector<std::uint8_t>& is_marked, Type type, const Bytes& value,
                    Bytes& values) {
  visit_type(type, [&]<class T>(T) {
    const T replacement = load<T>(value.data());
    const std::uint8_t* const marks = is_marked.data();
    std::byte* const out = values.data();
    for (std::size_t i = 0, count = is_marked.size(); i < count; ++i) {
      const T kept = load<T>(out + i * sizeof(T));
      const T result = marks[i] != 0 ? replacement : kept;
      std::memcpy(out + i * sizeof(T), &result, sizeof result);
    }
  });
}

}  // namespace

ValueDecoder::ValueDecoder(const Variable& variable, const Decoding& decoding)
    : stored_(decoding.unpacks ? meant_type(variable) : variable.type),
      unpacked_(stored_),
      wanted_(decoding.type) {
  static_cast<void>(Conversion(stored_, wanted_, nullptr));
  if (stored_ == Type::text) return;
  if (decoding.unpacks) find_packing(variable);
  if (decoding.unpacks || decoding.missing) find_markers(variable);
  marks_nan_ = is_float(stored_) && decoding.missing;

  const double nan = std::numeric_limits<double>::quiet_NaN();
  std::optional<Bytes> missing = decoding.missing;
  if (!missing) missing = converted(Type::f64, reinterpret_cast<const std::byte*>(&nan), wanted_);
  if (!missing && !markers_.empty() && !is_float(unpacked_))
    missing = converted(stored_, markers_[0].data(), wanted_);
  missing_ = missing.value_or(default_fill(wanted_));
}

void ValueDecoder::find_packing(const Variable& variable) {
  const Attribute* scale = find_attribute(variable.attributes, "scale_factor");
  const Attribute* offset = find_attribute(variable.attributes, "add_offset");
  const auto number = [](const Attribute* attribute) -> std::optional<double> {
    if (attribute == nullptr) return std::nullopt;
    if (attribute->type == Type::text || std::ssize(attribute->values) != size_of(attribute->type)) {
      throw Error(Code::mismatch, "its attribute ", quote(attribute->name),
                  " is not one number; the hint unpack=false gives the values as they are stored");
    }
    return as_double(attribute->type, attribute->values.data());
  };
  scale_ = number(scale);
  offset_ = number(offset);
  if (!scale_ && !offset_) return;
  const bool is_single =
      scale != nullptr && scale->type == Type::f32 &&
      (offset == nullptr || (offset->type == Type::f32 && stored_ != Type::i32 && stored_ != Type::u32));
  unpacked_ = is_single ? Type::f32 : Type::f64;
}

void ValueDecoder::find_markers(const Variable& variable) {
  for (const std::string_view name : {fill_attribute, std::string_view("missing_value")}) {
    const Attribute* attribute = find_attribute(variable.attributes, name);
    if (attribute == nullptr || attribute->type == Type::text) continue;
    for (std::size_t at = 0; at < attribute->values.size(); at += size_of(attribute->type)) {
      // One that fits the variable's declared type stands for those bits, whichever sign they are meant to
      // have.
      auto marker = converted(attribute->type, &attribute->values[at], variable.type);
      if (!marker) marker = converted(attribute->type, &attribute->values[at], stored_);
      if (marker && !std::isnan(as_double(stored_, marker->data())) &&
          std::ranges::count(markers_, *marker) == 0)
        markers_.push_back(*marker);
    }
  }
}

/// Tells whether any cell is missing.
bool ValueDecoder::mark_missing(const std::byte* stored, std::int64_t count) {
  if (markers_.empty() && !marks_nan_) return false;
  is_missing_.assign(count, 0);
  std::uint8_t* const marks = is_missing_.data();
  visit_type(stored_, [&]<class T>(T) {
    const auto mark = [marks, stored, count](const auto& is_missing) {
      for (std::int64_t i = 0; i < count; ++i)
        marks[i] |= is_missing(load<T>(stored + i * sizeof(T))) ? 1U : 0U;
    };
    for (const Bytes& marker : markers_)
      mark([wanted = load<T>(marker.data())](T value) { return value == wanted; });
    if (marks_nan_) mark([](T value) { return std::isnan(value); });
  });
  return std::memchr(marks, 1, count) != nullptr;
}

const std::byte* ValueDecoder::unpack(const std::byte* stored, std::int64_t count) {
  if (!scale_ && !offset_) return stored;
  scratch_.resize(count * size_of(unpacked_));
  visit_type(stored_, [&]<class T>(T) {
    // Adding minus zero changes nothing, not even the sign of a zero.
    (unpacked_ == Type::f32 ? unpack_as<T, float> : unpack_as<T, double>)(stored, count, scale_.value_or(1),
                                                                          offset_.value_or(-0.0),
                                                                          scratch_.data());
  });
  return scratch_.data();
}

const std::byte* ValueDecoder::decode(const std::byte* stored, std::int64_t count) {
  const bool has_missing = mark_missing(stored, count);
  const std::byte* values = unpack(stored, count);
  if (!has_missing && unpacked_ == wanted_) return values;
  if (values == stored && has_missing) scratch_.assign(stored, stored + count * size_of(stored_));
  if (unpacked_ == wanted_) {
    replace_marked(is_missing_, wanted_, missing_, scratch_);
    return scratch_.data();
  }
  // What marks a missing cell need not fit the wanted type.
  if (has_missing) replace_marked(is_missing_, unpacked_, Bytes(size_of(unpacked_)), scratch_);
  values_.resize(count * size_of(wanted_));
  Conversion(unpacked_, wanted_, missing_.data())(has_missing ? scratch_.data() : values, 1, count,
                                                  values_.data());
  if (has_missing) replace_marked(is_missing_, wanted_, missing_, values_);
  return values_.data();
}

}  // namespace sluice::daemon

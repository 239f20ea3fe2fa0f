#include "daemon/back/read/value_decoder.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "protocol/base/error.hpp"
#include "protocol/model/conversion.hpp"

namespace sluice::internal::daemon {
namespace {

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
    : stored_(decoding.unpacks ? meant_type(variable.type, variable.attributes) : variable.type),
      unpacked_(stored_),
      wanted_(decoding.type),
      nan_(decoding.missing ? MissingRule::Nan::marked : MissingRule::Nan::unmarked) {
  static_cast<void>(Conversion(stored_, wanted_, nullptr));
  if (stored_ == Type::text) return;
  if (decoding.unpacks) find_packing(variable);
  if (decoding.unpacks || decoding.missing) rule_.emplace(variable.type, variable.attributes);

  const double nan = std::numeric_limits<double>::quiet_NaN();
  std::optional<Bytes> missing = decoding.missing;
  if (!missing) missing = converted(Type::f64, reinterpret_cast<const std::byte*>(&nan), wanted_);
  if (!missing && rule_ && !rule_->markers().empty() && !is_float(unpacked_))
    missing = converted(stored_, rule_->markers()[0].data(), wanted_);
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

/// Returns whether any cell is missing.
bool ValueDecoder::mark_missing(const std::byte* stored, std::int64_t count) {
  if (!rule_ || !rule_->has_missing(stored, count, nan_)) return false;
  is_missing_.resize(count);
  rule_->mark(stored, count, is_missing_.data(), nan_);
  return true;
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
  // The marker of a missing cell may not fit the wanted type, so it is set to zero for the conversion.
  if (has_missing) replace_marked(is_missing_, unpacked_, Bytes(size_of(unpacked_)), scratch_);
  values_.resize(count * size_of(wanted_));
  Conversion(unpacked_, wanted_, missing_.data())(has_missing ? scratch_.data() : values, 1, count,
                                                  values_.data());
  if (has_missing) replace_marked(is_missing_, wanted_, missing_, values_);
  return values_.data();
}

}  // namespace sluice::internal::daemon

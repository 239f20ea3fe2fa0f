#include "protocol/model/missing_rule.hpp"

#include <algorithm>
#include <cmath>

#include "protocol/base/error.hpp"
#include "protocol/base/units.hpp"
#include "protocol/model/conversion.hpp"

namespace sluice::internal {
namespace {

/// Parses a word such as "-999", "1e20" or "-999.f". The result is a 64-bit integer if it is written as one.
std::optional<Attribute> number_in_word(std::string word) {
  if (word.ends_with('f') && !word.ends_with("inf")) word.pop_back();
  const bool is_whole = word.find_first_not_of("+-0123456789") == std::string::npos;
  for (const Type type : {Type::i64, Type::u64, Type::f64}) {
    Attribute number{.type = type};
    if ((is_whole || is_float(type)) && !attempt([&] { number.values = parse_value(word, type); }))
      return number;
  }
  return std::nullopt;
}

/// Returns each number of the named attribute separately, even if the numbers are written as text.
std::vector<Attribute> separate_numbers(const std::vector<Attribute>& attributes, std::string_view name) {
  std::vector<Attribute> numbers;
  const Attribute* attribute = find_attribute(attributes, name);
  if (attribute == nullptr) return numbers;
  if (attribute->type == Type::text) {
    std::string text = lowercase(attribute->text());
    std::ranges::replace_if(
        text, [](char letter) { return letter == ',' || letter == '[' || letter == ']' || letter == '\0'; },
        ' ');
    for (const std::string& word : split_words(text)) {
      const auto number = number_in_word(word);
      if (!number) return {};  // Numbers within a sentence are not markers.
      numbers.push_back(*number);
    }
    return numbers;
  }
  const std::int64_t size = size_of(attribute->type);
  for (auto at = attribute->values.begin(); attribute->values.end() - at >= size; at += size)
    numbers.push_back({.type = attribute->type, .values = {at, at + size}});
  return numbers;
}

long double exact_value(Type type, const Bytes& value) {
  return visit_type(type, [&]<class T>(T) { return static_cast<long double>(load<T>(value.data())); });
}

/// Returns the bits that `number` has in the file. It is converted to the declared type if it fits, whichever
/// sign the bits are meant to have, and otherwise to the meant type.
std::optional<Bytes> stored_bits(const Attribute& number, Type declared, Type meant) {
  const auto bits = converted(number.type, number.values.data(), declared);
  return bits ? bits : converted(number.type, number.values.data(), meant);
}

/// Returns the value of T that is nearest to a limit of the valid range.
template <class T>
T limit_as(long double limit) {
  using Limits = std::numeric_limits<T>;
  if (Limits::has_infinity && std::isinf(limit)) return static_cast<T>(limit);
  return static_cast<T>(std::clamp<long double>(limit, Limits::lowest(), Limits::max()));
}

template <class T>
void mark_where(auto is_missing, const std::byte* values, std::int64_t count, std::uint8_t* marks) {
  for (std::int64_t i = 0; i < count; ++i) marks[i] |= is_missing(load<T>(values + i * sizeof(T))) ? 1U : 0U;
}

}  // namespace

Type meant_type(Type type, const std::vector<Attribute>& attributes) {
  const std::string meaning = lowercase(text_of(attributes, "_Unsigned"));
  for (const auto& [with_sign, without] :
       {std::pair(Type::i8, Type::u8), std::pair(Type::i16, Type::u16), std::pair(Type::i32, Type::u32),
        std::pair(Type::i64, Type::u64)}) {
    if (type == with_sign && meaning == "true") return without;
    if (type == without && meaning == "false") return with_sign;
  }
  return type;
}

MissingRule::MissingRule(Type type, const std::vector<Attribute>& attributes)
    : type_(meant_type(type, attributes)) {
  for (const std::string_view name : {fill_attribute, std::string_view("missing_value")}) {
    if (type != Type::text) {
      for (const Attribute& number : separate_numbers(attributes, name)) add_marker(type, number);
    } else if (const Attribute* letter = find_attribute(attributes, name);
               letter != nullptr && letter->type == type && letter->values.size() == 1) {
      add_marker(type, *letter);
    }
  }
  if (size_of(type) > 1 && type == type_ && find_attribute(attributes, fill_attribute) == nullptr)
    add_marker(type, {.type = type, .values = default_fill(type)});
  if (type != Type::text) find_range(type, attributes);
}

/// This runs before the range is known, so is_missing finds only NaN and the earlier markers.
void MissingRule::add_marker(Type declared, const Attribute& number) {
  const auto marker = stored_bits(number, declared, type_);
  if (marker && !is_missing(marker->data())) markers_.push_back(*marker);
}

void MissingRule::find_range(Type declared, const std::vector<Attribute>& attributes) {
  const auto scales = separate_numbers(attributes, "scale_factor");
  const auto offsets = separate_numbers(attributes, "add_offset");
  const long double scale = scales.empty() ? 1 : exact_value(scales[0].type, scales[0].values);
  const long double offset = offsets.empty() ? 0 : exact_value(offsets[0].type, offsets[0].values);
  // CF requires a limit in stored units. Many packed files give it in unpacked units, which its type reveals.
  const auto is_unpacked = [&](Type given) {
    if (!is_float(given) || given == type_ || (scales.empty() && offsets.empty())) return false;
    return !is_float(type_) || (given == Type::f64 && (scales.empty() ? offsets : scales)[0].type == given);
  };

  long double lowest = lowest_;
  long double highest = highest_;
  const auto narrow = [&](const Attribute& number, bool is_upper) {
    long double limit = exact_value(number.type, number.values);
    if (is_unpacked(number.type)) {
      limit = (limit - offset) / scale;
      if (!is_float(type_)) limit = std::round(limit);  // A value at the limit is packed to this.
      is_upper = is_upper != (scale < 0);
    } else if (const auto bits = stored_bits(number, declared, type_)) {
      limit = exact_value(type_, *bits);
    }
    if (!std::isfinite(limit)) return;
    if (!is_float(type_)) limit = is_upper ? std::floor(limit) : std::ceil(limit);
    if (type_ == Type::f32) limit = limit_as<float>(limit);
    if (type_ == Type::f64) limit = limit_as<double>(limit);
    if (is_upper) highest = std::min(highest, limit);
    if (!is_upper) lowest = std::max(lowest, limit);
  };
  if (const auto range = separate_numbers(attributes, "valid_range"); range.size() == 2) {
    narrow(range[0], false);
    narrow(range[1], true);
  }
  if (const auto least = separate_numbers(attributes, "valid_min"); least.size() == 1)
    narrow(least[0], false);
  if (const auto most = separate_numbers(attributes, "valid_max"); most.size() == 1) narrow(most[0], true);

  // A range that no value can lie in is a mistake, and is ignored. A range such as 0 to 255 on signed bytes
  // is netCDF's old way to declare them unsigned, so the negative values are not missing.
  const bool is_empty = visit_type(type_, [&]<class T>(T) {
    return lowest > highest || lowest > std::numeric_limits<T>::max() ||
           highest < std::numeric_limits<T>::lowest();
  });
  const bool means_unsigned = type_ == Type::i8 && lowest >= 0 && highest > 127 && highest <= 255;
  if (is_empty || means_unsigned) return;
  lowest_ = lowest;
  highest_ = highest;
}

bool MissingRule::is_missing(const std::byte* value) const {
  return visit_type(type_, [&]<class T>(T) {
    const T number = load<T>(value);
    return std::isnan(number) || number < lowest_ || number > highest_ ||
           std::ranges::any_of(markers_, [&](const Bytes& each) { return load<T>(each.data()) == number; });
  });
}

/// Calls `visit` with a value of the meant type and each test that finds missing values. A caller gives each
/// test its own simple loop, so that the compiler vectorises it.
void MissingRule::visit_tests(Nan nan, const auto& visit) const {
  visit_type(type_, [&]<class T>(T type) {
    for (const Bytes& each : markers_)
      visit(type, [marker = load<T>(each.data())](T value) { return value == marker; });
    if (std::isfinite(lowest_))
      visit(type, [limit = limit_as<T>(lowest_)](T value) { return value < limit; });
    if (std::isfinite(highest_))
      visit(type, [limit = limit_as<T>(highest_)](T value) { return value > limit; });
    if (is_float(type_) && nan == Nan::marked) visit(type, [](T value) { return std::isnan(value); });
  });
}

bool MissingRule::has_missing(const std::byte* values, std::int64_t count, Nan nan) const {
  bool is_found = false;
  visit_tests(nan, [&]<class T>(T, const auto& is_missing) {
    constexpr std::int64_t batch = 4096;
    for (std::int64_t first = 0; first < count && !is_found; first += batch) {
      std::int32_t found = 0;
      for (std::int64_t i = first, end = std::min(count, first + batch); i < end; ++i)
        found += is_missing(load<T>(values + i * sizeof(T))) ? 1 : 0;
      is_found = found != 0;
    }
  });
  return is_found;
}

void MissingRule::mark(const std::byte* values, std::int64_t count, std::uint8_t* marks, Nan nan) const {
  std::fill_n(marks, count, 0);
  visit_tests(nan,
              [&]<class T>(T, const auto& is_missing) { mark_where<T>(is_missing, values, count, marks); });
}

}  // namespace sluice::internal

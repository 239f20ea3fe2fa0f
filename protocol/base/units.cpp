#include "protocol/base/units.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <iomanip>
#include <span>

#include "protocol/base/error.hpp"
#include "protocol/base/limits.hpp"

namespace sluice::internal {
namespace {

struct Unit {
  std::string_view spellings;  ///< They are separated by spaces. Output uses the first.
  double factor;
};

constexpr double tib = 1024.0 * gib;
constexpr std::array<Unit, 5> binary_units{
    {{"B byte bytes", 1}, {"KiB k ki", kib}, {"MiB mi", mib}, {"GiB g gi", gib}, {"TiB t ti", tib}}};
constexpr std::array<Unit, 4> decimal_units{{{"kB", 1e3}, {"MB", 1e6}, {"GB", 1e9}, {"TB", 1e12}}};
constexpr std::array<Unit, 7> time_units{{{"ns nanosecond nanoseconds", 1},
                                          {"us µs μs usec microsecond microseconds", 1e3},
                                          {"ms msec millisecond milliseconds", 1e6},
                                          {"s sec secs second seconds", 1e9},
                                          {"min mins minute minutes", 60e9},
                                          {"h hr hrs hour hours", 3600e9},
                                          {"d day days", 86400e9}}};

std::optional<double> factor_of(std::string_view name, std::span<const Unit> units) {
  for (const Unit& unit : units) {
    const auto spellings = split_words(lowercase(unit.spellings));
    if (std::ranges::find(spellings, lowercase(name)) != spellings.end()) return unit.factor;
  }
  return std::nullopt;
}

struct Quantity {
  double number = 0;
  std::string_view unit;
};

/// Removes one number and its unit from the start of `rest`, and returns them.
Quantity take_quantity(std::string_view& rest, std::string_view whole, std::string_view expected) {
  Quantity quantity;
  if (rest.starts_with('+')) rest.remove_prefix(1);
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), quantity.number);
  if (error != std::errc{} || !std::isfinite(quantity.number)) {
    throw Error(Code::invalid, quote(whole), " is not ", expected);
  }
  if (quantity.number < 0) throw Error(Code::invalid, quote(whole), " is negative");
  rest = trim(rest.substr(end - rest.data()));
  if (rest.starts_with(',')) {
    throw Error(Code::invalid, quote(whole), " has a comma; use a decimal point and no thousands separator");
  }
  quantity.unit = rest.substr(0, rest.find_first_of(" \t0123456789"));
  rest = trim(rest.substr(quantity.unit.size()));
  return quantity;
}

std::string format_in(double value, std::span<const Unit> units) {
  const Unit* best = units.data();
  for (const Unit& unit : units) {
    if (value >= unit.factor) best = &unit;
  }
  const double scaled = value / best->factor;
  return cat(std::setprecision(scaled >= 999.5 ? 8 : 3), scaled >= 999.5 ? std::round(scaled) : scaled, ' ',
             split_words(best->spellings).front());
}

}  // namespace

std::int64_t parse_size(std::string_view text) {
  constexpr std::string_view expected = "a size, such as '512 MiB' or '2 GB'";
  const std::string plain = with_plain_spaces(text);
  std::string_view rest = trim(plain);
  const auto [number, unit] = take_quantity(rest, text, expected);
  if (unit == "m") throw Error(Code::invalid, quote(text), " is ambiguous; write 'MiB' or 'MB'");
  auto factor = unit.empty() ? 1 : factor_of(unit == "M" ? "MiB" : unit, binary_units);
  if (!factor) factor = factor_of(unit, decimal_units);
  if (!factor || !rest.empty()) throw Error(Code::invalid, quote(text), " is not ", expected);
  if (number * *factor > 1e18) throw Error(Code::limit, quote(text), " is too large");
  return std::llround(number * *factor);
}

std::int64_t parse_cap(std::string_view text, std::int64_t least_bytes) {
  const std::int64_t size_bytes = parse_size(text);
  if (size_bytes < least_bytes || size_bytes > limits::most_buffer_bytes) {
    throw Error(Code::invalid, quote(text), " is out of range; give a size from ", format_size(least_bytes),
                " to ", format_size(limits::most_buffer_bytes));
  }
  return size_bytes;
}

Duration parse_duration(std::string_view text) {
  constexpr std::string_view expected = "a duration, such as '10 ms', '30 s', '5 min', '2 h' or '1 day'";
  const std::string plain = with_plain_spaces(text);
  std::string_view rest = trim(plain);
  double total = 0;
  bool first = true;
  while (first || !rest.empty()) {
    const auto [number, unit] = take_quantity(rest, text, expected);
    if (lowercase(unit) == "m") {
      throw Error(Code::invalid, quote(text), " is ambiguous: 'm' could be minutes or months; write 'min'");
    }
    const bool bare = unit.empty() && first && rest.empty();
    const auto factor = factor_of(bare ? "s" : unit, time_units);
    if (!factor) throw Error(Code::invalid, quote(text), " is not ", expected);
    total += number * *factor;
    first = false;
  }
  if (total > static_cast<double>(limits::duration.count()))
    throw Error(Code::limit, quote(text), " is over ten years");
  return Duration(std::llround(total));
}

Duration parse_interval(std::string_view text) {
  const Duration duration = parse_duration(text);
  if (duration == Duration::zero()) throw Error(Code::invalid, quote(text), " must be longer than zero");
  return duration;
}

bool parse_flag(std::string_view text) {
  return parse_choice(text, {"false", "true", "no", "yes", "off", "on", "0", "1"}) % 2 == 1;
}

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  const std::string_view digits = trim(text);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc{} || end != digits.data() + digits.size() || value < least || value > most) {
    throw Error(Code::invalid, quote(text), " is not a whole number from ", least, " to ", most);
  }
  return value;
}

double parse_number(std::string_view text) {
  std::string digits = lowercase(trim(text));
  std::ranges::replace(digits, 'd', 'e');
  if (digits.starts_with('+')) digits.erase(0, 1);
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc{} || end != digits.data() + digits.size())
    throw Error(Code::invalid, quote(text), " is not a number");
  return value;
}

std::size_t parse_choice(std::string_view text, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, lowercase(trim(text)), lowercase);
  if (found == choices.end())
    throw Error(Code::invalid, quote(text), " is not a choice", suggest(text, choices));
  return found - choices.begin();
}

std::string format_size(std::int64_t size_bytes) {
  return format_in(static_cast<double>(size_bytes), binary_units);
}

std::string format_duration(Duration duration) {
  return duration == Duration::zero() ? "0 s" : format_in(static_cast<double>(duration.count()), time_units);
}

}  // namespace sluice::internal

#include "config/xios/values.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iomanip>
#include <limits>

#include "protocol/base/error.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal::xios {
namespace {

using UnitNames = std::array<std::string_view, 7>;
constexpr UnitNames xml_units{"y", "mo", "d", "h", "mi", "s", "ts"};
constexpr UnitNames file_units{" yr", " month", " d", " h", " min", " s", " ts"};

std::string join_parts(const TimeSpan& span, const UnitNames& units) {
  std::vector<std::string> words;
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (span.parts.at(i) != 0) words.push_back(cat(std::setprecision(15), span.parts.at(i), units.at(i)));
  }
  return words.empty() ? cat(0, units[TimeSpan::second]) : join(words, " ");
}

std::int64_t parse_int32(std::string_view text) {
  return parse_integer(text, std::numeric_limits<std::int32_t>::min(),
                       std::numeric_limits<std::int32_t>::max());
}

double parse_scalar(ValueType type, std::string_view text) {
  if (type == ValueType::flag) return parse_logical(text) ? 1 : 0;
  return type == ValueType::integer ? static_cast<double>(parse_int32(text)) : parse_number(text);
}

/// The XML gives the range of each index, and then the values with the last index changing fastest.
Array parse_array(const AttributeRule& rule, std::string_view text) {
  const std::size_t open = text.find('[');
  std::string ranges(text.substr(0, open));
  std::ranges::replace_if(
      ranges, [](char each) { return std::string_view("(),x").find(each) != std::string::npos; }, ' ');
  const std::vector<std::string> ends = split_words(ranges);
  if (open == std::string_view::npos || !text.ends_with(']') || std::ssize(ends) != 2 * rule.rank) {
    throw Error(Code::invalid, quote(text), " is not an array of rank ", rule.rank, ", such as ",
                rule.rank == 1 ? "'(0,2)[5 6 7]'" : "'(0,1)x(0,1)[5 6 7 8]'");
  }
  const std::vector<std::string> words = split_words(text.substr(open + 1, text.size() - open - 2));
  Array array;
  double count = 1;
  for (std::size_t i = 0; i < ends.size(); i += 2) {
    array.shape.push_back(std::max<std::int64_t>(0, parse_int32(ends[i + 1]) - parse_int32(ends[i]) + 1));
    count *= static_cast<double>(array.shape.back());
  }
  if (count != static_cast<double>(words.size()))
    throw Error(Code::invalid, "the array's ranges have ", count, " elements, but it lists ", words.size());
  if (rule.type == ValueType::text) {
    array.texts = words;
    return array;
  }
  for (std::int64_t at = 0; at < std::ssize(words); ++at) {
    std::int64_t position = 0;
    std::int64_t rest = at;
    for (const std::int64_t length : array.shape) {
      position = position * length + rest % length;
      rest /= length;
    }
    array.numbers.push_back(parse_scalar(rule.type, words[position]));
  }
  return array;
}

}  // namespace

TimeSpan TimeSpan::operator+(const TimeSpan& other) const {
  TimeSpan sum;
  std::ranges::transform(parts, other.parts, sum.parts.begin(), std::plus());
  return sum;
}

TimeSpan TimeSpan::operator*(double factor) const {
  TimeSpan product = *this;
  for (double& part : product.parts) part *= factor;
  return product;
}

TimeSpan parse_span(std::string_view text) {
  TimeSpan span;
  const std::string plain = with_plain_spaces(text);
  std::string_view rest = trim(plain);
  do {
    if (rest.starts_with('+')) rest.remove_prefix(1);
    double count = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), count);
    rest = trim(rest.substr(end - rest.data()));
    const std::string_view name = rest.substr(0, rest.find_first_of(" \t\r\n+-.0123456789"));
    const auto* unit = std::ranges::find(xml_units, name);
    if (error != std::errc{} || unit == xml_units.end() || !std::isfinite(count)) {
      throw Error(Code::invalid, quote(text),
                  " is not a duration, such as '6h' or '1y 2mo'. The units are y, mo, d, h, mi, s and ts");
    }
    span.parts.at(unit - xml_units.begin()) += count;
    rest = trim(rest.substr(name.size()));
  } while (!rest.empty());
  return span;
}

std::string format_span(const TimeSpan& span) { return join_parts(span, xml_units); }
std::string span_in_files(const TimeSpan& span) { return join_parts(span, file_units); }

DateText parse_date_text(std::string_view text) {
  DateText date;
  const std::size_t plus = text.find('+');
  if (plus != std::string_view::npos) date.offset = parse_span(text.substr(plus + 1));
  std::string_view rest = trim(text.substr(0, plus));
  do {
    const auto [end, error] =
        std::from_chars(rest.data(), rest.data() + rest.size(), date.numbers.emplace_back());
    rest.remove_prefix(end - rest.data());
    const bool is_separated =
        rest.empty() || std::string_view("-: T").find(rest[0]) != std::string_view::npos;
    if (error != std::errc{} || !is_separated || date.numbers.size() > 6)
      throw Error(Code::invalid, quote(text), " is not a date, such as '1850-01-01 06:00:00'");
    if (!rest.empty()) rest = trim(rest.substr(1));
  } while (!rest.empty());
  return date;
}

bool parse_logical(std::string_view text) {
  return parse_choice(text, {"false", "true", ".false.", ".true."}) % 2 == 1;
}

Value parse_attribute(const AttributeRule& rule, std::string_view text) {
  if (rule.rank > 0) return parse_array(rule, trim(text));
  switch (rule.type) {
    // A name with blanks around it could only be a slip.
    case ValueType::text: return std::string(rule.name.ends_with("_ref") ? trim(text) : text);
    case ValueType::duration: return parse_span(text);
    case ValueType::date: return parse_date_text(text);
    case ValueType::choice: return rule.choices[parse_choice(text, rule.choices)];
    default: return parse_scalar(rule.type, text);
  }
}

}  // namespace sluice::internal::xios

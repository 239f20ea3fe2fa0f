#pragma once

#include <array>
#include <span>
#include <variant>

#include "config/xios/attribute_table.hpp"

/// The values of attributes, and how the XML writes them. The parsers throw Error.
namespace sluice::internal::xios {

/// An xios_duration. Its length may depend on the calendar, the date and the time step.
struct TimeSpan {
  enum Unit : std::uint8_t { year, month, day, hour, minute, second, timestep };
  std::array<double, 7> parts{};
  bool operator==(const TimeSpan&) const = default;

  static TimeSpan steps(double count) { return {{0, 0, 0, 0, 0, 0, count}}; }
  TimeSpan operator+(const TimeSpan& other) const;
  TimeSpan operator*(double factor) const;
  TimeSpan operator-(const TimeSpan& other) const { return *this + other * -1; }
};

/// Parses "1y 2mo", "1.5d" or "3ts".
TimeSpan parse_span(std::string_view text);
/// Gives the form that `parse_span` takes.
std::string format_span(const TimeSpan& span);
/// Gives the form that files have, as in "1 month 2 h".
std::string span_in_files(const TimeSpan& span);

/// A date as it was given. Only the calendar can tell what it means.
struct DateText {
  std::vector<std::int32_t> numbers;  ///< From the year on. Those at the end may be left out.
  TimeSpan offset{};
  bool operator==(const DateText&) const = default;
};

/// Parses "2000-01-01 06:00:00", "2000-01" or "2000 + 3d".
DateText parse_date_text(std::string_view text);

/// An array in Fortran's order. Flags and integers are kept as numbers too.
struct Array {
  std::vector<std::int64_t> shape;
  std::vector<double> numbers{};
  std::vector<std::string> texts{};
  bool operator==(const Array&) const = default;
};

/// A flag or an integer is a double, and a choice is its text as the table spells it.
using Value = std::variant<std::string, double, TimeSpan, DateText, Array>;

/// Takes "true" and ".TRUE." alike.
bool parse_logical(std::string_view text);
Value parse_attribute(const AttributeRule& rule, std::string_view text);

}  // namespace sluice::internal::xios

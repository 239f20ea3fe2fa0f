#pragma once

#include <map>
#include <optional>

#include "protocol/time/calendar.hpp"

/// Writes and reads dates in formats such as "%Y-%m", in any of CF's calendars.
namespace sluice::internal {

/// Throws if the format has an unknown code.
std::string format_instant(std::string_view format, Calendar calendar, Instant instant);

/// The numbers that a text has for a format's codes, such as 1850 for 'Y'.
using DateParts = std::map<char, std::int64_t>;

/// Removes `expected` from the start of `text`, and tells whether it was there.
bool skip_text(std::string_view& text, std::string_view expected);
/// Removes a date in this format from the start of `text`, and tells whether there was one.
bool read_date_parts(std::string_view& text, std::string_view format, std::size_t year_digits,
                     DateParts& parts);
/// The earliest time that has these parts, and the larger ones of `near`. Nothing if the calendar has none.
std::optional<Instant> earliest_with(const DateParts& parts, Calendar calendar, Instant near);

}  // namespace sluice::internal

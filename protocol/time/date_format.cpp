#include "protocol/time/date_format.hpp"

#include <algorithm>
#include <charconv>
#include <iomanip>

#include "protocol/base/error.hpp"

namespace sluice::internal {

std::string format_instant(std::string_view format, Calendar calendar, Instant instant) {
  const Date date = date_of(calendar, instant);
  const std::int64_t seconds = date.time_of_day / one_second;
  const auto digits = [](std::int64_t value, int width) {
    return cat(value < 0 ? "-" : "", std::setfill('0'), std::setw(width), std::abs(value));
  };
  const auto field = [&](char letter) -> std::string {
    switch (letter) {
      case 'Y': return digits(date.year, 4);
      case 'y': return digits(std::abs(date.year) % 100, 2);
      case 'm': return digits(date.month, 2);
      case 'd': return digits(date.day, 2);
      case 'j': return digits((instant - start_of_month(calendar, month_of({date.year}))) / one_day + 1, 3);
      case 'H': return digits(seconds / 3600, 2);
      case 'M': return digits(seconds / 60 % 60, 2);
      case 'S': return digits(seconds % 60, 2);
      case 's': return digits(seconds, 5);
      case 'f': return digits(date.time_of_day % one_second, 6);
      case 'F': return format_instant("%Y-%m-%d", calendar, instant);
      case 'T': return format_instant("%H:%M:%S", calendar, instant);
      case '%': return "%";
      default:
        throw Error(Code::invalid, "the date format ", quote(format),
                    " has an unknown code; use %Y %y %m %d %j %H %M %S %s %f %F %T");
    }
  };
  std::string text;
  for (std::size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%') {
      text += format[i];
    } else {
      ++i;
      text += field(i < format.size() ? format[i] : '\0');
    }
  }
  return text;
}

bool skip_text(std::string_view& text, std::string_view expected) {
  if (!text.starts_with(expected)) return false;
  text.remove_prefix(expected.size());
  return true;
}

bool read_date_parts(std::string_view& text, std::string_view format, std::size_t year_digits,
                     DateParts& parts) {
  const auto read_code = [&](char code) {
    if (code == '%') return skip_text(text, "%");
    if (code == 'F' || code == 'T')
      return read_date_parts(text, code == 'F' ? "%Y-%m-%d" : "%H:%M:%S", year_digits, parts);
    const std::size_t sign = code == 'Y' && text.starts_with('-') ? 1 : 0;
    const std::map<char, std::size_t> widths{{'Y', year_digits + sign}, {'j', 3}, {'s', 5}, {'f', 6}};
    const std::size_t width = widths.contains(code) ? widths.at(code) : 2;
    if (text.size() < width) return false;
    const char* const end = &text[width - 1] + 1;
    const bool is_number = std::from_chars(&text[0], end, parts[code]).ptr == end;
    text.remove_prefix(width);
    return is_number;
  };
  for (std::size_t i = 0; i < format.size(); ++i) {
    const bool is_code = format[i] == '%' && i + 1 < format.size();
    if (is_code) ++i;
    if (!(is_code ? read_code(format[i]) : skip_text(text, format.substr(i, 1)))) return false;
  }
  return true;
}

std::optional<Instant> earliest_with(const DateParts& parts, Calendar calendar, Instant near) {
  const Date around = date_of(calendar, near);
  bool has_larger_part = parts.contains('Y') || parts.contains('y');
  // A part that the text leaves out is the least possible, unless all the larger ones are left out too.
  const auto part = [&](char code, std::int64_t nearby, std::int64_t least) {
    has_larger_part = has_larger_part || parts.contains(code);
    return parts.contains(code) ? parts.at(code) : (has_larger_part ? least : nearby);
  };
  std::int64_t year = parts.contains('Y') ? parts.at('Y') : around.year;
  if (!parts.contains('Y') && parts.contains('y')) year += (parts.at('y') - year % 100 + 100) % 100;
  const std::int64_t day_of_year = part('j', 1, 1);
  const bool counts_days = parts.contains('j');
  const std::int64_t month = counts_days ? 1 : part('m', around.month, 1);
  const std::int64_t day = counts_days ? 1 : part('d', around.day, 1);
  const std::int64_t nearby_seconds = around.time_of_day / one_second;
  std::int64_t seconds = part('s', 0, 0);
  if (!parts.contains('s')) {
    seconds = 3600 * part('H', nearby_seconds / 3600, 0);
    seconds += 60 * part('M', nearby_seconds / 60 % 60, 0);
    seconds += part('S', nearby_seconds % 60, 0);
  }
  if (month < 1 || month > 12) return std::nullopt;
  std::optional<Instant> result;
  attempt([&] {
    const Date date{static_cast<std::int32_t>(year), static_cast<std::int32_t>(month),
                    static_cast<std::int32_t>(day)};
    result =
        instant_of(calendar, date) + (day_of_year - 1) * one_day + seconds * one_second + part('f', 0, 0);
  });
  return result;
}

}  // namespace sluice::internal

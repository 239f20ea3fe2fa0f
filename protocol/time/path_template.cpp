#include "protocol/time/path_template.hpp"

#include <algorithm>
#include <iomanip>

#include "protocol/error.hpp"

namespace sluice::protocol {
namespace {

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

}  // namespace

PathTemplate::PathTemplate(std::string_view text) {
  const std::vector<std::string> placeholders{"context", "stream", "field", "start", "end"};
  for (std::string_view rest = text; !rest.empty();) {
    const bool is_escape = rest.starts_with("{{") || rest.starts_with("}}");
    const std::size_t plain = is_escape ? 1 : std::min(rest.find_first_of("{}"), rest.size());
    if (plain > 0) {
      parts_.push_back({"", std::string(rest.substr(0, plain))});
      rest.remove_prefix(is_escape ? 2 : plain);
      continue;
    }
    const std::size_t close = rest.find_first_of("{}", 1);
    if (rest[0] == '}' || close == std::string_view::npos || rest[close] == '{')
      throw Error(Code::invalid, quote(text),
                  " has a brace without its partner; double one that stands for itself");
    const std::string_view inside = rest.substr(1, close - 1);
    const std::size_t colon = std::min(inside.find(':'), inside.size());
    const std::string name(trim(inside.substr(0, colon)));
    if (std::ranges::count(placeholders, name) == 0)
      throw Error(Code::invalid, "unknown placeholder ", quote(name), suggest(name, placeholders));
    const bool has_format = colon + 1 < inside.size();
    if (has_format && name != "start" && name != "end")
      throw Error(Code::invalid, "{", name, "} takes no format");
    parts_.push_back({name, std::string(has_format ? inside.substr(colon + 1) : "%Y%m%dT%H%M%S")});
    format_instant(parts_.back().text, Calendar::noleap, 0);
    rest.remove_prefix(close + 1);
  }
}

bool PathTemplate::has(std::string_view placeholder) const {
  return std::ranges::count(parts_, placeholder, &Part::placeholder) > 0;
}

std::string PathTemplate::expand(const Names& names, Calendar calendar, Instant start, Instant end) const {
  std::string path;
  for (const auto& [placeholder, text] : parts_) {
    if (placeholder.empty()) path += text;
    if (placeholder == "context") path += names.context;
    if (placeholder == "stream") path += names.stream;
    if (placeholder == "field") path += names.field;
    if (placeholder == "start" || placeholder == "end")
      path += format_instant(text, calendar, placeholder == "start" ? start : end);
  }
  return path;
}

}  // namespace sluice::protocol

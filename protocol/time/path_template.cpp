#include "protocol/time/path_template.hpp"

#include <algorithm>

#include "protocol/base/error.hpp"
#include "protocol/time/date_format.hpp"

namespace sluice::internal {

namespace {

std::vector<std::string> placeholder_names() {
  return {"context", "stream", "field", "start", "end", "last"};
}

/// The length of the placeholder with which the text starts, or zero.
std::size_t placeholder_length(std::string_view text) {
  const std::size_t close = text.find_first_of("{}", 1);
  if (!text.starts_with('{') || close == std::string_view::npos || text[close] != '}') return 0;
  const std::string_view name = text.substr(1, text.find_first_of(":}") - 1);
  return std::ranges::count(placeholder_names(), name) > 0 ? close + 1 : 0;
}

}  // namespace

PathTemplate PathTemplate::of_prose(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    std::size_t length = placeholder_length(text);
    const std::size_t inner = text.starts_with('{') ? placeholder_length(text.substr(1)) : 0;
    if (inner > 0 && text.substr(inner + 1).starts_with('}')) length = inner + 2;  // As in "{{field}}".
    if (length == 0 && (text[0] == '{' || text[0] == '}')) escaped += text[0];
    length = std::max<std::size_t>(length, 1);
    escaped += text.substr(0, length);
    text.remove_prefix(length);
  }
  return PathTemplate(escaped);
}

PathTemplate::PathTemplate(std::string_view text) {
  const std::vector<std::string> placeholders = placeholder_names();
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
    if (has_format && !Part{name, ""}.is_date()) throw Error(Code::invalid, "{", name, "} takes no format");
    parts_.push_back({name, std::string(has_format ? inside.substr(colon + 1) : "%Y%m%dT%H%M%S")});
    format_instant(parts_.back().text, Calendar::noleap, 0);
    rest.remove_prefix(close + 1);
  }
}

bool PathTemplate::has(std::string_view placeholder) const {
  return std::ranges::count(parts_, placeholder, &Part::placeholder) > 0;
}

const std::string& PathTemplate::Part::text_for(const Names& names) const {
  if (placeholder == "context") return names.context;
  if (placeholder == "stream") return names.stream;
  return placeholder == "field" ? names.field : text;
}

std::string PathTemplate::expand(const Names& names, Calendar calendar, Instant start, Instant end) const {
  std::string path;
  for (const Part& part : parts_) {
    const Instant edge = part.placeholder == "start" ? start : end - (part.placeholder == "last" ? 1 : 0);
    path += part.is_date() ? format_instant(part.text, calendar, edge) : part.text_for(names);
  }
  return path;
}

std::string PathTemplate::glob_pattern(const Names& names) const {
  std::string pattern;
  for (const Part& part : parts_) {
    if (part.is_date()) {
      pattern += '*';
      for (const char letter : part.text) pattern += letter == '/' ? "/*" : "";
    } else if (part.placeholder == "field" && names.field.empty()) {
      pattern += '*';
    } else {
      for (const char letter : part.text_for(names)) {
        if (std::string_view("*?[\\").find(letter) != std::string_view::npos) pattern += '\\';
        pattern += letter;
      }
    }
  }
  return pattern;
}

std::string PathTemplate::fixed_prefix(const Names& names) const {
  std::string prefix;
  for (auto part = parts_.begin(); part != parts_.end() && !part->is_date(); ++part)
    prefix += part->text_for(names);
  return prefix;
}

std::optional<PathTemplate::NamedTime> PathTemplate::time_in(const Names& names, std::string_view path,
                                                             Calendar calendar, Instant near) const {
  const bool is_end = !has("start");
  const std::string_view decisive = is_end ? (has("end") ? "end" : "last") : "start";
  for (const auto& digits : {std::pair(4, 4), std::pair(4, 5), std::pair(5, 5)}) {  // Of the two years.
    std::string_view rest = path;
    DateParts wanted;
    DateParts other;
    const bool matches = std::ranges::all_of(parts_, [&](const Part& part) {
      if (!part.is_date()) return skip_text(rest, part.text_for(names));
      return read_date_parts(rest, part.text, part.placeholder == "start" ? digits.first : digits.second,
                             part.placeholder == decisive ? wanted : other);
    });
    const auto time = matches && rest.empty() ? earliest_with(wanted, calendar, near) : std::nullopt;
    if (time) return NamedTime{*time + (decisive == "last" ? 1 : 0), is_end};
  }
  return std::nullopt;
}

}  // namespace sluice::internal

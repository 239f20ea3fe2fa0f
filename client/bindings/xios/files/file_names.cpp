#include "client/bindings/xios/files/file_names.hpp"

#include <iomanip>

#include "protocol/platform/os/path.hpp"

namespace sluice::internal::xios {
namespace {

/// It goes down to the smallest unit of the split.
std::string usual_format(const TimeSpan& split) {
  constexpr std::array codes{"%y", "%mo", "%d", "%h", "%mi", "%s"};
  std::string format;
  std::string needed = codes[0];
  for (std::size_t unit = 0; unit < codes.size(); ++unit) {
    format += codes.at(unit);
    if (split.parts.at(unit) != 0) needed = format;
  }
  return needed;
}

std::string date_in_name(std::string format, const ModelCalendar& calendar, Instant instant) {
  const DateTime date = calendar.date_of(instant);
  const auto padded = [](std::int64_t value, int width) {
    return cat(std::setfill('0'), std::setw(width), value);
  };
  const Micros since_origin = instant - calendar.origin();
  for (const auto& [code, text] : {std::pair{"%y", padded(date.year, 4)},
                                   {"%mo", padded(date.month, 2)},
                                   {"%d", padded(date.day, 2)},
                                   {"%h", padded(date.hour, 2)},
                                   {"%mi", padded(date.minute, 2)},
                                   {"%s", padded(date.second, 2)},
                                   {"%S", cat(since_origin / one_second)},
                                   {"%D", cat(since_origin / calendar.day_length())}})
    format = replace_all(format, code, text);
  return format;
}

}  // namespace

std::string path_of(const EnabledFile& file, const ModelCalendar& calendar, Instant start, Instant end) {
  if (!file.split) return os::absolute_path(file.name + ".nc");
  const Element& element = *file.element;
  if (const auto last = element.date("split_last_date")) end = std::min(end, calendar.instant_of(*last));
  const auto end_offset = element.span("split_end_offset");
  const std::string format =
      element.text("split_freq_format").value_or(usual_format(calendar.without_steps(*file.split)));
  const std::string first = date_in_name(
      format, calendar, calendar.add(start, element.span("split_start_offset").value_or(TimeSpan{})));
  const std::string last =
      date_in_name(format, calendar, end_offset ? calendar.add(end, *end_offset) : end - one_second);
  const std::string name = replace_all(replace_all(file.name, "%start_date%", first), "%end_date%", last);
  return os::absolute_path((name != file.name ? name : cat(name, '_', first, '-', last)) + ".nc");
}

}  // namespace sluice::internal::xios

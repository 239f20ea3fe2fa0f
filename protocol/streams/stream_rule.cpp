#include "protocol/streams/stream_rule.hpp"

#include <algorithm>
#include <array>
#include <iomanip>

#include "protocol/base/error.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal {

std::vector<std::string> stamping_names() { return {"start", "middle", "end"}; }
std::string name_of(Stamping stamping) { return stamping_names().at(static_cast<std::size_t>(stamping)); }

Moment parse_moment(std::string_view text) {
  if (std::ranges::count(text, '-') >= 2) return parse_date(text);
  Period period;
  const auto failure = attempt([&] { period = parse_period(text); });
  if (failure || period.is_steps()) {
    throw Error(
        Code::invalid, quote(text),
        " is neither a date, such as '1850-01-01', nor a time after the run's start, such as '10 days'");
  }
  return period;
}

std::string format_moment(const Moment& moment) {
  if (const auto* date = std::get_if<Date>(&moment)) return format_date(*date);
  return format_period(std::get<Period>(moment)) + " after the run's start";
}

Slice Slice::parse(std::string dimension, std::string_view text) {
  std::vector<std::optional<std::int64_t>> numbers;
  const auto failure = attempt([&] {
    for (std::size_t first = 0; first <= text.size();) {
      const std::string_view part = text.substr(first, text.find(':', first) - first);
      numbers.emplace_back();
      if (!trim(part).empty())
        numbers.back() = parse_integer(part, -limits::variable_bytes, limits::variable_bytes);
      first += part.size() + 1;
    }
  });
  const bool is_index = numbers.size() == 1;
  numbers.resize(std::max<std::size_t>(numbers.size(), 3));
  if (failure || numbers.size() > 3 || (is_index && !numbers[0]) || numbers[2].value_or(1) < 1) {
    throw Error(Code::invalid, quote(text),
                " is not an index, such as '5', or a range with a positive stride, such as '0:10:2'");
  }
  if (is_index && numbers[0] != -1) numbers[1] = numbers[0].value() + 1;
  Slice slice{std::move(dimension), numbers[0], numbers[1], numbers[2].value_or(1)};
  const std::int64_t first = slice.first.value_or(0);
  if (slice.end && (first < 0) == (*slice.end < 0) && first >= *slice.end)
    throw Error(Code::invalid, quote(text), " selects nothing; a range ends before its second number");
  return slice;
}

std::string Slice::text() const {
  return cat(first ? cat(*first) : "", ':', end ? cat(*end) : "", stride > 1 ? cat(':', stride) : "");
}

Cut Slice::of(std::int64_t length) const {
  const auto resolve = [&](std::int64_t index) {
    return std::clamp<std::int64_t>(index < 0 ? index + length : index, 0, length);
  };
  const std::int64_t start = resolve(first.value_or(0));
  const std::int64_t stop = resolve(end.value_or(length));
  if (stop <= start)
    throw Error(Code::invalid, quote(text()), " selects nothing of dimension ", quote(dimension),
                ", whose length is ", length);
  return {start, divide_up(stop - start, stride), stride};
}

std::string time_unit_name(Period::Unit unit) {
  constexpr std::array names{"seconds", "minutes", "hours", "days"};
  return names.at(static_cast<std::size_t>(unit) - static_cast<std::size_t>(Period::Unit::second));
}

std::string LevelsRule::text() const {
  std::vector<std::string> numbers;
  for (const double value : values) numbers.push_back(cat(std::setprecision(15), value));
  return cat("the levels ", quote(name), " = ", join(numbers, ", "), " of ", quote(coordinate.text),
             " along ", quote(along), is_logarithmic ? ", by its logarithm" : "",
             takes_nearest ? ", or else the nearest level" : "");
}

std::string Timing::windows_text() const {
  return cat("every ", format_period(every), offset.count > 0 ? ", offset by " + format_period(offset) : "");
}

std::string StreamRule::path_template() const {
  return path.value_or(timing.split ? "{context}_{stream}_{start}.nc" : "{context}_{stream}.nc");
}

bool StreamRule::may_apply_to(std::string_view context) const {
  return contexts.empty() || std::ranges::count(contexts, context) > 0;
}

}  // namespace sluice::internal

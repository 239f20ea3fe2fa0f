#include "protocol/streams/timetable.hpp"

#include <algorithm>
#include <filesystem>

#include "protocol/base/error.hpp"

namespace sluice::internal {

Instant resolve(const Moment& moment, ModelClock clock) {
  if (const auto* date = std::get_if<Date>(&moment)) return instant_of(clock.calendar, *date);
  return add(clock.calendar, clock.start, std::get<Period>(moment));
}

Timetable::Timetable(const StreamRule& rule, ModelClock clock)
    : clock_(clock),
      template_(rule.path_template()),
      start_(rule.timing.start ? resolve(*rule.timing.start, clock) : clock.start),
      begin_(std::max(start_, clock.start)),
      end_(rule.timing.end ? resolve(*rule.timing.end, clock) : clock.last_instant()),
      epoch_(rule.timing.epoch ? instant_of(clock.calendar, *rule.timing.epoch) : clock.start) {
  const Timing& timing = rule.timing;
  if (timing.start && end_ <= start_)
    throw Error(Code::invalid, "its end, ", clock.format(end_), ", is not after its start, ",
                clock.format(start_));
  if (!timing.every.is_steps()) windows_.emplace(clock.calendar, timing.every, start_, timing.offset);
  if (timing.split) files_.emplace(clock.calendar, *timing.split, start_, timing.offset);
}

Timetable::FileSpan Timetable::span_of(Instant window_end) const {
  if (!files_) return {start_, end_};
  const std::int64_t index = files_->index_from(window_end);
  return {files_->at(index - 1), files_->at(index)};
}

Timetable::FileSpan Timetable::span_after(Instant time) const {
  return span_of(windows_ ? std::min(windows_->first_after(time), end_) : time + 1);
}

bool Timetable::will_write(const PathTemplate::Names& names, std::string_view path, Instant time) const {
  time = std::max(time, begin_);
  if (time >= end_) return false;
  const FileSpan next = span_after(time);
  if (path == path_of(names, next)) return true;
  const auto named = files_ ? template_.time_in(names, path, clock_.calendar, next.start) : std::nullopt;
  if (!named) return false;
  // The name leaves out the finer parts of its edge, so the edge is the first that is not before that time.
  const Instant start = files_->at(files_->index_from(named->time) - (named->is_end ? 1 : 0));
  return start >= next.start && start < end_ && path == path_of(names, span_after(start));
}

std::vector<std::string> Timetable::first_paths(const PathTemplate::Names& names, std::size_t most,
                                                Instant run_end) const {
  std::vector<std::string> paths;
  for (Instant covered = begin_; covered < std::min(end_, run_end) && paths.size() < most;) {
    const FileSpan span = span_after(covered);
    paths.push_back(path_of(names, span));
    covered = span.end;
  }
  return paths;
}

void PathClaims::add(const StreamRule& rule, const Timetable& timetable, const PathTemplate::Names& names) {
  const std::string owner =
      cat("stream ", quote(rule.name), names.field.empty() ? "" : ", variable " + quote(names.field));
  // A name that comes round again, as with the day of the month alone, may do for a short run.
  const std::vector<std::string> paths = timetable.first_paths(names, 32);
  for (auto path = paths.begin(); path != paths.end(); ++path) {
    const auto first = rule.timing.end || path == paths.begin() ? paths.begin() : path - 1;
    if (std::find(first, path, *path) != path) {
      throw Error(Code::invalid, rule.place, ": two of its files would collide at ", quote(*path),
                  "; with a split of ", format_period(rule.timing.split.value()),
                  ", the path needs a {start:...} that tells them apart");
    }
    const std::string& holder =
        owners_.try_emplace(std::filesystem::path(*path).lexically_normal(), owner).first->second;
    if (holder != owner)
      throw Error(Code::invalid, rule.place, ": ", holder, " and ", owner, " would collide at ",
                  quote(*path));
  }
}

}  // namespace sluice::internal

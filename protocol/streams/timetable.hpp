#pragma once

#include <algorithm>
#include <limits>
#include <map>

#include "protocol/base/limits.hpp"
#include "protocol/streams/stream_rule.hpp"
#include "protocol/time/path_template.hpp"

namespace sluice::internal {

struct ModelClock {
  Calendar calendar = Calendar::standard;
  Instant start = 0;
  bool operator==(const ModelClock&) const = default;

  [[nodiscard]] Instant last_instant() const {
    return start_of_month(calendar, month_of({limits::years + 1}));
  }
  [[nodiscard]] Micros longest_run() const { return last_instant() - std::max<Instant>(start, 0); }
  [[nodiscard]] std::string format(Instant instant) const { return format_date(date_of(calendar, instant)); }
};

/// Throws if the calendar lacks the date.
Instant resolve(const Moment& moment, ModelClock clock);

/// A stream's times on one model's clock: when it runs, where its windows end, and which file holds which.
class Timetable {
 public:
  /// What one file covers: from after `start` up to and including `end`.
  struct FileSpan {
    Instant start = 0;
    Instant end = 0;
    bool operator==(const FileSpan&) const = default;
  };

  /// Throws if the calendar lacks one of the rule's dates.
  Timetable(const StreamRule& rule, ModelClock clock);

  [[nodiscard]] const ModelClock& clock() const { return clock_; }
  /// Not before the run's start.
  [[nodiscard]] Instant begin() const { return begin_; }
  [[nodiscard]] Instant end() const { return end_; }
  [[nodiscard]] Instant epoch() const { return epoch_; }
  /// Without one, windows are counted in steps.
  [[nodiscard]] const std::optional<PeriodGrid>& windows() const { return windows_; }

  [[nodiscard]] const PathTemplate& path_template() const { return template_; }
  [[nodiscard]] FileSpan span_of(Instant window_end) const;
  [[nodiscard]] bool has_file_for_each_variable() const { return template_.has("field"); }
  [[nodiscard]] std::string path_of(const PathTemplate::Names& names, FileSpan span) const {
    return template_.expand(names, clock_.calendar, span.start, span.end);
  }
  /// The paths of its first files, as far as they can be known without the model's steps.
  [[nodiscard]] std::vector<std::string> first_paths(
      const PathTemplate::Names& names, std::size_t most,
      Instant run_end = std::numeric_limits<Instant>::max()) const;
  /// Whether a window that ends after `time` goes to the file at this path, in a long enough run. A name that
  /// comes round again, as with the month alone, counts only in its first round.
  [[nodiscard]] bool will_write(const PathTemplate::Names& names, std::string_view path, Instant time) const;

 private:
  /// The span that has the first window to end after `time`.
  [[nodiscard]] FileSpan span_after(Instant time) const;

  ModelClock clock_;
  PathTemplate template_;
  Instant start_;
  Instant begin_;
  Instant end_;
  Instant epoch_;
  std::optional<PeriodGrid> windows_;
  std::optional<PeriodGrid> files_;
};

/// Finds two outputs that would have one path, among the first files of each stream.
class PathClaims {
 public:
  /// Throws, with the places in the YAML.
  void add(const StreamRule& rule, const Timetable& timetable, const PathTemplate::Names& names);

 private:
  std::map<std::string, std::string> owners_;
};

}  // namespace sluice::internal

#pragma once

#include "daemon/core/messages/status.hpp"
#include "daemon/lead/work.hpp"

namespace sluice::internal::daemon {

/// Counts what one context has done, for the status and for the closing report.
class ContextStats {
 public:
  /// The settings that the report's advice depends on.
  struct Setup {
    bool has_several_crews = false;
    bool is_attached = false;
    std::int64_t buffer_bytes = 0;
  };

  explicit ContextStats(Setup setup) : setup_(setup) {}

  /// Records the time that one front has spent on the context's payload so far.
  void note_front(Duration busy) { fronts_busy_ = std::max(fronts_busy_, busy); }
  /// Records a call that all its participants have made. `usage` is that of the slowest rank.
  void note_call(const Work& work, const Usage& usage, Time time);
  void note_done(const Work& work, const JobDone& done, Time time);

  [[nodiscard]] std::int64_t frames() const { return frames_; }
  [[nodiscard]] Flow written(Time time) const { return writing_.flow(time); }
  [[nodiscard]] Flow read(Time time) const { return reading_.flow(time); }
  /// Returns the closing report: the figures, what limited the run, and which setting to change.
  [[nodiscard]] std::string report(std::string_view context_name, Time time) const;

 private:
  /// Measures either the backs' writing or their reading.
  struct Meter {
    /// Only traffic with the file system counts, and not hits in the cache.
    std::int64_t size_bytes = 0;
    Duration busy{};  ///< The time during which some crew was working.
    double rate = 0;  ///< Bytes per second, with most weight on the last few seconds.
    Time last{};      ///< The time at which `rate` was computed.

    void add(std::int64_t more_bytes, Duration length, Time time);
    [[nodiscard]] Flow flow(Time time) const;
  };

  [[nodiscard]] std::string bottleneck(Duration active) const;

  Setup setup_;
  Meter writing_;
  Meter reading_;
  std::int64_t frames_ = 0;
  std::int64_t failed_frames_ = 0;
  std::int64_t reads_ = 0;
  Duration fronts_busy_{};
  Usage usage_;
  /// The time spent waiting for tickets while connecting and defining, before any frame or read.
  Duration set_up_waits_{};
  std::optional<Time> first_frame_;
  std::optional<Time> first_transfer_;  ///< The time of the first frame or read.
  Time last_done_;
};

}  // namespace sluice::internal::daemon

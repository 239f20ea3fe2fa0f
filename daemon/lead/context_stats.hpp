#pragma once

#include "daemon/core/messages/status.hpp"
#include "daemon/lead/work.hpp"

namespace sluice::internal::daemon {

/// What one context has done, for the status and the closing report.
class ContextStats {
 public:
  /// What the advice depends on.
  struct Setup {
    bool has_several_crews = false;
    bool is_attached = false;
    std::int64_t buffer_bytes = 0;
  };

  explicit ContextStats(Setup setup) : setup_(setup) {}

  /// What one front has spent on the context's payload so far.
  void note_front(Duration busy) { fronts_busy_ = std::max(fronts_busy_, busy); }
  /// All of a party have made this call. `usage` is the slowest rank's.
  void note_call(const Work& work, const Usage& usage, Time time);
  void note_done(const Work& work, const JobDone& done, Time time);

  [[nodiscard]] std::int64_t frames() const { return frames_; }
  [[nodiscard]] Flow written(Time time) const { return writing_.flow(time); }
  [[nodiscard]] Flow read(Time time) const { return reading_.flow(time); }
  /// A few lines: the figures, what limited the run, and which setting to change.
  [[nodiscard]] std::string report(std::string_view context_name, Time time) const;

 private:
  /// The backs' work in one direction.
  struct Meter {
    std::int64_t size_bytes = 0;  ///< To or from the file system, and not the cache.
    Duration busy{};              ///< For how long some crew was at it.
    double rate = 0;              ///< Bytes a second, with the last few seconds counting most,
    Time last{};                  ///< as of then.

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
  Duration set_up_waits_{};  ///< Connecting and defining wait for tickets too, before any frame or read.
  std::optional<Time> first_frame_;
  std::optional<Time> first_transfer_;  ///< The first frame or read.
  Time last_done_;
};

}  // namespace sluice::internal::daemon

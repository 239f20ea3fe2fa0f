#pragma once

#include "daemon/facts.hpp"
#include "protocol/messages.hpp"

namespace sluice::daemon {
using namespace protocol;

/// What one context has done, for the closing report.
struct Tally {
  std::int64_t size_bytes = 0;
  std::int64_t frames = 0;
  std::int64_t failed_frames = 0;
  std::int64_t largest_frame_bytes = 0;  ///< Of all ranks together.
  std::int64_t reads = 0;
  std::int64_t read_bytes = 0;  ///< From the file system, and not from the cache.
  Duration writing{};           ///< For how long some crew was at its jobs.
  Duration reading{};
  Duration fronts_busy{};  ///< The busiest front's time on its payload.
  Duration active{};       ///< From its first frame to its end.
  Usage usage;             ///< The slowest rank's.
};

/// Bytes a second, with the last few seconds counting most.
class Meter {
 public:
  void add(std::int64_t size_bytes, Time time);
  [[nodiscard]] double rate(Time time) const;

 private:
  double rate_ = 0;
  Time last_;
};

/// A few lines: the figures, what limited the run, and which setting to change.
std::string report(std::string_view context_name, const Tally& tally);

}  // namespace sluice::daemon

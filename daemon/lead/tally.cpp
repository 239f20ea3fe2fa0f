#include "daemon/lead/tally.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "protocol/units.hpp"

namespace sluice::daemon {
namespace {

constexpr double meter_seconds = 2;

double share_of(Duration part, Duration whole) {
  return whole > Duration::zero() ? std::min(1.0, in_seconds(part) / in_seconds(whole)) : 0;
}

std::string verdict(const Tally& tally) {
  // A stage that was busy most of the time would not be helped by a longer queue before it.
  constexpr double saturated = 0.7;
  const double backs = share_of(tally.writing, tally.active);
  const double fronts = share_of(tally.fronts_busy, tally.active);
  if (share_of(tally.usage.waiting_for_buffer, tally.active) < 0.01) {
    return "nothing: the model was not kept waiting for buffer space";
  }
  if (fronts >= saturated && fronts > backs) {
    return fmt::format(
        "the fronts, busy {:.0f}% of the time. Launch more daemon ranks, lower server.backs_per_node, or run "
        "them on the model's hosts, where client.transport can be shm",
        100 * fronts);
  }
  if (backs >= saturated) {
    return fmt::format(
        "the file system: the backs were writing {:.0f}% of the time. Raise server.backs_per_node or the "
        "number of daemon ranks, tune files.hints, or write less",
        100 * backs);
  }
  return fmt::format(
      "the buffer: the backs were idle {:.0f}% of the time, so output comes in bursts that do not fit. Raise "
      "client.buffer to a rank's share of the largest frame, which was {} in all",
      100 * (1 - backs), format_size(tally.largest_frame_bytes));
}

std::string input_line(const Tally& tally) {
  if (tally.reads == 0) return "";
  return fmt::format("  read        {} bytes ({}) from the file system for {} reads, in {:.3f} s\n",
                     tally.read_bytes, format_size(tally.read_bytes), tally.reads, in_seconds(tally.reading));
}

}  // namespace

void Meter::add(std::int64_t size_bytes, Time time) {
  rate_ = rate(time) + static_cast<double>(size_bytes) / meter_seconds;
  last_ = time;
}

double Meter::rate(Time time) const { return rate_ * std::exp(-in_seconds(time - last_) / meter_seconds); }

std::string report(std::string_view context_name, const Tally& tally) {
  const double seconds = in_seconds(tally.writing);
  return fmt::format(
      "sluice report for context {}\n"
      "  written     {} bytes ({}) in {} frames{}\n"
      "  write rate  {:.1f} MB/s over {:.3f} s of writing\n{}"
      "  clients     {:.3f} s in the library, {:.3f} s of it waiting for buffer space (the slowest rank)\n"
      "  limited by  {}\n",
      quote(context_name), tally.size_bytes, format_size(tally.size_bytes), tally.frames,
      tally.failed_frames > 0 ? fmt::format(", of which {} failed", tally.failed_frames) : "",
      seconds > 0 ? static_cast<double>(tally.size_bytes) / seconds / 1e6 : 0, seconds, input_line(tally),
      in_seconds(tally.usage.in_library), in_seconds(tally.usage.waiting_for_buffer), verdict(tally));
}

}  // namespace sluice::daemon

#include "daemon/lead/context_stats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "protocol/base/units.hpp"

namespace sluice::internal::daemon {
namespace {

constexpr double meter_seconds = 2;

double share_of(Duration part, Duration whole) {
  return whole > Duration::zero() ? std::min(1.0, in_seconds(part) / in_seconds(whole)) : 0;
}

}  // namespace

void ContextStats::Meter::add(std::int64_t more_bytes, Duration length, Time time) {
  rate = flow(time).bytes_per_second + static_cast<double>(more_bytes) / meter_seconds;
  last = time;
  size_bytes += more_bytes;
  busy += length;
}

Flow ContextStats::Meter::flow(Time time) const {
  return {size_bytes, rate * std::exp(-in_seconds(time - last) / meter_seconds)};
}

void ContextStats::note_call(const Work& work, const Usage& usage, Time time) {
  if (work.participants.rank == all_ranks) usage_ = usage;
  if (!first_transfer_) set_up_waits_ = usage_.waiting_for_tickets;
  if (call_of<Read>(work.task) != nullptr) ++reads_;
  if (call_of<Begin>(work.task) != nullptr) first_frame_ = first_frame_.value_or(time);
  if (reads_ > 0 || first_frame_) first_transfer_ = first_transfer_.value_or(time);
}

void ContextStats::note_done(const Work& work, const JobDone& done, Time time) {
  // Crews work in parallel, and the report is about elapsed time, so overlapping work counts once.
  const Duration passed = time - std::exchange(last_done_, time);
  const Duration busy = setup_.has_several_crews ? std::min(done.busy, passed) : done.busy;
  if (std::holds_alternative<ReadSlab>(work.task) || call_of<Read>(work.task) != nullptr) {
    reading_.add(done.read_bytes, busy, time);
  } else if (first_frame_) {
    writing_.add(work.size_bytes, busy, time);
  }
  if (call_of<Commit>(work.task) == nullptr) return;
  ++frames_;
  failed_frames_ += done.failure ? 1 : 0;
}

std::string ContextStats::bottleneck(Duration active) const {
  constexpr double negligible = 0.01;
  // If a stage was busy for this share of the time, a longer queue before it would not help.
  constexpr double saturated = 0.7;
  const double backs = share_of(writing_.busy + reading_.busy, active);
  const double fronts = share_of(fronts_busy_, active);
  const double buffer = share_of(usage_.waiting_for_buffer, active);
  const double window = share_of(usage_.waiting_for_window, active);
  const double tickets = share_of(usage_.waiting_for_tickets - set_up_waits_, active);
  if (setup_.is_attached && backs >= negligible) {
    return fmt::format(
        "running attached: the model's own ranks wrote or read {:.0f}% of the time. A daemon would do that "
        "while "
        "the model computes",
        100 * backs);
  }
  if (setup_.is_attached || buffer + window + tickets < negligible)
    return "nothing: the model was not kept waiting";
  if (fronts >= saturated && fronts > backs) {
    return fmt::format(
        "the fronts, busy {:.0f}% of the time. Launch more daemon ranks, or run them on the model's hosts, "
        "where "
        "client.transport can be shm",
        100 * fronts);
  }
  if (backs >= saturated) {
    return fmt::format(
        "the file system: the backs were {} {:.0f}% of the time. Launch more daemon ranks, or {}",
        writing_.busy >= reading_.busy ? "writing" : "reading", 100 * backs,
        writing_.busy >= reading_.busy ? "write or compress less" : "read less");
  }
  // Other things can keep the backs from serving a context. They are not measured here, so the advice
  // mentions them.
  constexpr std::string_view otherwise =
      "If 'sluice status' shows a wait for a late rank, for other contexts or for a file, that is the cause";
  if (tickets > buffer + window) {
    return fmt::format(
        "waits for tickets, {:.0f}% of the time. Wait for them later, and prefetch earlier. {}",
        100 * tickets, otherwise);
  }
  if (window > buffer) {
    return fmt::format(
        "the number of calls: the model waited {:.0f}% of the time for the daemon to take earlier ones. "
        "Write "
        "fewer and larger frames. {}",
        100 * window, otherwise);
  }
  return fmt::format(
      "the buffer, full {:.0f}% of the time while the backs had time to spare. Raise client.buffer above its "
      "{}. {}",
      100 * buffer, format_size(setup_.buffer_bytes), otherwise);
}

std::string ContextStats::report(std::string_view context_name, Time time) const {
  const double seconds = in_seconds(writing_.busy);
  const std::string input =
      reads_ == 0
          ? ""
          : fmt::format("  read        {} bytes ({}) from the file system for {} reads, in {:.3f} s\n",
                        reading_.size_bytes, format_size(reading_.size_bytes), reads_,
                        in_seconds(reading_.busy));
  return fmt::format(
      "sluice report for context {}\n"
      "  written     {} bytes ({}) in {} frames{}\n"
      "  write rate  {:.1f} MB/s over {:.3f} s of writing\n{}"
      "  clients     {:.3f} s in the library, {:.3f} s of it waiting for buffer space (the slowest rank)\n"
      "  limited by  {}\n",
      quote(context_name), writing_.size_bytes, format_size(writing_.size_bytes), frames_,
      failed_frames_ > 0 ? fmt::format(", of which {} failed", failed_frames_) : "",
      seconds > 0 ? static_cast<double>(writing_.size_bytes) / seconds / 1e6 : 0, seconds, input,
      in_seconds(usage_.in_library), in_seconds(usage_.waiting_for_buffer),
      bottleneck(time - first_transfer_.value_or(time)));
}

}  // namespace sluice::internal::daemon

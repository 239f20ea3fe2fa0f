#include "daemon/lead/tally.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "protocol/units.hpp"

namespace sluice::daemon {
namespace {

constexpr double meter_seconds = 2;

double share_of(Duration part, Duration whole) {
  return whole > Duration::zero() ? std::min(1.0, in_seconds(part) / in_seconds(whole)) : 0;
}

}  // namespace

void Tally::Meter::add(std::int64_t more_bytes, Duration length, Time time) {
  rate = flow(time).bytes_per_second + static_cast<double>(more_bytes) / meter_seconds;
  last = time;
  size_bytes += more_bytes;
  busy += length;
}

Flow Tally::Meter::flow(Time time) const {
  return {size_bytes, rate * std::exp(-in_seconds(time - last) / meter_seconds)};
}

void Tally::note_call(const Work& work, const Usage& usage, Time time) {
  const std::int32_t party = work.party.rank;
  if (party == all_ranks) usage_ = usage;
  if (call_of<Read>(work.task) != nullptr) ++reads_;
  if (call_of<Begin>(work.task) != nullptr) first_frame_ = first_frame_.value_or(time);
  if (const auto* round = call_of<Round>(work.task))
    largest_frame_bytes_ =
        std::max(largest_frame_bytes_, frame_bytes_[{party, round->collection}] += work.size_bytes);
  if (const auto* commit = call_of<Commit>(work.task)) frame_bytes_.erase({party, commit->collection});
}

void Tally::note_done(const Work& work, const Done& done, Time time) {
  // Crews work at once, and the report is about the time that has passed.
  const Duration passed = time - std::exchange(last_done_, time);
  const Duration busy = has_several_crews_ ? std::min(done.busy, passed) : done.busy;
  if (std::holds_alternative<Passage>(work.task) || work.search) {
    reading_.add(done.read_bytes, busy, time);
  } else if (first_frame_) {
    writing_.add(work.size_bytes, busy, time);
  }
  if (call_of<Commit>(work.task) == nullptr) return;
  ++frames_;
  failed_frames_ += done.failure ? 1 : 0;
}

std::string Tally::verdict(Duration active) const {
  // A stage that was busy most of the time would not be helped by a longer queue before it.
  constexpr double saturated = 0.7;
  const double backs = share_of(writing_.busy, active);
  const double fronts = share_of(fronts_busy_, active);
  if (share_of(usage_.waiting_for_buffer, active) < 0.01) {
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
      100 * (1 - backs), format_size(largest_frame_bytes_));
}

std::string Tally::report(std::string_view context_name, Time time) const {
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
      verdict(time - first_frame_.value_or(time)));
}

}  // namespace sluice::daemon

#pragma once

#include "client/streams/graph/windows.hpp"
#include "protocol/base/error.hpp"

namespace sluice::internal::client {

/// Notices a model that did not run the time before its first step.
///
/// The first step is taken to run from the clock's start, or from the restored time. But a model that goes on
/// from its own restart file begins at day 366, say, and a year of means would then be made from one step.
/// The sign of this is a first step that is far longer than the steps after it.
class LongFirstStepCheck {
 public:
  /// `longest_known` is the longest step before a checkpoint, or zero.
  LongFirstStepCheck(Step first, Micros longest_known) : first_(first), longest_(longest_known) {}

  [[nodiscard]] Step first() const { return first_; }
  [[nodiscard]] std::int64_t later_steps() const { return later_steps_; }
  void note_later_step(Micros length);

  /// Whether some other step is nearly as long as the first.
  [[nodiscard]] bool is_plausible() const;
  /// Whether there are later steps, and the first is more than half as long again.
  [[nodiscard]] bool is_unlike_later_steps() const {
    return later_steps_ > 0 && first_.length() - longest_ > longest_ / 2;
  }
  /// Whether enough steps have been seen to give up waiting for a longer one.
  [[nodiscard]] bool has_seen_enough() const;
  [[nodiscard]] Failure refusal(ModelClock clock, bool is_restored) const;

 private:
  Step first_;
  Micros longest_;
  std::int64_t later_steps_ = 0;
};

}  // namespace sluice::internal::client

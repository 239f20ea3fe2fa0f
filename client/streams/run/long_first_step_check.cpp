#include "client/streams/run/long_first_step_check.hpp"

#include <algorithm>

#include "protocol/base/error.hpp"

namespace sluice::internal::client {
namespace {

/// A model with an adaptive step may halve it, and months differ in length.
constexpr std::int64_t most_times_longer = 3;
constexpr std::int64_t most_steps_awaited = 8;

}  // namespace

void LongFirstStepCheck::note_later_step(Micros length) {
  longest_ = std::max(longest_, length);
  ++later_steps_;
}

bool LongFirstStepCheck::is_plausible() const {
  return divide_up(first_.length(), most_times_longer) <= longest_;
}

bool LongFirstStepCheck::has_seen_enough() const { return later_steps_ >= most_steps_awaited; }

Failure LongFirstStepCheck::refusal(ModelClock clock, bool is_restored) const {
  return {
      Code::out_of_order,
      cat("the first step would run from ", clock.format(first_.from), " to ", clock.format(first_.to),
          longest_ > 0 ? cat(", but no other is longer than ", format_seconds(longest_), " s")
                       : ", over several windows",
          ". Records of that time would be made up, so the streams have stopped. ",
          is_restored ? "Restore the checkpoint that was taken with the model's own restart."
                      : "If the run starts later than its clock, call sluice_restore, or first call "
                        "sluice_set_time with the time that it starts from, and put no field at that time.",
          " If the step really is so long, call sluice_set_time(", format_seconds(first_.from - clock.start),
          ") before it")};
}

}  // namespace sluice::internal::client

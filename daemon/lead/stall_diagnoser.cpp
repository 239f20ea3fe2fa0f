#include "daemon/lead/stall_diagnoser.hpp"

#include "protocol/base/units.hpp"

namespace sluice::internal::daemon {

void StallDiagnoser::note_new_deadlines() {
  note_progress();
  deadlines_renewed_ = shared_.clock();
}

std::optional<std::string> StallDiagnoser::diagnose(StallReport stall, bool has_work_at_backs) {
  if (stall.cause.empty()) {
    const std::pair wait(stall.stalled.waited, stall.stalled.expired);
    if (wait <= longest_wait_) return std::nullopt;
    longest_wait_ = wait;
    stall.next_call = aligner_.describe_next();
    if (remote_work_.forward_stall(stall)) return std::nullopt;

    std::size_t late = 0;
    while (late < fronts_.size() && !aligner_.lags(late)) ++late;
    if (has_work_at_backs || late == fronts_.size()) {
      stall.cause = StallReport::busy_backs;
    } else if (shared_.policy.is_attached) {  // The front is the late rank itself, and would not answer.
      stall.cause =
          cat("rank ", fronts_[late], " has yet to ", stall.next_call.empty() ? "come" : stall.next_call);
    } else {
      shared_.send_to_front(fronts_[late], StallQuery{stall.requester.context, stall});
      return std::nullopt;
    }
  }
  return cat("rank ", stall.requester.rank, " has waited ", format_duration(stall.stalled.waited), " for ",
             printable(stall.stalled.activity), ": ", stall.cause);
}

}  // namespace sluice::internal::daemon

#pragma once

#include "daemon/core/alignment/aligner.hpp"
#include "daemon/lead/remote_work_queue.hpp"
#include "daemon/lead/service_state.hpp"

namespace sluice::internal::daemon {

/// Finds out why a rank of one context is blocked. The lead may know the cause itself. Otherwise it passes
/// the report on to the front, the group's lead or the coordinator that does, and the report comes back with
/// a cause.
class StallDiagnoser {
 public:
  /// The references must outlive the diagnoser. `fronts` is in the aligner's order.
  StallDiagnoser(const ServiceState& shared, const std::vector<int>& fronts, const Aligner& aligner,
                 RemoteWorkQueue& remote_work)
      : shared_(shared), fronts_(fronts), aligner_(aligner), remote_work_(remote_work) {}

  /// Records that some call has been answered, so that the next report is diagnosed afresh.
  void note_progress() { longest_wait_ = {}; }
  /// Records that all ranks are being sent a message that restarts their deadlines.
  void note_new_deadlines();
  /// Whether some rank has reported a stall since the last progress.
  [[nodiscard]] bool has_stalled() const { return longest_wait_.first > Duration::zero(); }
  /// Whether the rank sent the report before it got the message that restarted its deadline.
  [[nodiscard]] bool is_outdated(const StallReport& stall) const {
    return shared_.clock() - deadlines_renewed_ < stall.stalled.waited / 2;
  }

  /// Returns a sentence with the cause. Returns nothing if the report was forwarded, or repeats another
  /// rank's.
  std::optional<std::string> diagnose(StallReport stall, bool has_work_at_backs);

 private:
  const ServiceState& shared_;
  const std::vector<int>& fronts_;
  const Aligner& aligner_;
  RemoteWorkQueue& remote_work_;
  /// The longest wait that was reported since the last progress, and whether it had expired.
  std::pair<Duration, bool> longest_wait_{};
  Time deadlines_renewed_;
};

}  // namespace sluice::internal::daemon

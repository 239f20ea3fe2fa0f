#pragma once

#include <map>

#include "daemon/core/alignment/aligner.hpp"
#include "daemon/lead/budget.hpp"
#include "daemon/lead/work.hpp"

namespace sluice::internal::daemon {

/// Does the lead's own part of a context's agreed calls, before they become jobs. It reserves memory for
/// layouts and schemas, and carries a failure over to the later call that must report it.
class CallPreparer {
 public:
  /// `budget` must outlive the preparer. `most_spread` is from the context's FlowLimits.
  CallPreparer(Budget& budget, std::int32_t most_spread) : budget_(budget), most_spread_(most_spread) {}

  /// Sets the size and the failure of `work`, which holds the merged call of `step`.
  void prepare(Work& work, const Aligner::Step& step);
  /// Returns the spread of a layout that has been planned, and otherwise 1.
  [[nodiscard]] std::int32_t spread_of(Participants participants, Id layout) const;

 private:
  using Key = std::pair<Participants, Id>;
  struct PlannedLayout {
    std::optional<Failure> refusal;
    std::int32_t spread = 1;
  };

  void plan(Work& work, const PlanLayout& call, const Aligner::Step& step);

  Budget& budget_;
  std::int32_t most_spread_;
  std::map<Key, PlannedLayout> layouts_;
  /// The cause of a collection's failed frame is kept here until the commit.
  std::map<Key, Failure> failed_frames_;
};

}  // namespace sluice::internal::daemon

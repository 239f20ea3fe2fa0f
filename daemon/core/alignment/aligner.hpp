#pragma once

#include <deque>
#include <set>

#include "daemon/core/alignment/call_tracker.hpp"

namespace sluice::internal::daemon {

/// Lines up the requests of several members, which must all make the same calls. A front aligns its clients,
/// and the lead aligns the fronts in the same way, so no rank hears from every client.
///
/// Members part ways only when a put fails: that member says FailFrame, and the others' remaining rounds of
/// the frame are dropped until all meet again at its Commit. A request of one rank's own scope agrees with
/// itself, and is taken as soon as those before it have been.
class Aligner {
 public:
  struct Step {
    enum class Kind : std::uint8_t { agreed, failed, dropped };
    Kind kind = Kind::agreed;
    std::size_t first_sender = 0;
    std::vector<RankRequest> requests;       ///< Every member's if they agree on it, and otherwise one.
    std::shared_ptr<const Schema> schema{};  ///< Of an agreed Begin or Round.

    [[nodiscard]] const Call& call() const { return requests.front().request.call; }
    [[nodiscard]] std::int32_t participants() const { return requests.front().participants(); }
    /// One offer that stands for all: the lowest rank's call, the first failure, the sum of the tables, the
    /// claims that differ and the greatest usage.
    [[nodiscard]] RankRequest merged() const;
  };

  explicit Aligner(std::size_t senders) : queues_(senders) {}

  void push(std::size_t sender, RankRequest request) { queues_[sender].push_back(std::move(request)); }
  /// Throws if the members disagree.
  std::optional<Step> next();

  [[nodiscard]] bool lags(std::size_t sender) const { return queues_[sender].empty(); }
  /// What the members that are ahead have called, or nothing.
  [[nodiscard]] std::string describe_next() const;

 private:
  std::optional<Step> next_unaligned();
  void require_agreement() const;
  void follow(Step& step);

  std::vector<std::deque<RankRequest>> queues_;
  std::set<Id> failed_;
  std::map<std::int32_t, CallTracker> trackers_{{all_ranks, {}}};  ///< By party.
};

}  // namespace sluice::internal::daemon

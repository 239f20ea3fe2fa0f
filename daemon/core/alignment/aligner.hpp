#pragma once

#include <deque>
#include <set>

#include "daemon/core/alignment/call_tracker.hpp"

namespace sluice::internal::daemon {

/// Lines up the requests of several senders, which must all make the same calls. A front aligns its clients,
/// and the lead aligns the fronts in the same way, so no rank gets messages from every client.
///
/// The senders' calls may differ only when a put fails. That sender sends FailFrame, and the others'
/// remaining rounds of the frame are dropped until all have reached its Commit. A request with the scope of
/// one rank needs no agreement, and is taken as soon as the sender's earlier requests have been.
class Aligner {
 public:
  /// One call that has come out of the aligner.
  struct Step {
    /// `failed` is the first FailFrame of a frame. `dropped` is a later Round or FailFrame of that frame.
    enum class Kind : std::uint8_t { agreed, failed, dropped };
    Kind kind = Kind::agreed;
    /// `requests[i]` is from the sender `first_sender + i`.
    std::size_t first_sender = 0;
    /// One from each sender if they agree on the call, and otherwise a single one.
    std::vector<RankRequest> requests;
    std::shared_ptr<const Schema> schema{};  ///< It is set for an agreed Begin or Round.

    [[nodiscard]] const Call& call() const { return requests.front().request.call; }
    [[nodiscard]] std::int32_t participants() const { return requests.front().participants(); }
    /// Returns one request that stands for all. It has the lowest rank's call, the first failure, the sum of
    /// the layout costs, the distinct array sizes and the greatest usage.
    [[nodiscard]] RankRequest merged() const;
  };

  explicit Aligner(std::size_t senders) : queues_(senders) {}

  void push(std::size_t sender, RankRequest request) { queues_[sender].push_back(std::move(request)); }
  /// Returns the next step, or nothing if a sender has yet to make its call. Throws if the senders disagree.
  std::optional<Step> next();

  /// Whether the sender has no request waiting.
  [[nodiscard]] bool lags(std::size_t sender) const { return queues_[sender].empty(); }
  /// Describes the call that the senders which are ahead have made. The text is empty if none is ahead.
  [[nodiscard]] std::string describe_next() const;

 private:
  /// Returns a step that needs only one sender's request, if there is one.
  std::optional<Step> next_unaligned();
  void require_agreement() const;
  void follow(Step& step);

  std::vector<std::deque<RankRequest>> queues_;
  /// The collections whose current frame has failed.
  std::set<Id> failed_;
  /// The key is Participants::rank.
  std::map<std::int32_t, CallTracker> trackers_{{all_ranks, {}}};
};

}  // namespace sluice::internal::daemon

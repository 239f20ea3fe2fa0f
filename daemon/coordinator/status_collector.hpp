#pragma once

#include <set>

#include "daemon/coordinator/status_json.hpp"
#include "daemon/core/messages/actions.hpp"

namespace sluice::internal::daemon {

/// Answers requests for the status. It polls all ranks, but waits only a moment for them. For a rank that is
/// busy with a long write, it uses that rank's previous report.
class StatusCollector {
 public:
  using StatusClient = std::variant<Caller, Requester>;

  StatusCollector(const Topology& topology, const Policy& policy, const Clock& clock, Actions& actions,
                  std::function<CoordinatorStatus()> own_status)
      : clock_(clock),
        actions_(actions),
        own_status_(std::move(own_status)),
        daemon_status_{topology, policy, clock()} {}

  /// Queues a request for the status, which the next poll answers.
  void request_status(StatusClient client) { next_clients_.push_back(client); }
  void receive(RankStatus status);
  /// Answers the requests whose poll is over, and starts the next poll if any request is waiting.
  void advance();
  void note_stop() { daemon_status_.is_stopping = true; }
  void note(const FrameFailed& failed) {
    ++(failed.lacks_space ? daemon_status_.frames_without_space : daemon_status_.other_failed_frames);
  }
  /// Returns the status as JSON, from the reports that have come so far.
  [[nodiscard]] std::string status() const { return status_json(daemon_status_, own_status_(), clock_()); }

 private:
  const Clock& clock_;
  Actions& actions_;
  std::function<CoordinatorStatus()> own_status_;
  DaemonStatus daemon_status_;
  std::vector<StatusClient> clients_;
  /// These clients asked after the current poll had started.
  std::vector<StatusClient> next_clients_;
  std::set<int> polled_;  ///< The ranks that have yet to answer the current poll or an earlier one.
  /// The ranks that the current poll waits for.
  std::set<int> awaited_;
  Time deadline_;
};

}  // namespace sluice::internal::daemon

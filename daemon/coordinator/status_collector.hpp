#pragma once

#include <set>

#include "daemon/coordinator/status_json.hpp"
#include "daemon/core/messages/actions.hpp"

namespace sluice::internal::daemon {

/// Answers those who ask for the status. It surveys all ranks, but waits only a moment: for one that is in a
/// long write, its last word stands in.
class StatusCollector {
 public:
  using StatusClient = std::variant<Caller, Requester>;

  StatusCollector(const Topology& topology, const Policy& policy, const Clock& clock, Actions& actions,
                  std::function<CoordinatorStatus()> own_status)
      : clock_(clock),
        actions_(actions),
        own_status_(std::move(own_status)),
        daemon_status_{topology, policy, clock()} {}

  void request_status(StatusClient client) { next_clients_.push_back(client); }
  void receive(RankStatus status);
  void advance();
  void note_stop() { daemon_status_.is_stopping = true; }
  /// From what is known now.
  [[nodiscard]] std::string status() const { return status_json(daemon_status_, own_status_(), clock_()); }

 private:
  const Clock& clock_;
  Actions& actions_;
  std::function<CoordinatorStatus()> own_status_;
  DaemonStatus daemon_status_;
  std::vector<StatusClient> clients_;
  std::vector<StatusClient> next_clients_;  ///< They came after this survey had started.
  std::set<int> polled_;                    ///< And have yet to answer, to this survey or an earlier one.
  std::set<int> awaited_;
  Time deadline_;
};

}  // namespace sluice::internal::daemon

#include "daemon/coordinator/status_collector.hpp"

#include <utility>

namespace sluice::internal::daemon {

void StatusCollector::receive(RankStatus status_report) {
  const int rank = status_report.rank;
  asked_.erase(rank);
  awaited_.erase(rank);
  daemon_status_.ranks.insert_or_assign(rank, DaemonStatus::RankReport{std::move(status_report), clock_()});
}

void StatusCollector::advance() {
  if (!status_clients_.empty() && (awaited_.empty() || clock_() >= deadline_)) {
    const std::string json = status();
    for (const StatusClient& status_client : std::exchange(status_clients_, {})) {
      std::visit(Overloaded{[&](Caller caller) { actions_.emplace_back(Respond{caller, StatusReply{json}}); },
                            [&](const Requester& requester) {
                              actions_.emplace_back(Send{
                                  requester.front, ToFront{RelayToClient{requester.context, requester.rank,
                                                                         StatusText{json}}}});
                            }},
                 status_client);
    }
  }
  if (!status_clients_.empty() || next_status_clients_.empty()) return;
  std::swap(status_clients_, next_status_clients_);
  awaited_.clear();
  deadline_ = clock_() + std::chrono::milliseconds(20);
  for (int rank = 0; rank < daemon_status_.topology.size(); ++rank) {
    if (!asked_.insert(rank).second) continue;
    awaited_.insert(rank);
    actions_.emplace_back(Send{rank, StatusPoll{}});
  }
}

}  // namespace sluice::internal::daemon

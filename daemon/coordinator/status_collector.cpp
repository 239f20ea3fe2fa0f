#include "daemon/coordinator/status_collector.hpp"

#include <utility>

namespace sluice::internal::daemon {

void StatusCollector::receive(RankStatus status) {
  const int rank = status.rank;
  polled_.erase(rank);
  awaited_.erase(rank);
  daemon_status_.ranks.insert_or_assign(rank, DaemonStatus::RankReport{std::move(status), clock_()});
}

void StatusCollector::advance() {
  if (!clients_.empty() && (awaited_.empty() || clock_() >= deadline_)) {
    const std::string json = status();
    for (const StatusClient& client : std::exchange(clients_, {})) {
      std::visit(Overloaded{[&](Caller caller) { actions_.emplace_back(Respond{caller, StatusReply{json}}); },
                            [&](const Requester& requester) {
                              actions_.emplace_back(Send{
                                  requester.front, ToFront{RelayToClient{requester.context, requester.rank,
                                                                         StatusText{json}}}});
                            }},
                 client);
    }
  }
  if (!clients_.empty() || next_clients_.empty()) return;
  std::swap(clients_, next_clients_);
  awaited_.clear();
  deadline_ = clock_() + std::chrono::milliseconds(20);
  for (int rank = 0; rank < daemon_status_.topology.size(); ++rank) {
    if (!polled_.insert(rank).second) continue;
    awaited_.insert(rank);
    actions_.emplace_back(Send{rank, StatusPoll{}});
  }
}

}  // namespace sluice::internal::daemon

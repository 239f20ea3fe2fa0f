#include "daemon/desk/census.hpp"

#include <utility>

namespace sluice::daemon {

void Census::receive(RankFacts facts) {
  const int rank = facts.rank;
  asked_.erase(rank);
  awaited_.erase(rank);
  picture_.ranks.insert_or_assign(rank, Picture::Word{std::move(facts), clock_()});
}

void Census::advance() {
  if (!inquirers_.empty() && (awaited_.empty() || clock_() >= deadline_)) {
    const std::string json = status();
    for (const Inquirer& inquirer : std::exchange(inquirers_, {})) {
      std::visit(Overloaded{[&](Caller caller) { actions_.emplace_back(Respond{caller, Status{json}}); },
                            [&](const Asker& asker) {
                              actions_.emplace_back(
                                  Send{asker.front, ToFront{Relay{asker.context, asker.rank, Told{json}}}});
                            }},
                 inquirer);
    }
  }
  if (!inquirers_.empty() || next_inquirers_.empty()) return;
  std::swap(inquirers_, next_inquirers_);
  awaited_.clear();
  deadline_ = clock_() + std::chrono::milliseconds(20);
  for (int rank = 0; rank < picture_.roster.size(); ++rank) {
    if (!asked_.insert(rank).second) continue;
    awaited_.insert(rank);
    actions_.emplace_back(Send{rank, Survey{}});
  }
}

}  // namespace sluice::daemon

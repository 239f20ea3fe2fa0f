#pragma once

#include <set>

#include "daemon/actions.hpp"
#include "daemon/desk/status.hpp"

namespace sluice::daemon {

/// Answers those who ask for the status. It surveys all ranks, but waits only a moment: for one that is in a
/// long write, its last word stands in.
class Census {
 public:
  using Inquirer = std::variant<Caller, Asker>;

  Census(const Roster& roster, const Policy& policy, const Clock& clock, Actions& actions,
         std::function<DeskFacts()> own_facts)
      : clock_(clock),
        actions_(actions),
        own_facts_(std::move(own_facts)),
        picture_{roster, policy, clock()} {}

  void ask(Inquirer inquirer) { next_inquirers_.push_back(inquirer); }
  void receive(RankFacts facts);
  void advance();
  void note_stop() { picture_.is_stopping = true; }
  /// From what is known now.
  [[nodiscard]] std::string status() const { return status_json(picture_, own_facts_(), clock_()); }

 private:
  const Clock& clock_;
  Actions& actions_;
  std::function<DeskFacts()> own_facts_;
  Picture picture_;
  std::vector<Inquirer> inquirers_;
  std::vector<Inquirer> next_inquirers_;  ///< They came after this survey had started.
  std::set<int> asked_;                   ///< And have yet to answer, to this survey or an earlier one.
  std::set<int> awaited_;
  Time deadline_;
};

}  // namespace sluice::daemon

#pragma once

#include "daemon/lead/account.hpp"
#include "daemon/lead/commissions.hpp"

namespace sluice::daemon {

/// The front that decides for a service: it admits contexts, and numbers their jobs, so that every back of a
/// crew makes the same collective calls in the same order.
class Lead {
 public:
  Lead(const Roster& roster, const Service& service, const Policy& policy, Clock clock, Actions& actions);

  /// Throws the refusal. Otherwise the fronts open the context.
  Terms admit(const Enter& enter);
  void receive(ToLead message);
  /// Attached: all ranks have come to disconnect.
  void end_the_failed();
  /// Numbers the jobs that there is room for.
  void advance();
  [[nodiscard]] ServiceFacts facts() const;

 private:
  void take(Done done);
  void take(const StopRequest& request);
  void take(const Placement& placement);
  void take_turns(CrewId crew, const std::set<ContextId>& turns);
  void start(Work work);
  template <class Message>
  bool pass_on(ContextId context, Message&& message);

  const Roster& roster_;
  const Service& service_;
  Account::Office office_;
  std::map<ContextId, Account> accounts_;
  Commissions commissions_;
  std::map<CrewId, ContextId> last_served_;
  std::optional<std::string> stop_reason_;
  bool has_closed_ = false;
};

}  // namespace sluice::daemon

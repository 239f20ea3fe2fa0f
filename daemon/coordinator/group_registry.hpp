#pragma once

#include <utility>

#include "daemon/coordinator/group.hpp"

namespace sluice::internal::daemon {

/// The daemon's groups, by name, and the answers that have come before their invitations. The errands throw
/// their refusal.
class GroupRegistry {
 public:
  GroupRegistry(std::vector<GroupRule> rules, const Clock& clock, Notifier& notifier, Actions& actions)
      : rules_(std::move(rules)), clock_(clock), notifier_(notifier), actions_(actions) {}

  /// A new context takes its place in the YAML's groups, and hears of the invitations that await it.
  void add_context(ContextId context, int home_lead);
  void lose(ContextId context, const std::string& reason);
  void depart(ContextId context);
  void stop();
  void advance();

  void invite(const CoordinatorRequest& message, const ControlRequest& request);
  void join(const CoordinatorRequest& message, const ControlRequest& request);
  void fence(ContextId context, const ControlRequest& request);
  void leave(ContextId context, const ControlRequest& request);
  void locate(const CoordinatorRequest& message, const std::string& name);
  void handle_overdue(ContextId context, const RequestOverdue& overdue);

  /// Holds the petition if its context's answer to this group awaits the invitation. Tells whether it does.
  bool defer(const CoordinatorRequest& message, const std::string& name);
  /// Those that need wait no longer.
  std::vector<CoordinatorRequest> take_released() { return std::exchange(released_, {}); }

  /// The members in good health, or nothing if there is no such group.
  [[nodiscard]] std::optional<std::vector<ContextId>> members_of(const std::string& name) const;
  [[nodiscard]] std::vector<GroupStatus> status() const;

 private:
  /// A Join without an invitation, and what its context has asked of the group since.
  struct EarlyJoin {
    Time deadline;
    std::vector<CoordinatorRequest> messages;
  };
  /// It outlasts its context, which may have nothing further to do.
  struct Refusal {
    std::string group;
    std::string name;
    Time deadline;
  };
  using EarlyKey = std::pair<ContextId, std::string>;

  Group& create_group(const std::string& name, const std::vector<std::string>& members, Group::Setup setup);
  Group* find(const std::string& name);
  std::pair<Group*, std::int32_t> membership(ContextId context, const std::string& name);
  void release_early(const std::function<bool(const EarlyKey&, const EarlyJoin&)>& is_due, bool has_failed);

  std::vector<GroupRule> rules_;
  const Clock& clock_;
  Notifier& notifier_;
  Actions& actions_;
  std::map<std::string, Group> groups_;
  GroupId last_group_ = 0;
  /// How often each member of each of the YAML's groups has connected.
  std::map<std::pair<std::string, std::string>, std::int64_t> connection_counts_;
  std::map<EarlyKey, EarlyJoin> early_;
  std::vector<Refusal> refusals_;
  std::vector<CoordinatorRequest> released_;
  bool is_stopping_ = false;
};

}  // namespace sluice::internal::daemon

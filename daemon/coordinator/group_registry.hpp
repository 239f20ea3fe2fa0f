#pragma once

#include <set>
#include <utility>

#include "daemon/coordinator/group.hpp"

namespace sluice::internal::daemon {

/// Holds the daemon's groups by name, and the answers that have come before their invitations. The functions
/// that handle a ControlRequest throw if they refuse it.
class GroupRegistry {
 public:
  GroupRegistry(std::vector<GroupRule> rules, const Clock& clock, Notifier& notifier, Actions& actions)
      : rules_(std::move(rules)), clock_(clock), notifier_(notifier), actions_(actions) {}

  /// Adds a new context to its groups from the YAML, and sends it the invitations that are waiting for it.
  void add_context(ContextId context, int home_lead);
  /// Marks a failed context as lost in its groups.
  void lose(ContextId context, const std::string& reason);
  /// Removes a context that has ended. A waiting context of the same name takes over its place in a group
  /// from the YAML.
  void depart(ContextId context);
  /// Refuses new groups from now on, and stops waiting for members that have not answered.
  void stop();
  /// Handles the deadlines that have passed, and removes the groups that have ended.
  void advance();
  /// Replaces the groups from the YAML. Throws if that would change a group that exists now.
  void reload(std::vector<GroupRule> rules);

  void invite(const CoordinatorRequest& message, const ControlRequest& request);
  void join(const CoordinatorRequest& message, const ControlRequest& request);
  void fence(ContextId context, const ControlRequest& request);
  void leave(ContextId context, const ControlRequest& request);
  /// Answers a LocateGroup.
  void locate(const CoordinatorRequest& message, const std::string& name);
  void handle_overdue(ContextId context, const RequestOverdue& overdue);

  /// Holds the message back if its context is waiting to join this group. Returns whether it did.
  bool defer(const CoordinatorRequest& message, const std::string& name);
  /// Returns the messages that were held back and can now be handled.
  std::vector<CoordinatorRequest> take_released() { return std::exchange(released_, {}); }

  /// Returns the members that have joined and are not lost, or nothing if there is no such group.
  [[nodiscard]] std::optional<std::vector<ContextId>> members_of(const std::string& name) const;
  [[nodiscard]] std::vector<GroupStatus> status() const;
  /// Returns the names of the groups whose files this lead manages.
  [[nodiscard]] std::vector<std::string> groups_at(int lead) const;
  /// Whether the context has been told to send its work on a group's files to this lead.
  [[nodiscard]] bool sends_to(ContextId context, int lead) const {
    return placements_.contains({context, lead});
  }

 private:
  /// A Join that came before its invitation, with what its context has asked of the group since.
  struct EarlyJoin {
    Time deadline;
    std::vector<CoordinatorRequest> messages;
  };
  /// A refusal that came before its invitation. It outlives its context, which may have nothing further to
  /// do.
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
  std::set<std::pair<ContextId, int>> placements_;
  std::vector<Refusal> refusals_;
  std::vector<CoordinatorRequest> released_;
  bool is_stopping_ = false;
};

}  // namespace sluice::internal::daemon

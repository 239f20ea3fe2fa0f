#pragma once

#include <utility>

#include "daemon/desk/group.hpp"

namespace sluice::daemon {

/// The daemon's groups, by name, and the answers that have come before their invitations. The errands throw
/// their refusal.
class Registry {
 public:
  Registry(std::vector<GroupRule> rules, const Clock& clock, Herald& herald, Actions& actions)
      : rules_(std::move(rules)), clock_(clock), herald_(herald), actions_(actions) {}

  /// A new context takes its place in the YAML's groups, and hears of the invitations that await it.
  void greet(ContextId context, int home);
  void lose(ContextId context, const std::string& reason);
  void depart(ContextId context);
  void stop();
  void advance();

  void invite(const Petition& petition, const Errand& errand);
  void join(const Petition& petition, const Errand& errand);
  void fence(ContextId context, const Errand& errand);
  void leave(ContextId context, const Errand& errand);
  void locate(const Petition& petition, const std::string& name);
  void take(ContextId context, const Overdue& overdue);

  /// Holds the petition if its context's answer to this group awaits the invitation. Tells whether it does.
  bool defer(const Petition& petition, const std::string& name);
  /// Those that need wait no longer.
  std::vector<Petition> take_released() { return std::exchange(released_, {}); }

  /// The members in good health, or nothing if there is no such group.
  [[nodiscard]] std::optional<std::vector<ContextId>> members_of(const std::string& name) const;
  [[nodiscard]] std::vector<GroupFacts> facts() const;

 private:
  /// A Join without an invitation, and what its context has asked of the group since.
  struct Early {
    Time deadline;
    std::vector<Petition> petitions;
  };
  /// It outlasts its context, which may have nothing further to do.
  struct Refusal {
    std::string group;
    std::string name;
    Time deadline;
  };
  using EarlyKey = std::pair<ContextId, std::string>;

  Group& found(const std::string& name, const std::vector<std::string>& members, Group::Founding founding);
  Group* find(const std::string& name);
  std::pair<Group*, std::int32_t> membership(ContextId context, const std::string& name);
  void release_early(const std::function<bool(const EarlyKey&, const Early&)>& is_due, bool has_failed);

  std::vector<GroupRule> rules_;
  const Clock& clock_;
  Herald& herald_;
  Actions& actions_;
  std::map<std::string, Group> groups_;
  GroupId last_group_ = 0;
  /// How often each member of each of the YAML's groups has connected.
  std::map<std::pair<std::string, std::string>, std::int64_t> visits_;
  std::map<EarlyKey, Early> early_;
  std::vector<Refusal> refusals_;
  std::vector<Petition> released_;
  bool is_stopping_ = false;
};

}  // namespace sluice::daemon

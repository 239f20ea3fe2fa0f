#include "daemon/coordinator/group_registry.hpp"

#include <algorithm>

#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal::daemon {
namespace {

Event invitation_to(const Group& group) {
  return {EventKind::invited, group.member_list().name, group.inviter(), join(group.names(), " ")};
}

}  // namespace

Group* GroupRegistry::find(const std::string& name) {
  const auto found = groups_.find(name);
  return found == groups_.end() || found->second.member_list().is_over ? nullptr : &found->second;
}

Group& GroupRegistry::create_group(const std::string& name, const std::vector<std::string>& members,
                                   Group::Setup setup) {
  setup.member_list = {++last_group_, name, {}};
  for (const std::string& member : members) setup.member_list.members.push_back({member});
  setup.time = clock_();
  groups_.erase(name);
  return groups_.try_emplace(name, std::move(setup), notifier_, actions_).first->second;
}

void GroupRegistry::add_context(ContextId context, int home_lead) {
  const std::string& own = notifier_.name_of(context);
  for (const GroupRule& rule : rules_) {
    if (is_stopping_ || std::ranges::count(rule.members, own) == 0) continue;
    ++connection_counts_[{rule.name, own}];
    if (find(rule.name) == nullptr)
      create_group(rule.name, rule.members,
                   {.lead = home_lead, .time_limit = rule.wait_for.value(), .is_configured = true});
    Group& group = *find(rule.name);
    // A member that is launched again takes over once the work of its lost predecessor is done.
    if (!group.accept(context) && group.find(own)->state == MemberState::lost)
      early_[{context, rule.name}] = {Time::max(), {}};
  }
  for (const auto& [name, group] : groups_) {
    const MemberEntry* entry = group.find(own);
    if (entry != nullptr && entry->state == MemberState::invited)
      notifier_.send(context, invitation_to(group));
  }
}

/// Stops holding back the messages of the selected early joins. With `has_failed`, each Join fails with a
/// timeout.
void GroupRegistry::release_early(const std::function<bool(const EarlyKey&, const EarlyJoin&)>& is_due,
                                  bool has_failed) {
  std::erase_if(early_, [&](const auto& entry) {
    const auto& [key, early] = entry;
    if (!is_due(key, early)) return false;
    for (const CoordinatorRequest& message : early.messages) {
      const auto* request = std::get_if<ControlRequest>(&message.content);
      if (!has_failed || request == nullptr || !std::holds_alternative<Join>(request->operation)) {
        released_.push_back(message);
      } else {
        const Failure failure{Code::timeout, cat("no invitation to the group ", quote(key.second),
                                                 " has come within ", format_duration(request->timeout))};
        notifier_.answer(key.first, {0, key.second, failure});
      }
    }
    return true;
  });
}

void GroupRegistry::lose(ContextId context, const std::string& reason) {
  release_early([&](const EarlyKey& key, const EarlyJoin&) { return key.first == context; }, true);
  for (auto& [name, group] : groups_) {
    if (const auto member = group.index_of(context)) group.lose(*member, reason);
  }
}

void GroupRegistry::depart(ContextId context) {
  placements_.erase(placements_.lower_bound({context, 0}), placements_.lower_bound({context + 1, 0}));
  std::erase_if(early_, [&](const auto& entry) { return entry.first.first == context; });
  for (auto& [name, group] : groups_) {
    const auto member = group.index_of(context);
    if (!member) continue;
    const MemberEntry& entry = group.member_list().members[*member];
    if (entry.state == MemberState::member) {
      group.leave(*member);
      continue;
    }
    for (const ContextId successor : notifier_.contexts(entry.name)) {
      const EarlyKey waiting{successor, name};
      if (!group.is_configured() || !early_.contains(waiting)) continue;
      if (entry.context == context) group.assign_member(*member, successor);
      release_early([&](const EarlyKey& key, const EarlyJoin&) { return key == waiting; }, false);
    }
    if (entry.context == context) group.release(*member);
  }
}

void GroupRegistry::reload(std::vector<GroupRule> rules) {
  for (const auto& entry : groups_) {
    const auto members_in = [&](const std::vector<GroupRule>& all) {
      const auto rule = std::ranges::find(all, entry.first, &GroupRule::name);
      return rule == all.end() ? std::nullopt : std::optional(std::pair(rule->members, rule->is_coupled));
    };
    if (members_in(rules) != members_in(rules_))
      throw Error(Code::invalid, "groups.", printable(entry.first), " cannot change while that group exists");
  }
  rules_ = std::move(rules);
}

std::vector<std::string> GroupRegistry::groups_at(int lead) const {
  std::vector<std::string> names;
  for (const auto& [name, group] : groups_) {
    if (group.lead() == lead) names.push_back(name);
  }
  return names;
}

void GroupRegistry::stop() {
  is_stopping_ = true;
  for (auto& [name, group] : groups_) group.stop_waiting();
}

void GroupRegistry::advance() {
  if (groups_.empty() && early_.empty() && refusals_.empty()) return;
  const Time time = clock_();
  for (auto& [name, group] : groups_) group.advance(time);
  std::erase_if(refusals_, [&](const Refusal& each) {
    return time >= each.deadline && notifier_.contexts(each.name).empty();
  });
  std::erase_if(groups_, [](const auto& entry) { return entry.second.member_list().is_over; });
  release_early([&](const EarlyKey&, const EarlyJoin& early) { return time >= early.deadline; }, true);
}

bool GroupRegistry::defer(const CoordinatorRequest& message, const std::string& name) {
  const auto found = early_.find({message.context, name});
  if (found == early_.end()) return false;
  if (std::ssize(found->second.messages) >= limits::control_requests &&
      std::holds_alternative<ControlRequest>(message.content))
    throw Error(Code::limit, "too many fences and joins are waiting: the limit is ",
                limits::control_requests);
  found->second.messages.push_back(message);
  return true;
}

void GroupRegistry::invite(const CoordinatorRequest& message, const ControlRequest& request) {
  const std::vector<std::string>& members = std::get<Invite>(request.operation).members;
  const ContextId context = message.context;
  const std::string& inviter = notifier_.name_of(context);
  if (is_stopping_) throw Error(Code::stopped, "the daemon is stopping");
  if (std::ranges::count(members, inviter) == 0) throw Error(Code::invalid, "it is not among the members");
  Group* group = find(request.name);
  const bool is_new = group == nullptr;
  if (is_new) {
    if (std::ranges::count(rules_, request.name, &GroupRule::name) > 0)
      throw Error(Code::exists, "the name ", quote(request.name), " belongs to a group in the daemon's YAML");
    if (std::ssize(groups_) >= limits::groups)
      throw Error(Code::limit, "the daemon already has its limit of ", limits::groups, " groups");
    group = &create_group(request.name, members,
                          {.lead = message.home_lead, .inviter = inviter, .time_limit = request.timeout});
  }
  // Members that run the same program all invite. For all but the first, that counts as accepting.
  if (group->names() != members || !(group->accept(context) || group->index_of(context))) {
    throw Error(Code::exists, "there is already a group ", quote(request.name), ", of ",
                some_of(group->names()));
  }
  group->await_forming(context, request.number);
  if (!is_new) return;
  for (const ContextId other : notifier_.contexts()) {
    const std::string& name = notifier_.name_of(other);
    if (name != inviter && group->find(name) != nullptr) notifier_.send(other, invitation_to(*group));
  }
  std::erase_if(refusals_, [&](const auto& refusal) {
    return refusal.group == request.name && group->decline(refusal.name);
  });
  release_early([&](const EarlyKey& key, const EarlyJoin&) { return key.second == request.name; }, false);
}

void GroupRegistry::join(const CoordinatorRequest& message, const ControlRequest& request) {
  const ContextId context = message.context;
  const bool accepts = std::get<Join>(request.operation).accepts;
  const std::string& own = notifier_.name_of(context);
  Group* group = find(request.name);
  const MemberEntry* entry = group != nullptr ? group->find(own) : nullptr;
  if (group != nullptr && entry == nullptr) {
    throw Error(Code::invalid, "it is not among the members of the group ", quote(request.name), ", ",
                some_of(group->names()));
  }
  if (entry != nullptr && entry->state == MemberState::member && (entry->context != context || !accepts)) {
    if (entry->context != context)
      throw Error(Code::exists, "another context of its name is in the group ", quote(request.name));
    throw Error(Code::out_of_order, "it is in the group ", quote(request.name),
                " already, and can only leave");
  }
  if (entry != nullptr &&
      (entry->context == context || (accepts ? group->accept(context) : group->decline(own)))) {
    return accepts ? group->await_forming(context, 0) : notifier_.answer(context, {0, request.name});
  }
  // There is no open invitation, so the answer applies to the next invitation to a group of this name.
  if (std::ssize(early_) + std::ssize(refusals_) >= 16 * limits::control_requests)
    throw Error(Code::limit, "too many answers await their invitations: the limit is ",
                16 * limits::control_requests);
  std::erase_if(refusals_,
                [&](const Refusal& each) { return each.group == request.name && each.name == own; });
  if (accepts) {
    early_[{context, request.name}] = {clock_() + request.timeout, {message}};
  } else {
    refusals_.push_back({request.name, own, clock_() + request.timeout});
    notifier_.answer(context, {0, request.name});
  }
}

std::pair<Group*, std::int32_t> GroupRegistry::membership(ContextId context, const std::string& name) {
  Group* group = find(name);
  if (const auto member = group != nullptr ? group->index_of(context) : std::nullopt) return {group, *member};
  if (group == nullptr) {
    throw Error(Code::out_of_order, "there is no group ", quote(name),
                ": it has been dissolved, or this context has yet to invite or join");
  }
  const MemberEntry* entry = group->find(notifier_.name_of(context));
  throw Error(Code::out_of_order, "it is not in the group ", quote(name),
              entry != nullptr && entry->context != 0 ? ": another context of its name is"
                                                      : ": it has not joined, or has left");
}

void GroupRegistry::fence(ContextId context, const ControlRequest& request) {
  const auto [group, member] = membership(context, request.name);
  group->fence(member, request.number);
}

void GroupRegistry::leave(ContextId context, const ControlRequest& request) {
  const bool dissolves = std::get<Leave>(request.operation).dissolves;
  // Another member may have dissolved the group a moment ago, which is not an error for this one.
  if (find(request.name) != nullptr) {
    const auto [group, member] = membership(context, request.name);
    const std::string& own = notifier_.name_of(context);
    if (dissolves) {
      group->dissolve(own,
                      {Code::aborted, cat(quote(own), " has dissolved the group ", quote(request.name))});
    } else {
      group->leave(member);
    }
  }
  notifier_.answer(context, {request.number, request.name});
}

void GroupRegistry::locate(const CoordinatorRequest& message, const std::string& name) {
  GroupPlacement placement{message.context, message.home_lead, {}};
  int next = message.home_lead;
  const auto failure = attempt([&] {
    const auto [group, member] = membership(message.context, name);
    next = group->lead();
    placements_.emplace(message.context, next);
    const auto connections = connection_counts_.find({name, group->member_list().members[member].name});
    placement.result = MemberPosition{group->member_list().group, next, member,
                                      connections != connection_counts_.end() && connections->second > 1};
  });
  if (failure) placement.result = *failure;
  actions_.emplace_back(Send{next, ToLead{std::move(placement)}});
}

void GroupRegistry::handle_overdue(ContextId context, const RequestOverdue& overdue) {
  for (auto& [name, group] : groups_) group.handle_overdue(context, overdue);
}

std::optional<std::vector<ContextId>> GroupRegistry::members_of(const std::string& name) const {
  const auto found = groups_.find(name);
  if (found == groups_.end()) return std::nullopt;
  std::vector<ContextId> contexts;
  for (const MemberEntry& member : found->second.member_list().members) {
    if (member.state == MemberState::member) contexts.push_back(member.context);
  }
  return contexts;
}

std::vector<GroupStatus> GroupRegistry::status() const {
  std::vector<GroupStatus> all;
  for (const auto& [name, group] : groups_) all.push_back(group.status());
  return all;
}

}  // namespace sluice::internal::daemon

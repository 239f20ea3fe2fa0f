#include "daemon/desk/registry.hpp"

#include <algorithm>

#include "protocol/limits.hpp"
#include "protocol/units.hpp"

namespace sluice::daemon {
namespace {

Event invitation_to(const Group& group) {
  return {EventKind::invited, group.roll().name, group.inviter(), join(group.names(), " ")};
}

}  // namespace

Group* Registry::find(const std::string& name) {
  const auto found = groups_.find(name);
  return found == groups_.end() || found->second.roll().is_over ? nullptr : &found->second;
}

Group& Registry::found(const std::string& name, const std::vector<std::string>& members,
                       Group::Founding founding) {
  founding.roll = {++last_group_, name, {}};
  for (const std::string& member : members) founding.roll.members.push_back({member});
  founding.time = clock_();
  groups_.erase(name);
  return groups_.try_emplace(name, std::move(founding), herald_, actions_).first->second;
}

void Registry::greet(ContextId context, int home) {
  const std::string& own = herald_.name_of(context);
  for (const GroupRule& rule : rules_) {
    if (is_stopping_ || std::ranges::count(rule.members, own) == 0) continue;
    ++visits_[{rule.name, own}];
    if (find(rule.name) == nullptr)
      found(rule.name, rule.members,
            {.lead = home, .patience = rule.wait_for.value(), .is_configured = true});
    Group& group = *find(rule.name);
    // A member that is launched again takes over once its lost self's work is done.
    if (!group.accept(context) && group.find(own)->standing == Standing::lost)
      early_[{context, rule.name}] = {Time::max(), {}};
  }
  for (const auto& [name, group] : groups_) {
    const Enrolment* seat = group.find(own);
    if (seat != nullptr && seat->standing == Standing::invited) herald_.tell(context, invitation_to(group));
  }
}

void Registry::release_early(const std::function<bool(const EarlyKey&, const Early&)>& is_due,
                             bool has_failed) {
  std::erase_if(early_, [&](const auto& entry) {
    const auto& [key, early] = entry;
    if (!is_due(key, early)) return false;
    for (const Petition& petition : early.petitions) {
      const auto* errand = std::get_if<Errand>(&petition.matter);
      if (!has_failed || errand == nullptr || !std::holds_alternative<Join>(errand->purpose)) {
        released_.push_back(petition);
      } else {
        const Failure failure{Code::timeout, cat("no invitation to the group ", quote(key.second),
                                                 " has come within ", format_duration(errand->timeout))};
        herald_.answer(key.first, {0, key.second, failure});
      }
    }
    return true;
  });
}

void Registry::lose(ContextId context, const std::string& reason) {
  release_early([&](const EarlyKey& key, const Early&) { return key.first == context; }, true);
  for (auto& [name, group] : groups_) {
    if (const auto member = group.index_of(context)) group.lose(*member, reason);
  }
}

void Registry::depart(ContextId context) {
  std::erase_if(early_, [&](const auto& entry) { return entry.first.first == context; });
  for (auto& [name, group] : groups_) {
    const auto member = group.index_of(context);
    if (!member) continue;
    const Enrolment& seat = group.roll().members[*member];
    if (seat.standing == Standing::member) {
      group.leave(*member);
      continue;
    }
    for (const ContextId heir : herald_.contexts(seat.name)) {
      const EarlyKey waiting{heir, name};
      if (!group.is_configured() || !early_.contains(waiting)) continue;
      if (seat.context == context) group.hand_over(*member, heir);
      release_early([&](const EarlyKey& key, const Early&) { return key == waiting; }, false);
    }
    if (seat.context == context) group.release(*member);
  }
}

void Registry::stop() {
  is_stopping_ = true;
  for (auto& [name, group] : groups_) group.give_up();
}

void Registry::advance() {
  if (groups_.empty() && early_.empty() && refusals_.empty()) return;
  const Time time = clock_();
  for (auto& [name, group] : groups_) group.advance(time);
  std::erase_if(refusals_, [&](const Refusal& each) {
    return time >= each.deadline && herald_.contexts(each.name).empty();
  });
  std::erase_if(groups_, [](const auto& entry) { return entry.second.roll().is_over; });
  release_early([&](const EarlyKey&, const Early& early) { return time >= early.deadline; }, true);
}

bool Registry::defer(const Petition& petition, const std::string& name) {
  const auto found = early_.find({petition.context, name});
  if (found == early_.end()) return false;
  if (std::ssize(found->second.petitions) >= limits::errands &&
      std::holds_alternative<Errand>(petition.matter))
    throw Error(Code::limit, "too many fences and joins are waiting: the limit is ", limits::errands);
  found->second.petitions.push_back(petition);
  return true;
}

void Registry::invite(const Petition& petition, const Errand& errand) {
  const std::vector<std::string>& members = std::get<Invite>(errand.purpose).members;
  const ContextId context = petition.context;
  const std::string& inviter = herald_.name_of(context);
  if (is_stopping_) throw Error(Code::stopped, "the daemon is stopping");
  if (std::ranges::count(members, inviter) == 0) throw Error(Code::invalid, "it is not among the members");
  Group* group = find(errand.name);
  const bool is_new = group == nullptr;
  if (is_new) {
    if (std::ranges::count(rules_, errand.name, &GroupRule::name) > 0)
      throw Error(Code::exists, "the name ", quote(errand.name), " belongs to a group in the daemon's YAML");
    if (std::ssize(groups_) >= limits::groups)
      throw Error(Code::limit, "the daemon already has its limit of ", limits::groups, " groups");
    group =
        &found(errand.name, members, {.lead = petition.home, .inviter = inviter, .patience = errand.timeout});
  }
  // Members that all run one program all invite, and the later ones thereby accept.
  if (group->names() != members || !(group->accept(context) || group->index_of(context))) {
    throw Error(Code::exists, "there is already a group ", quote(errand.name), ", of ",
                some_of(group->names()));
  }
  group->await_forming(context, errand.number);
  if (!is_new) return;
  for (const ContextId other : herald_.contexts()) {
    const std::string& name = herald_.name_of(other);
    if (name != inviter && group->find(name) != nullptr) herald_.tell(other, invitation_to(*group));
  }
  std::erase_if(refusals_, [&](const auto& refusal) {
    return refusal.group == errand.name && group->decline(refusal.name);
  });
  release_early([&](const EarlyKey& key, const Early&) { return key.second == errand.name; }, false);
}

void Registry::join(const Petition& petition, const Errand& errand) {
  const ContextId context = petition.context;
  const bool accepts = std::get<Join>(errand.purpose).accepts;
  const std::string& own = herald_.name_of(context);
  Group* group = find(errand.name);
  const Enrolment* seat = group != nullptr ? group->find(own) : nullptr;
  if (group != nullptr && seat == nullptr) {
    throw Error(Code::invalid, "it is not among the members of the group ", quote(errand.name), ", ",
                some_of(group->names()));
  }
  if (seat != nullptr && seat->standing == Standing::member && (seat->context != context || !accepts)) {
    if (seat->context != context)
      throw Error(Code::exists, "another context of its name is in the group ", quote(errand.name));
    throw Error(Code::out_of_order, "it is in the group ", quote(errand.name),
                " already, and can only leave");
  }
  if (seat != nullptr &&
      (seat->context == context || (accepts ? group->accept(context) : group->decline(own)))) {
    return accepts ? group->await_forming(context, 0) : herald_.answer(context, {0, errand.name});
  }
  // It answers the next invitation to a group of this name.
  if (std::ssize(early_) + std::ssize(refusals_) >= 16 * limits::errands)
    throw Error(Code::limit, "too many answers await their invitations: the limit is ", 16 * limits::errands);
  std::erase_if(refusals_,
                [&](const Refusal& each) { return each.group == errand.name && each.name == own; });
  if (accepts) {
    early_[{context, errand.name}] = {clock_() + errand.timeout, {petition}};
  } else {
    refusals_.push_back({errand.name, own, clock_() + errand.timeout});
    herald_.answer(context, {0, errand.name});
  }
}

std::pair<Group*, std::int32_t> Registry::membership(ContextId context, const std::string& name) {
  Group* group = find(name);
  if (const auto member = group != nullptr ? group->index_of(context) : std::nullopt) return {group, *member};
  if (group == nullptr) {
    throw Error(Code::out_of_order, "there is no group ", quote(name),
                ": it has been dissolved, or this context has yet to invite or join");
  }
  const Enrolment* seat = group->find(herald_.name_of(context));
  throw Error(Code::out_of_order, "it is not in the group ", quote(name),
              seat != nullptr && seat->context != 0 ? ": another context of its name is"
                                                    : ": it has not joined, or has left");
}

void Registry::fence(ContextId context, const Errand& errand) {
  const auto [group, member] = membership(context, errand.name);
  group->fence(member, errand.number);
}

void Registry::leave(ContextId context, const Errand& errand) {
  const bool dissolves = std::get<Leave>(errand.purpose).dissolves;
  // Another member may have dissolved it a moment ago, which is no fault of this one.
  if (find(errand.name) != nullptr) {
    const auto [group, member] = membership(context, errand.name);
    const std::string& own = herald_.name_of(context);
    if (dissolves) {
      group->dissolve(own, {Code::aborted, cat(quote(own), " has dissolved the group ", quote(errand.name))});
    } else {
      group->leave(member);
    }
  }
  herald_.answer(context, {errand.number, errand.name});
}

void Registry::locate(const Petition& petition, const std::string& name) {
  Placement placement{petition.context, petition.home, {}};
  int next = petition.home;
  const auto failure = attempt([&] {
    const auto [group, member] = membership(petition.context, name);
    next = group->lead();
    const auto visits = visits_.find({name, group->roll().members[member].name});
    placement.result =
        Position{group->roll().group, next, member, visits != visits_.end() && visits->second > 1};
  });
  if (failure) placement.result = *failure;
  actions_.emplace_back(Send{next, ToLead{std::move(placement)}});
}

void Registry::take(ContextId context, const Overdue& overdue) {
  for (auto& [name, group] : groups_) group.take(context, overdue);
}

std::optional<std::vector<ContextId>> Registry::members_of(const std::string& name) const {
  const auto found = groups_.find(name);
  if (found == groups_.end()) return std::nullopt;
  std::vector<ContextId> contexts;
  for (const Enrolment& member : found->second.roll().members) {
    if (member.standing == Standing::member) contexts.push_back(member.context);
  }
  return contexts;
}

std::vector<GroupFacts> Registry::facts() const {
  std::vector<GroupFacts> all;
  for (const auto& [name, group] : groups_) all.push_back(group.facts());
  return all;
}

}  // namespace sluice::daemon

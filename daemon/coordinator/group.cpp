#include "daemon/coordinator/group.hpp"

#include <algorithm>
#include <utility>

#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal::daemon {

Group::Group(Setup setup, Notifier& notifier, Actions& actions)
    : member_list_(std::move(setup.member_list)),
      lead_(setup.lead),
      inviter_(std::move(setup.inviter)),
      time_limit_(setup.time_limit),
      deadline_(setup.time + setup.time_limit),
      is_configured_(setup.is_configured),
      notifier_(notifier),
      actions_(actions),
      fences_(member_list_.members.size()) {}

void Group::log(Severity severity, const std::string& text) {
  actions_.emplace_back(Log{severity, cat("group ", quote(member_list_.name), ": ", text)});
}

std::vector<std::string> Group::names_of(const std::function<bool(std::size_t)>& is_selected) const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < member_list_.members.size(); ++i) {
    if (is_selected(i)) names.push_back(member_list_.members[i].name);
  }
  return names;
}

std::vector<std::string> Group::names() const {
  return names_of([](std::size_t) { return true; });
}

const MemberEntry* Group::find(const std::string& name) const {
  const auto found = std::ranges::find(member_list_.members, name, &MemberEntry::name);
  return found == member_list_.members.end() ? nullptr : &*found;
}

std::optional<std::int32_t> Group::index_of(ContextId context) const {
  const auto found = std::ranges::find(member_list_.members, context, &MemberEntry::context);
  if (found == member_list_.members.end()) return std::nullopt;
  return static_cast<std::int32_t>(found - member_list_.members.begin());
}

void Group::notify_members(const Event& event) {
  for (const MemberEntry& member : member_list_.members) {
    if (member.state == MemberState::member) notifier_.send(member.context, event);
  }
}

void Group::note_change() {
  const auto is_invited = [](const MemberEntry& each) { return each.state == MemberState::invited; };
  if (is_forming_ && std::ranges::none_of(member_list_.members, is_invited)) end_forming(std::nullopt);
  answer_fences();
  const auto is_there = [](const MemberEntry& each) { return each.is_awaited() || each.context != 0; };
  member_list_.is_over = member_list_.is_over || std::ranges::none_of(member_list_.members, is_there);
  actions_.emplace_back(Send{lead_, ToLead{member_list_}});
}

void Group::end_forming(const std::optional<Failure>& failure) {
  is_forming_ = false;
  has_formed_ = !failure;
  forming_failure_ = failure;
  if (has_formed_) {
    log(Severity::info, "formed");
    notify_members({EventKind::formed, member_list_.name});
  }
  for (const Waiter& waiter : std::exchange(forming_, {}))
    await_forming(waiter.context, waiter.request_number);
}

bool Group::accept(ContextId context) {
  const auto entry = std::ranges::find(member_list_.members, notifier_.name_of(context), &MemberEntry::name);
  if (entry == member_list_.members.end() || entry->context != 0 ||
      (entry->state != MemberState::invited && !is_configured_))
    return false;
  assign_member(static_cast<std::int32_t>(entry - member_list_.members.begin()), context);
  return true;
}

void Group::assign_member(std::int32_t member, ContextId context) {
  MemberEntry& entry = member_list_.members[member];
  if (entry.state != MemberState::invited) {
    log(Severity::info, cat("the member ", quote(entry.name), " is back"));
    fences_[member] = passed_fences_;
  }
  entry = {entry.name, MemberState::member, context};
  // A group that had stopped waiting for some members forms when the last of them comes.
  if (!has_formed_ && std::ranges::count(member_list_.members, MemberState::absent, &MemberEntry::state) == 0)
    is_forming_ = true;
  note_change();
}

bool Group::decline(const std::string& name) {
  const auto entry = std::ranges::find(member_list_.members, name, &MemberEntry::name);
  if (entry == member_list_.members.end() || entry->state != MemberState::invited) return false;
  entry->state = MemberState::declined;
  notify_members({EventKind::member_left, member_list_.name, name, "it has declined"});
  note_change();
  return true;
}

void Group::await_forming(ContextId context, std::int64_t request_number) {
  if (is_forming_) return forming_.push_back({context, request_number});
  notifier_.answer(context, {request_number, member_list_.name, forming_failure_, {}, names()});
}

std::vector<std::string> Group::laggards(std::int64_t fence) const {
  return names_of([&](std::size_t i) { return member_list_.members[i].is_awaited() && fences_[i] < fence; });
}

void Group::fence(std::int32_t member, std::int64_t request_number) {
  const ContextId context = member_list_.members[member].context;
  if (std::ranges::count(fencing_, context, &Waiter::context) >= limits::control_requests)
    throw Error(Code::limit, "too many fences are waiting: the limit is ", limits::control_requests);
  fencing_.push_back({context, request_number, ++fences_[member]});
  answer_fences();
}

void Group::answer_fences() {
  std::int64_t reached = INT64_MAX;    // The last fence that all awaited members have called.
  std::int64_t reachable = INT64_MAX;  // The last fence that all lost and absent members had called.
  for (std::size_t i = 0; i < fences_.size(); ++i) {
    const MemberEntry& member = member_list_.members[i];
    if (member.is_awaited()) reached = std::min(reached, fences_[i]);
    if (member.state >= MemberState::lost) reachable = std::min(reachable, fences_[i]);
  }
  std::erase_if(fencing_, [&](const Waiter& waiter) {
    if (waiter.fence > reached && waiter.fence <= reachable) return false;
    ControlReply reply{waiter.request_number, member_list_.name};
    if (waiter.fence > reachable) {
      const auto lost = names_of([&](std::size_t i) {
        return member_list_.members[i].state >= MemberState::lost && fences_[i] < waiter.fence;
      });
      reply.failure = {Code::lost, cat("fence ", waiter.fence, " of the group ", quote(member_list_.name),
                                       " can never be reached by ", some_of(lost), ", lost or never come")};
    }
    passed_fences_ = std::max(passed_fences_, waiter.fence);
    notifier_.answer(waiter.context, std::move(reply));
    return true;
  });
}

void Group::handle_overdue(ContextId context, const RequestOverdue& overdue) {
  const auto waiter = std::ranges::find_if(fencing_, [&](const Waiter& each) {
    return each.context == context && each.request_number == overdue.request_number;
  });
  if (waiter == fencing_.end()) return;
  const std::string text =
      cat("it has waited ", format_duration(overdue.waited), " at fence ", waiter->fence, " of the group ",
          quote(member_list_.name), " for ", some_of(laggards(waiter->fence)));
  actions_.emplace_back(Log{Severity::warning, about(notifier_.name_of(context)) + text});
  if (!overdue.expired) return;
  notifier_.answer(context,
                   {overdue.request_number, member_list_.name, Failure{Code::timeout, "timeout: " + text}});
  fencing_.erase(waiter);
}

void Group::leave(std::int32_t member) {
  MemberEntry& own = member_list_.members[member];
  const Failure failure{Code::out_of_order, cat("it has left the group ", quote(member_list_.name))};
  for (std::vector<Waiter>* waiters : {&forming_, &fencing_}) {
    std::erase_if(*waiters, [&](const Waiter& waiter) {
      if (waiter.context == own.context)
        notifier_.answer(own.context, {waiter.request_number, member_list_.name, failure});
      return waiter.context == own.context;
    });
  }
  own = {own.name, MemberState::left};
  notify_members({EventKind::member_left, member_list_.name, own.name, "it has left"});
  note_change();
}

void Group::lose(std::int32_t member, const std::string& reason) {
  MemberEntry& own = member_list_.members[member];
  own.state = MemberState::lost;
  log(Severity::warning, cat("the member ", quote(own.name), " is lost"));
  notify_members({EventKind::member_lost, member_list_.name, own.name, reason});
  note_change();
}

void Group::release(std::int32_t member) {
  member_list_.members[member].context = 0;
  note_change();
}

void Group::dissolve(const std::string& source, const Failure& cause) {
  log(cause.code == Code::timeout ? Severity::warning : Severity::info, cause.message);
  if (is_forming_) end_forming(cause);
  for (const Waiter& waiter : std::exchange(fencing_, {}))
    notifier_.answer(waiter.context, {waiter.request_number, member_list_.name, cause});
  const Event event{EventKind::dissolved, member_list_.name, source, cause.message};
  notify_members(event);
  for (MemberEntry& member : member_list_.members) {
    if (member.state == MemberState::invited) {
      for (const ContextId context : notifier_.contexts(member.name)) notifier_.send(context, event);
    }
    member = {member.name, member.is_awaited() ? MemberState::left : member.state};
  }
  note_change();
}

void Group::stop_waiting() {
  const auto silent =
      names_of([&](std::size_t i) { return member_list_.members[i].state == MemberState::invited; });
  if (silent.empty()) return;
  const Failure failure{
      Code::timeout,
      cat("the group ", quote(member_list_.name), " has not formed: ", some_of(silent), " did not ",
          is_configured_ ? "connect" : "answer", " within ", format_duration(time_limit_))};
  if (!is_configured_) return dissolve("", failure);
  log(Severity::warning, failure.message + "; the others go on");
  end_forming(failure);
  for (MemberEntry& member : member_list_.members) {
    if (member.state != MemberState::invited) continue;
    member.state = MemberState::absent;
    notify_members({EventKind::member_lost, member_list_.name, member.name, "it has not connected"});
  }
  note_change();
}

void Group::advance(Time time) {
  if (is_forming_ && time >= deadline_) stop_waiting();
}

GroupStatus Group::status() const {
  GroupStatus status{member_list_, lead_, has_formed_};
  if (!fencing_.empty())
    status.fence_laggards = laggards(std::ranges::min(fencing_, {}, &Waiter::fence).fence);
  return status;
}

}  // namespace sluice::internal::daemon

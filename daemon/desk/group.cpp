#include "daemon/desk/group.hpp"

#include <algorithm>
#include <utility>

#include "protocol/limits.hpp"
#include "protocol/units.hpp"

namespace sluice::daemon {

Group::Group(Founding founding, Herald& herald, Actions& actions)
    : roll_(std::move(founding.roll)),
      lead_(founding.lead),
      inviter_(std::move(founding.inviter)),
      patience_(founding.patience),
      deadline_(founding.time + founding.patience),
      is_configured_(founding.is_configured),
      herald_(herald),
      actions_(actions),
      fences_(roll_.members.size()) {}

void Group::log(Severity severity, const std::string& text) {
  actions_.emplace_back(Log{severity, cat("group ", quote(roll_.name), ": ", text)});
}

std::vector<std::string> Group::names_of(const std::function<bool(std::size_t)>& is_meant) const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < roll_.members.size(); ++i) {
    if (is_meant(i)) names.push_back(roll_.members[i].name);
  }
  return names;
}

std::vector<std::string> Group::names() const {
  return names_of([](std::size_t) { return true; });
}

const Enrolment* Group::find(const std::string& name) const {
  const auto found = std::ranges::find(roll_.members, name, &Enrolment::name);
  return found == roll_.members.end() ? nullptr : &*found;
}

std::optional<std::int32_t> Group::index_of(ContextId context) const {
  const auto found = std::ranges::find(roll_.members, context, &Enrolment::context);
  if (found == roll_.members.end()) return std::nullopt;
  return static_cast<std::int32_t>(found - roll_.members.begin());
}

void Group::tell_members(const Event& event) {
  for (const Enrolment& member : roll_.members) {
    if (member.standing == Standing::member) herald_.tell(member.context, event);
  }
}

void Group::note_change() {
  const auto is_invited = [](const Enrolment& each) { return each.standing == Standing::invited; };
  if (is_forming_ && std::ranges::none_of(roll_.members, is_invited)) end_forming(std::nullopt);
  settle_fences();
  const auto is_there = [](const Enrolment& each) { return each.is_awaited() || each.context != 0; };
  roll_.is_over = roll_.is_over || std::ranges::none_of(roll_.members, is_there);
  actions_.emplace_back(Send{lead_, ToLead{roll_}});
}

void Group::end_forming(const std::optional<Failure>& failure) {
  is_forming_ = false;
  has_formed_ = !failure;
  forming_failure_ = failure;
  if (has_formed_) {
    log(Severity::info, "formed");
    tell_members({EventKind::formed, roll_.name});
  }
  for (const Waiter& waiter : std::exchange(forming_, {})) await_forming(waiter.context, waiter.errand);
}

bool Group::accept(ContextId context) {
  const auto seat = std::ranges::find(roll_.members, herald_.name_of(context), &Enrolment::name);
  if (seat == roll_.members.end() || seat->context != 0 ||
      (seat->standing != Standing::invited && !is_configured_))
    return false;
  hand_over(static_cast<std::int32_t>(seat - roll_.members.begin()), context);
  return true;
}

void Group::hand_over(std::int32_t member, ContextId context) {
  Enrolment& seat = roll_.members[member];
  if (seat.standing != Standing::invited) {
    log(Severity::info, cat("the member ", quote(seat.name), " is back"));
    fences_[member] = passed_fences_;
  }
  seat = {seat.name, Standing::member, context};
  // A group that had given up on some forms when the last of those comes.
  if (!has_formed_ && std::ranges::count(roll_.members, Standing::absent, &Enrolment::standing) == 0)
    is_forming_ = true;
  note_change();
}

bool Group::decline(const std::string& name) {
  const auto seat = std::ranges::find(roll_.members, name, &Enrolment::name);
  if (seat == roll_.members.end() || seat->standing != Standing::invited) return false;
  seat->standing = Standing::declined;
  tell_members({EventKind::member_left, roll_.name, name, "it has declined"});
  note_change();
  return true;
}

void Group::await_forming(ContextId context, std::int64_t errand) {
  if (is_forming_) return forming_.push_back({context, errand});
  herald_.answer(context, {errand, roll_.name, forming_failure_, {}, names()});
}

std::vector<std::string> Group::laggards(std::int64_t fence) const {
  return names_of([&](std::size_t i) { return roll_.members[i].is_awaited() && fences_[i] < fence; });
}

void Group::fence(std::int32_t member, std::int64_t errand) {
  const ContextId context = roll_.members[member].context;
  if (std::ranges::count(fencing_, context, &Waiter::context) >= limits::errands)
    throw Error(Code::limit, "too many fences are waiting: the limit is ", limits::errands);
  fencing_.push_back({context, errand, ++fences_[member]});
  settle_fences();
}

void Group::settle_fences() {
  std::int64_t reached = INT64_MAX;    // By all that are still to come.
  std::int64_t reachable = INT64_MAX;  // By the lost.
  for (std::size_t i = 0; i < fences_.size(); ++i) {
    const Enrolment& member = roll_.members[i];
    if (member.is_awaited()) reached = std::min(reached, fences_[i]);
    if (member.standing >= Standing::lost) reachable = std::min(reachable, fences_[i]);
  }
  std::erase_if(fencing_, [&](const Waiter& waiter) {
    if (waiter.fence > reached && waiter.fence <= reachable) return false;
    Verdict verdict{waiter.errand, roll_.name};
    if (waiter.fence > reachable) {
      const auto lost = names_of([&](std::size_t i) {
        return roll_.members[i].standing >= Standing::lost && fences_[i] < waiter.fence;
      });
      verdict.failure = {Code::lost, cat("fence ", waiter.fence, " of the group ", quote(roll_.name),
                                         " can never be reached by ", some_of(lost), ", lost or never come")};
    }
    passed_fences_ = std::max(passed_fences_, waiter.fence);
    herald_.answer(waiter.context, std::move(verdict));
    return true;
  });
}

void Group::take(ContextId context, const Overdue& overdue) {
  const auto waiter = std::ranges::find_if(
      fencing_, [&](const Waiter& each) { return each.context == context && each.errand == overdue.errand; });
  if (waiter == fencing_.end()) return;
  const std::string text =
      cat("it has waited ", format_duration(overdue.waited), " at fence ", waiter->fence, " of the group ",
          quote(roll_.name), " for ", some_of(laggards(waiter->fence)));
  actions_.emplace_back(Log{Severity::warning, about(herald_.name_of(context)) + text});
  if (!overdue.expired) return;
  herald_.answer(context, {overdue.errand, roll_.name, Failure{Code::timeout, "timeout: " + text}});
  fencing_.erase(waiter);
}

void Group::leave(std::int32_t member) {
  Enrolment& own = roll_.members[member];
  const Failure failure{Code::out_of_order, cat("it has left the group ", quote(roll_.name))};
  for (std::vector<Waiter>* waiters : {&forming_, &fencing_}) {
    std::erase_if(*waiters, [&](const Waiter& waiter) {
      if (waiter.context == own.context) herald_.answer(own.context, {waiter.errand, roll_.name, failure});
      return waiter.context == own.context;
    });
  }
  own = {own.name, Standing::left};
  tell_members({EventKind::member_left, roll_.name, own.name, "it has left"});
  note_change();
}

void Group::lose(std::int32_t member, const std::string& reason) {
  Enrolment& own = roll_.members[member];
  own.standing = Standing::lost;
  log(Severity::warning, cat("the member ", quote(own.name), " is lost"));
  tell_members({EventKind::member_lost, roll_.name, own.name, reason});
  note_change();
}

void Group::release(std::int32_t member) {
  roll_.members[member].context = 0;
  note_change();
}

void Group::dissolve(const std::string& source, const Failure& cause) {
  log(cause.code == Code::timeout ? Severity::warning : Severity::info, cause.message);
  if (is_forming_) end_forming(cause);
  for (const Waiter& waiter : std::exchange(fencing_, {}))
    herald_.answer(waiter.context, {waiter.errand, roll_.name, cause});
  const Event event{EventKind::dissolved, roll_.name, source, cause.message};
  tell_members(event);
  for (Enrolment& member : roll_.members) {
    if (member.standing == Standing::invited) {
      for (const ContextId context : herald_.contexts(member.name)) herald_.tell(context, event);
    }
    member = {member.name, member.is_awaited() ? Standing::left : member.standing};
  }
  note_change();
}

void Group::give_up() {
  const auto silent = names_of([&](std::size_t i) { return roll_.members[i].standing == Standing::invited; });
  if (silent.empty()) return;
  const Failure failure{
      Code::timeout, cat("the group ", quote(roll_.name), " has not formed: ", some_of(silent), " did not ",
                         is_configured_ ? "connect" : "answer", " within ", format_duration(patience_))};
  if (!is_configured_) return dissolve("", failure);
  log(Severity::warning, failure.message + "; the others go on");
  end_forming(failure);
  for (Enrolment& member : roll_.members) {
    if (member.standing != Standing::invited) continue;
    member.standing = Standing::absent;
    tell_members({EventKind::member_lost, roll_.name, member.name, "it has not connected"});
  }
  note_change();
}

void Group::advance(Time time) {
  if (is_forming_ && time >= deadline_) give_up();
}

GroupFacts Group::facts() const {
  GroupFacts facts{roll_, lead_, has_formed_};
  if (!fencing_.empty())
    facts.fence_laggards = laggards(std::ranges::min(fencing_, {}, &Waiter::fence).fence);
  return facts;
}

}  // namespace sluice::daemon

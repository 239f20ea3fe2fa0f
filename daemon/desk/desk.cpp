#include "daemon/desk/desk.hpp"

#include <algorithm>

namespace sluice::daemon {

/// By client ranks for each back. Those that have only knocked count too, so that a crowd spreads out.
std::size_t Desk::least_loaded() const {
  std::map<int, std::int64_t> ranks;
  for (const auto& [id, guest] : guests_) ranks[guest.lead] += guest.ranks;
  const auto load_of = [&](const Service& service) {
    return static_cast<double>(ranks[service.lead()]) / static_cast<double>(service.backs.size());
  };
  return std::ranges::min_element(roster_.services, {}, load_of) - roster_.services.begin();
}

Desk::Seat Desk::seat(const Knock& knock) {
  if (stop_reason_) throw Error(Code::stopped, "the daemon is stopping: ", *stop_reason_);
  if (knock.ranks <= 0) return {};
  const Time time = clock_();
  std::erase_if(guests_,
                [&](const auto& entry) { return entry.second.expected_until.value_or(time) < time; });
  std::vector<std::string> names;
  for (const Service& service : roster_.services) names.push_back(service.name);
  const std::size_t service =
      knock.service.empty() ? least_loaded() : std::ranges::find(names, knock.service) - names.begin();
  if (service == names.size())
    throw Error(Code::invalid, "the daemon has no service ", quote(knock.service),
                suggest(knock.service, names));
  guests_[++last_context_] = {roster_.services[service].lead(), knock.ranks, "",
                              time + std::chrono::seconds(10)};
  return {last_context_, service};
}

ContextId Desk::find(const std::string& name_or_number) const {
  std::vector<std::string> names;
  std::vector<std::string> numbers;
  ContextId found = 0;
  for (const auto& [id, guest] : guests_) {
    if (guest.expected_until) continue;
    names.push_back(guest.name);
    if (guest.name != name_or_number && cat(id) != name_or_number && cat('#', id) != name_or_number) continue;
    numbers.push_back(cat("'#", id, "'"));
    found = id;
  }
  if (numbers.size() == 1) return found;
  if (found != 0) {
    throw Error(Code::invalid, quote(name_or_number), " could be any of the contexts ", join(numbers, ", "),
                "; give one of these numbers");
  }
  throw Error(Code::unknown_id, "there is no context ", quote(name_or_number),
              names.empty() ? ", nor any other" : suggest(name_or_number, names));
}

void Desk::obey(Caller caller, const Command& command) {
  const ContextId context = find(command.context);
  actions_.emplace_back(Send{guests_.at(context).lead, ToLead{Order{context, command.verb, caller}}});
}

void Desk::stop(const StopRequest& request) {
  if (stop_reason_) return;
  stop_reason_ = request.reason;
  census_.note_stop();
  exchange_.stop();
  actions_.emplace_back(Log{Severity::info, "stopping: " + request.reason});
  for (const Service& service : roster_.services)
    actions_.emplace_back(Send{service.lead(), ToLead{request}});
}

void Desk::advance() {
  exchange_.advance();
  census_.advance();
}

void Desk::receive(ToDesk message) {
  const auto on_closed = [&](Closed&) {
    if (++closed_services_ < roster_.services.size()) return;
    for (int rank = 0; rank < roster_.size(); ++rank) actions_.emplace_back(Send{rank, Exit{}});
  };
  std::visit(
      Overloaded{[&](Admitted& each) { guests_[each.context] = {each.lead, each.ranks, each.name}; },
                 [&](Departed& each) {
                   guests_.erase(each.context);
                   exchange_.depart(each.context);
                 },
                 [&](Petition& each) { exchange_.receive(each, guests_.at(each.context).name); },
                 [&](CarriedOut& each) { actions_.emplace_back(Respond{each.caller, Obeyed{}}); }, on_closed,
                 [&](Track& track) { actions_.emplace_back(std::move(track)); },
                 [&](StopRequest& request) { stop(request); }, [&](Asker& asker) { census_.ask(asker); },
                 [&](RankFacts& facts) { census_.receive(std::move(facts)); }},
      message);
}

}  // namespace sluice::daemon

#include "daemon/control/door.hpp"

#include <utility>

namespace sluice::daemon {

Door::Door(Engine& engine, bool is_lead, const mpi::Communicator* lobby)
    : engine_(engine), is_lead_(is_lead) {
  if (lobby != nullptr) lobby_.emplace(*lobby, mpi::Tag::answer, mpi::Tag::question);
}

void Door::set_welcome(Welcome welcome, std::vector<Venue> venues) {
  welcome_ = std::move(welcome);
  venues_ = std::move(venues);
}

void Door::answer(Caller caller, const Answer& answer) {
  // The deputy may have answered before the census.
  if (std::holds_alternative<Status>(answer) && !inquirers_.extract(caller)) return;
  if (caller > 0) return endpoint_.value().answer(caller, answer);
  lobby_.value().send(static_cast<int>(-caller), encode_answer(answer));
  lobby_->flush();
}

void Door::take_at_desk(Caller caller, const Question& question) {
  if (venues_.empty()) throw Error(Code::connect, "this is not the address in the daemon's contact file");
  Desk& desk = engine_.desk();
  if (const auto* knock = std::get_if<Knock>(&question)) {
    const auto [context, service] = desk.seat(*knock);
    welcome_.context = context;
    welcome_.venue = venues_[service];
    answer(caller, welcome_);
  } else if (const auto* command = std::get_if<Command>(&question)) {
    desk.obey(caller, *command);
  } else if (std::holds_alternative<Query>(question)) {
    inquirers_.insert(caller);
    desk.census().ask(caller);
  } else {
    stoppers_.push_back(caller);
    engine_.tell_desk(StopRequest{"'sluice stop' was run"});
  }
}

void Door::take(Caller caller, const Question& question) {
  if (const auto* attach = std::get_if<Attach>(&question)) {
    const Member member{attach->context, attach->rank};
    if (caller > 0 && !members_.emplace(caller, member).second) return;
    if (caller > 0) lifelines_[member] = caller;
    arriving_[member].attach = *attach;
  } else if (const auto* tap = std::get_if<Tap>(&question); tap != nullptr && caller > 0) {
    const Member member{tap->context, tap->rank};
    if (members_.emplace(caller, member).second)
      arriving_[member].taps.at(tap->is_for_payload ? 1 : 0) = caller;
  } else if (const auto* enter = std::get_if<Enter>(&question); enter != nullptr && is_lead_) {
    entering_.emplace_back(caller, *enter);
  } else if (tap == nullptr && enter == nullptr) {
    take_at_desk(caller, question);
  } else {
    throw Error(Code::invalid, "the request to connect makes no sense");
  }
}

void Door::hang_up(Caller caller) {
  std::erase_if(entering_, [&](const auto& entry) { return entry.first == caller; });
  if (const auto entry = members_.extract(caller)) {
    arriving_.erase(entry.mapped());
    if (lifelines_.contains(entry.mapped())) engine_.lose(entry.mapped().first, entry.mapped().second);
    lifelines_.erase(entry.mapped());
  }
  if (const auto entry = admitted_.extract(caller))
    engine_.tell_lead(Trouble{entry.mapped(), {Code::lost, cat("rank 0 ", Engine::death)}});
}

void Door::admit(Caller caller, const Enter& enter) {
  const auto refusal = attempt([&] {
    answer(caller, Admission{engine_.lead().admit(enter)});
    if (caller > 0) admitted_[caller] = enter.context;
  });
  if (refusal) answer(caller, Failure{refusal->code, "the daemon refused the context: " + refusal->message});
}

bool Door::poll() {
  std::vector<Endpoint::Event> events = std::exchange(deferred_, {});
  if (endpoint_) std::ranges::move(endpoint_->poll(), std::back_inserter(events));
  bool has_worked = !events.empty();
  const auto serve = [&](Caller caller, const auto& question_of) {
    if (const auto failure = attempt([&] { take(caller, question_of()); })) answer(caller, *failure);
  };
  for (const Endpoint::Event& event : events)
    event.question ? serve(event.caller, [&] { return *event.question; }) : hang_up(event.caller);
  if (lobby_) {
    lobby_->flush();
    while (const auto letter = lobby_->receive()) {
      has_worked = true;
      serve(-letter->sender, [&] { return decode_question("", letter->bytes); });
    }
  }
  if (entering_.empty()) return has_worked;
  const auto [caller, enter] = std::move(entering_.front());
  entering_.pop_front();
  if (caller <= 0 || endpoint_.value().is_connected(caller)) admit(caller, enter);
  return true;
}

void Door::answer_queries() {
  for (Endpoint::Event& event : endpoint_ ? endpoint_->poll() : std::vector<Endpoint::Event>{}) {
    if (event.question && std::holds_alternative<Query>(*event.question)) {
      inquirers_.insert(event.caller);
    } else {
      deferred_.push_back(std::move(event));
    }
  }
  // To answer in the lobby would take MPI.
  const std::vector<Caller> at_endpoint(inquirers_.upper_bound(0), inquirers_.end());
  if (at_endpoint.empty()) return;
  Census& census = engine_.desk().census();
  census.receive(engine_.facts());
  const Status status{census.status()};
  for (const Caller caller : at_endpoint) answer(caller, status);
}

void Door::confirm_stop() {
  for (const Caller caller : std::exchange(stoppers_, {})) answer(caller, Obeyed{});
}

std::vector<Door::Arrival> Door::take_arrivals(ContextId context) {
  std::vector<Arrival> arrivals;
  const auto hand_over = [&](std::optional<Caller> tap) {
    if (tap) members_.erase(*tap);
    return tap ? endpoint_.value().hand_over(*tap) : std::nullopt;
  };
  for (auto next = arriving_.lower_bound({context, 0});
       next != arriving_.end() && next->first.first == context;) {
    const auto& [attach, taps] = next->second;
    if (!attach || (attach->transport == Transport::tcp && !(taps[0] && taps[1]))) {
      ++next;
      continue;
    }
    arrivals.push_back({*attach, hand_over(taps[0]), hand_over(taps[1])});
    next = arriving_.erase(next);
  }
  return arrivals;
}

bool Door::is_alive(ContextId context, int rank) const {
  const auto found = lifelines_.find({context, rank});
  // In one launch there are none. Once one has ended, the engine asks about that rank no more.
  return found == lifelines_.end() || endpoint_.value().is_connected(found->second);
}

}  // namespace sluice::daemon

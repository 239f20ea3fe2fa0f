#include "daemon/control/door.hpp"

#include <utility>

namespace sluice::daemon {

void Door::answer(Caller caller, const Answer& answer) {
  if (endpoint_) endpoint_->answer(caller, answer);
  if (!lobby_) return;
  lobby_->send(static_cast<int>(caller), encode_answer(answer));
  lobby_->flush();
}

void Door::take(Engine& engine, Caller caller, const Question& question) {
  if (const auto* lifeline = std::get_if<Lifeline>(&question)) {
    if (lifelines_.emplace(caller, *lifeline).second)
      lifeline_callers_[{lifeline->context, lifeline->rank}] = caller;
  } else if (!welcome_) {
    throw Error(Code::connect, "this is not the address in the daemon's contact file");
  } else if (const auto* enter = std::get_if<Enter>(&question)) {
    if (enter->context < 1 || enter->context > welcome_->context)
      throw Error(Code::invalid, "knock before entering");
    entering_.emplace_back(caller, *enter);
  } else if (std::holds_alternative<Stop>(question)) {
    stoppers_.push_back(caller);
    engine.tell_lead(StopRequest{"'sluice stop' was run"});
  } else {
    engine.lead().require_open();
    ++welcome_->context;
    answer(caller, *welcome_);
  }
}

void Door::hang_up(Engine& engine, Caller caller) {
  std::erase_if(entering_, [&](const auto& entry) { return entry.first == caller; });
  if (const auto entry = lifelines_.extract(caller)) {
    lifeline_callers_.erase({entry.mapped().context, entry.mapped().rank});
    engine.lose(entry.mapped().context, entry.mapped().rank);
  }
  if (const auto entry = admitted_.extract(caller)) {
    engine.tell_lead(
        Trouble{entry.mapped(), {Code::lost, "rank 0 has died, or exited without sluice_disconnect"}});
  }
}

void Door::admit(Engine& engine, Caller caller, const Enter& enter) {
  const auto refusal = attempt([&] {
    answer(caller, Admission{engine.lead().admit(enter)});
    if (endpoint_) admitted_[caller] = enter.context;
  });
  if (refusal) answer(caller, Failure{refusal->code, "the daemon refused the context: " + refusal->message});
}

bool Door::poll(Engine& engine) {
  bool has_worked = false;
  const auto serve = [&](Caller caller, const auto& question_of) {
    has_worked = true;
    if (const auto failure = attempt([&] { take(engine, caller, question_of()); })) answer(caller, *failure);
  };
  for (const Endpoint::Event& event : endpoint_ ? endpoint_->poll() : std::vector<Endpoint::Event>{}) {
    if (event.question) {
      serve(event.caller, [&] { return *event.question; });
    } else {
      hang_up(engine, event.caller);
    }
  }
  if (lobby_) {
    lobby_->flush();
    while (const auto letter = lobby_->receive()) {
      serve(letter->sender, [&] { return decode_question("", letter->bytes); });
    }
  }
  if (entering_.empty()) return has_worked;
  const auto [caller, enter] = std::move(entering_.front());
  entering_.pop_front();
  if (!endpoint_ || endpoint_->is_connected(caller)) admit(engine, caller, enter);
  return true;
}

bool Door::is_alive(ContextId context, int rank) const {
  if (!endpoint_) return true;
  const auto found = lifeline_callers_.find({context, rank});
  // A lifeline that is not known has yet to be read: once one ends, the engine asks about that rank no more.
  return found == lifeline_callers_.end() || endpoint_->is_connected(found->second);
}

void Door::confirm_stop() {
  for (const Caller caller : std::exchange(stoppers_, {})) answer(caller, Stopped{});
}

}  // namespace sluice::daemon

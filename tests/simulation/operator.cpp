#include "tests/simulation/operator.hpp"

#include <utility>

#include "tests/simulation/client_rank.hpp"

namespace sluice::internal::simulation {

using namespace std::chrono_literals;

Operator::Operator(Shared& shared, DaemonRank& first_rank, bool has_spare_ranks)
    : shared_(shared),
      random_(shared.network.random),
      first_rank_(first_rank),
      commands_contexts_(random_.one_in(4)),
      changes_left_(has_spare_ranks || random_.one_in(6) ? random_.between(1, 12) : 0) {}

void Operator::change_daemon(bool are_models_waiting) {
  if (changes_left_ == 0 || !random_.one_in(are_models_waiting ? 4 : 60)) return;
  const auto action = static_cast<ServiceAction>(random_.between(0, 2));
  const ServiceCommand command{
      action, action == ServiceAction::add ? cat("new", changes_left_) : first_rank_.any_service(),
      static_cast<std::int32_t>(random_.between(1, 4)), random_.one_in(2)};
  if (random_.one_in(4)) coordinator().reload({.groups = shared_.groups}, {});
  if (attempt([&] { coordinator().execute(++last_caller_, command); })) return;
  shared_.callers.insert(last_caller_);
  if (action == ServiceAction::remove) removed_.insert(command.name);
  if (random_.one_in(10)) coordinator().forget(last_caller_);
  --changes_left_;
}

void Operator::send(OperatorAction action, const std::string& context) {
  if (!attempt([&] { coordinator().execute(++last_caller_, {action, context}); }))
    shared_.callers.insert(last_caller_);
}

void Operator::command_contexts(std::span<const std::unique_ptr<Program>> admitted) {
  if (!commands_contexts_) return;
  if (paused_ && shared_.network.time >= resumes_at_)
    send(OperatorAction::resume, std::exchange(paused_, std::nullopt).value());
  if (admitted.empty() || !random_.one_in(40)) return;
  const Program& model = *admitted[random_.between(0, std::ssize(admitted) - 1)];
  if (random_.one_in(20)) {
    send(OperatorAction::end, model.name());
    ended_.insert(model.name());
  } else if (!paused_ && pauses_left_ > 0 && model.failure_plan() == Program::FailurePlan::none &&
             random_.one_in(3)) {
    send(OperatorAction::pause, model.name());
    --pauses_left_;
    paused_ = model.name();
    resumes_at_ = shared_.network.time + (random_.one_in(4) ? Duration(2 * timeout) : Duration(5ms));
  } else if (random_.one_in(4)) {
    shared_.callers.insert(++last_caller_);
    coordinator().status_collector().request_status(last_caller_);
  }
}

}  // namespace sluice::internal::simulation

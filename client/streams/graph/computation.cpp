#include "client/streams/graph/computation.hpp"

#include <algorithm>
#include <utility>

namespace sluice::internal::client {

Computation::Computation(Setup setup, Reach reach)
    : Node(setup.array),
      setup_(std::move(setup)),
      reach_(setup_.is_in_lockstep ? Reach::own_cells : reach),
      is_fixed_(std::ranges::all_of(setup_.operands, &Operand::is_fixed)),
      all_cells_(array().count) {
  for (const Operand& operand : setup_.operands) inputs_.push_back({SampleCopy(operand.node->array().count)});
}

void Computation::connect_inputs(Node& /*first*/) {
  for (std::size_t i = 0; i < inputs_.size(); ++i) setup_.operands[i].node->connect(*this, i);
}

bool Computation::wants(std::size_t input) const {
  if (setup_.operands[input].is_fixed) return true;
  if (wants_.revision != setup_.graph.revision()) wants_ = {setup_.graph.revision(), Node::wants(input)};
  return wants_.value;
}

bool Computation::may_want(std::size_t input) const {
  if (may_want_.revision != setup_.graph.revision())
    may_want_ = {setup_.graph.revision(), Node::may_want(input)};
  return may_want_.value;
}

void Computation::take(std::size_t input, const Sample& sample) {
  const Operand& operand = setup_.operands[input];
  Input& own = inputs_[input];
  own.sample = sample;
  if (sample.window != nullptr) window_ = *sample.window;
  const bool runs_now = reach_ == Reach::own_cells && std::ranges::all_of(inputs_, [](const Input& each) {
                          return each.sample.has_value();
                        });
  // The result of a window stays where it is until all consumers have heard of that window's end.
  if (operand.is_fixed || operand.view || (!runs_now && sample.window == nullptr)) {
    own.copy.keep(sample);
    own.sample = own.copy.sample();
    if (operand.view) own.sample.value().cells = operand.view.get();
  }
  if (runs_now) run_alone();
}

std::size_t Computation::first_varying() const {
  return std::ranges::find(setup_.operands, false, &Operand::is_fixed) - setup_.operands.begin();
}

bool Computation::has_varying_inputs() const {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!inputs_[i].sample && (is_fixed_ || !setup_.operands[i].is_fixed)) return false;
  }
  return true;
}

std::optional<Failure> Computation::input_failure() const {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const std::optional<Sample>& sample = inputs_[i].sample;
    if (sample && sample->failure != nullptr) return *sample->failure;
    if (!sample && has_varying_inputs()) {
      return Failure{Code::out_of_order,
                     cat(setup_.place, ": it needs the fixed field ", quote(setup_.operands[i].name),
                         ", which has not been put; put it before the first step ends")};
    }
  }
  return std::nullopt;
}

void Computation::send_result(const std::optional<Failure>& failure, Sample sample) {
  has_run_ = true;
  if (failure) sample = {.failure = &(failure_ = *failure)};
  sample.window = window_ ? &*window_ : nullptr;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!setup_.operands[i].is_fixed) inputs_[i].sample.reset();
  }
  send(sample);
}

void Computation::run_alone() {
  Sample sample;
  std::optional<Failure> failure = input_failure();
  if (!failure) {
    failure = attempt([&] { sample = compute(); });
    if (failure) failure->message = cat(setup_.place, ": ", failure->message);
  }
  send_result(failure, sample);
}

void Computation::run_with_all_ranks() {
  constexpr std::int64_t absent = 0;
  constexpr std::int64_t present = 1;
  constexpr std::int64_t failed = 2;
  const std::optional<Failure> own = input_failure();
  const std::int64_t state = has_varying_inputs() ? present : absent;
  const std::vector<std::int64_t> states = peers().gather_all(own ? failed : state);
  if (const auto first = std::ranges::find(states, failed); first != states.end())
    return send_result(peers().failure_of(static_cast<int>(first - states.begin()), own));
  if (std::ranges::count(states, present) < (is_fixed_ ? peers().size() : 1)) return;
  // What is fixed can wait for a later step.
  if (const auto failure = obstacle()) return is_fixed_ ? void() : send_result(failure);
  for (Input& each : inputs_) each.sample = each.sample.value_or(Sample{});
  send_result(std::nullopt, compute());
  for (Input& each : inputs_) {
    if (each.sample && !each.copy.sample()) each.sample.reset();
  }
}

void Computation::finish_time(bool is_initial) {
  if (is_fixed_ ? has_run_ : !wants(first_varying())) return;
  if (reach_ == Reach::all_ranks) {
    run_with_all_ranks();
  } else if (!is_fixed_ && has_varying_inputs()) {
    run_alone();
  }
  std::vector<std::string> names;
  bool have_all_come = true;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (setup_.operands[i].is_fixed) continue;
    inputs_[i].has_come =
        (std::exchange(inputs_[i].sample, std::nullopt) && !is_initial) || inputs_[i].has_come;
    have_all_come = have_all_come && inputs_[i].has_come;
    if (!has_run_) names.push_back(setup_.operands[i].name);
  }
  if (names.size() > 1 && have_all_come && setup_.windows == nullptr && !setup_.is_in_lockstep) {
    send_result(
        Failure{Code::mismatch, cat(setup_.place, ": the model puts ", some_of(names),
                                    " in different steps. Take a mean of each with 'every', and use those")});
  }
}

void Computation::end_puts(Step step) {
  if (setup_.windows == nullptr) finish_time(step.length() == 0);
}

void Computation::end_window(const Window& window) {
  window_ = window;
  finish_time(false);
}

}  // namespace sluice::internal::client

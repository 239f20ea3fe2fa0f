#pragma once

#include "client/context/context.hpp"

namespace sluice::internal::simulation {
/// What the ranks of one simulated context do, and what must be true afterwards.
class Program {
 public:
  /// The fault that strikes one rank at one of its calls.
  enum class FailurePlan : std::uint8_t { none, dies, aborts, stalls };
  /// What a program can do to its simulated rank.
  struct Hooks {
    std::function<void(Duration)> compute;
    std::function<void()> die;
  };

  Program(std::string name, int ranks) : name_(std::move(name)), ranks_(ranks) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] int ranks() const { return ranks_; }
  [[nodiscard]] FailurePlan failure_plan() const { return failure_plan_; }

  /// Adds what the daemon's YAML says about this context.
  virtual void configure(client::ContextSetup& /*setup*/) const {}
  /// Runs everything that one rank does after connecting.
  virtual void run(client::Context& context, int rank, const Hooks& hooks) = 0;
  /// Checks the results after the daemon has ended. `was_stopped` allows the context to have failed through
  /// no fault of its own.
  virtual void verify(bool was_stopped) = 0;

 protected:
  /// Injects the planned fault, if it is for this rank and this call. Call it before each of a rank's calls.
  void inject_failure(client::Context& context, int rank, std::size_t call, const Hooks& hooks) const {
    const FailurePlan failure_plan =
        rank == failing_rank_ && call == failing_call_ ? failure_plan_ : FailurePlan::none;
    if (failure_plan == FailurePlan::dies) hooks.die();
    if (failure_plan == FailurePlan::aborts) context.abort("fate");
    if (failure_plan == FailurePlan::stalls) hooks.compute(std::chrono::seconds(90));
  }

  // NOLINTBEGIN(readability-identifier-naming)
  std::string name_;
  int ranks_;
  FailurePlan failure_plan_ = FailurePlan::none;
  int failing_rank_ = 0;
  std::size_t failing_call_ = 0;
  // NOLINTEND(readability-identifier-naming)
};

}  // namespace sluice::internal::simulation

#pragma once

#include "tests/simulation/daemon_rank.hpp"
#include "tests/simulation/program.hpp"

namespace sluice::internal::simulation {

/// The simulated operator, who sends random commands to the coordinator.
class Operator {
 public:
  Operator(Shared& shared, DaemonRank& first_rank, bool has_spare_ranks);

  /// Whether it pauses and ends contexts in this simulation.
  [[nodiscard]] bool commands_contexts() const { return commands_contexts_; }
  [[nodiscard]] bool has_tried_to_end(const std::string& context) const { return ended_.contains(context); }
  [[nodiscard]] bool has_tried_to_remove(const std::string& service) const {
    return removed_.contains(service);
  }

  /// Now and then adds, resizes or removes a service, or reloads the settings, whether or not that can
  /// succeed. It does so more often while models have yet to connect.
  void change_daemon(bool are_models_waiting);
  /// Now and then asks for the status, or pauses, resumes or ends a context. A pause may outlast every
  /// timeout.
  void command_contexts(std::span<const std::unique_ptr<Program>> admitted);

 private:
  daemon::Coordinator& coordinator() { return first_rank_.wake().coordinator(); }
  void send(OperatorAction action, const std::string& context);

  Shared& shared_;
  Random& random_;
  DaemonRank& first_rank_;
  bool commands_contexts_;
  std::int64_t changes_left_;
  daemon::Caller last_caller_ = 0;
  std::optional<std::string> paused_;
  Time resumes_at_;
  int pauses_left_ = 3;
  std::set<std::string> ended_;
  std::set<std::string> removed_;
};

}  // namespace sluice::internal::simulation

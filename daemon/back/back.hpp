#pragma once

#include "daemon/actions.hpp"
#include "daemon/back/assembler.hpp"
#include "daemon/back/output.hpp"

namespace sluice::daemon {

/// A rank that writes files. It does the jobs strictly in the order of their numbers.
class Back {
 public:
  Back(const Roster& roster, int self, Storage& storage, Mapper& mapper, bool tracing, Clock clock,
       Actions& actions);

  void receive(ToBack message);
  /// Whether the next job has arrived, with all its pieces.
  [[nodiscard]] bool has_work() const;
  /// Does that job, which may block in the crew's collective calls.
  void work();

 private:
  struct Waiting {
    std::optional<Job> job;
    std::vector<Pieces> fronts;
  };
  struct Served {
    Assembler assembler;
    std::map<Id, Output> outputs{};
  };

  std::optional<Failure> perform(const Job& job, std::vector<Pieces> fronts);
  std::optional<Failure> end(ContextId id, Served& context);

  const Roster& roster_;
  int self_;
  Seat seat_;
  Storage& storage_;
  Mapper& mapper_;
  bool tracing_;
  Clock clock_;
  Actions& actions_;
  std::map<JobNumber, Waiting> waiting_;
  JobNumber next_job_ = 0;
  std::map<ContextId, Served> contexts_;
  Bytes buffer_;
};

}  // namespace sluice::daemon

#pragma once

#include "daemon/back/group/group_work.hpp"
#include "daemon/back/read/inputs.hpp"
#include "daemon/back/read/read_scatter.hpp"
#include "daemon/back/write/assembler.hpp"
#include "daemon/core/messages/actions.hpp"
#include "daemon/core/messages/policy.hpp"

namespace sluice::internal::daemon {

/// The logic of a rank that writes and reads files. It does its jobs strictly in the order in which the lead
/// sent them.
class Back {
 public:
  Back(const Topology& topology, int self, Storage& storage, Mapper& mapper, const Policy& policy,
       Clock clock, Actions& actions);

  void receive(ToBack message);
  /// Whether the next job has arrived, with all its pieces.
  [[nodiscard]] bool has_work() const;
  [[nodiscard]] bool is_idle() const { return jobs_.empty() && pieces_.empty(); }
  /// Does the next job, which may block in the crew's collective calls. `has_work` must be true.
  void work();
  [[nodiscard]] std::int64_t jobs_done() const { return jobs_done_; }
  /// Closes the files of all contexts, with their complete frames. It is collective over the crew.
  std::optional<Failure> end_all();

 private:
  struct ParticipantsState {
    LayoutTables layout_tables;
    std::map<Id, Output> outputs{};
  };

  void perform(const Job& job, const Call& call, std::vector<Pieces> fronts, JobDone& done);
  void perform(const Job& job, const ReadSlab& read_slab, const std::vector<Pieces>& fronts, JobDone& done);
  void perform(const Job& job, FinalizeFile finalize, const std::vector<Pieces>& fronts, JobDone& done);
  /// These two find a collection's output and tables, whether it writes its own file or a group's.
  Output& output_of(const Job& job, Id collection);
  const LayoutTables& layouts_of(const Job& job, Id collection);
  void write(const Job& job, const Round& round, const std::vector<Pieces>& fronts);
  void find(const Job& job, const Read& read, JobDone& done);
  std::optional<Failure> end(ContextId context);
  ParticipantsState& state_of(Participants participants);
  Inputs::OwnFiles files_of(ContextId context);

  const Topology& topology_;
  int self_;
  CrewPosition crew_position_;
  ReadScatter::ReaderPosition reader_;
  Storage& storage_;
  Mapper& mapper_;
  bool tracing_;
  Clock clock_;
  Actions& actions_;
  std::deque<Job> jobs_;
  std::int64_t jobs_done_ = 0;
  std::map<JobNumber, std::vector<Pieces>> pieces_;
  std::map<Participants, ParticipantsState> states_;
  GroupWork groups_;
  Inputs inputs_;
  Assembler::Scratch scratch_;
};

}  // namespace sluice::internal::daemon

#pragma once

#include <set>

#include "daemon/core/alignment/aligner.hpp"
#include "daemon/core/alignment/log_aggregator.hpp"
#include "daemon/core/messages/actions.hpp"
#include "daemon/core/messages/policy.hpp"
#include "daemon/lead/context_stats.hpp"
#include "daemon/lead/remote_work_queue.hpp"

namespace sluice::internal::daemon {

/// One context at its lead. It aligns the fronts' offers into work, hands that out when a crew has room, and
/// tells the fronts what came of it. If the context fails, it sees it to its end.
class LeadSession {
 public:
  /// What a service's accounts share.
  struct ServiceState {
    int self = 0;
    Policy policy;
    Clock clock;
    Actions& actions;
    Budget budget;
    Crews crews;
  };

  /// `fronts` are those with clients.
  LeadSession(ServiceState& shared, const AdmitRequest& admit_request, std::vector<int> fronts,
              const FlowLimits& flow_limits);

  void receive(StepReady ready);
  void receive(const ContextFailed& context_failed) { fail(context_failed.failure); }
  void receive(StallReport stall);
  void receive(const FrontDrained& drained);
  void receive(SlabRequest slab_request) {
    reads_.push(std::move(slab_request), 2 * flow_limits_.round_bytes);
  }
  void receive(LogRecord log_record);
  void receive(const ContextCommand& order);
  void receive(const ForwardedNote& forwarded_note);
  void receive(const Broadcast& broadcast);
  void receive(const GroupPlacement& placement) { remote_work_.receive(placement); }
  void receive(const AwaitingDefinitions& awaiting);
  void receive(const GroupJobDone& job_done);
  /// The whole daemon is stopping.
  void warn_of_stop(const std::string& reason);
  void stop(const std::string& reason);
  void resume() { is_paused_ = false; }

  /// Turns what has been offered into work, and logs the remarks that are due.
  void advance();
  /// The next work for this crew, or for all_crews.
  std::optional<Work> take(CrewId crew);
  /// Tells whether that was the context's last job.
  bool conclude(Crews::Running job);

  [[nodiscard]] ContextStatus status_report() const;

 private:
  using Owned = std::pair<std::int32_t, Id>;  ///< A party, and one of its ids.
  struct ReadingLayout {
    std::optional<Failure> refusal;
    std::int32_t spread = 1;
  };

  void set_paused(bool pauses);
  void align();
  void take_step(const Aligner::Step& step);
  void prepare(Work& work, const Aligner::Step& step, const Request& request);
  void schedule(Work work, const Schema* schema = nullptr);
  std::optional<Work> take_read_slab(CrewId crew);
  void note_done(const Work& work, const JobDone& done);
  void report(const Work& work, std::optional<Failure> failure);
  void conclude_search(Crews::Running& job);
  void end();
  void fail(const Failure& failure);
  void log(Severity severity, const std::string& text);
  void log_log_messages(Time time);
  Failure logged(Failure failure);
  void send(int front, ToFront message);

  ServiceState& shared_;
  ContextId id_;
  std::string name_;
  std::vector<int> fronts_;  ///< In the aligner's order.
  FlowLimits flow_limits_;

  Aligner aligner_;
  bool has_changes_ = false;
  bool can_align_ = true;
  std::map<Owned, Failure> failed_frames_;  ///< The cause waits here for the commit.
  std::map<Owned, ReadingLayout> reading_layouts_;
  JobQueue job_queue_;
  RemoteWorkQueue remote_work_;
  ReadQueue reads_;
  std::map<CrewId, bool> is_turn_of_reads_;
  std::int64_t running_ = 0;
  std::int64_t awaited_ = 0;  ///< Work, running or not, whose outcome a front awaits.

  std::set<int> drained_;
  std::optional<Failure> failure_;
  bool is_open_ = false;
  Notation notation_ = Notation::c;
  bool is_paused_ = false;
  bool is_ending_ = false;  ///< Its last job is on the agenda.
  std::vector<Caller> end_callers_;
  Duration warned_{};  ///< The longest stall that has been looked into since its last job.
  Time renewed_;       ///< When all its ranks were last told something that renews their deadlines.
  LogAggregator log_aggregator_;

  ContextStats context_stats_;
};

}  // namespace sluice::internal::daemon

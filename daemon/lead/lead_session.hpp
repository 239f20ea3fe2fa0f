#pragma once

#include <set>

#include "daemon/lead/call_preparer.hpp"
#include "daemon/lead/context_stats.hpp"
#include "daemon/lead/input_search.hpp"
#include "daemon/lead/scheduler.hpp"
#include "daemon/lead/slab_queue.hpp"
#include "daemon/lead/stall_diagnoser.hpp"

namespace sluice::internal::daemon {

/// Serves one context at its lead. It aligns the fronts' requests into work, gives the work to the scheduler,
/// and tells the fronts the outcomes. If the context fails, everything that was committed is still written
/// before the files are closed.
class LeadSession final : public WorkSource {
 public:
  /// `fronts` lists the fronts that have clients of this context.
  LeadSession(ServiceState& shared, const AdmitRequest& request, std::vector<int> fronts,
              const FlowLimits& limits);

  void receive(StepReady ready);
  void receive(const ContextFailed& failed) { fail(failed.failure); }
  void receive(const StallReport& stall);
  void receive(const FrontDrained& drained);
  void receive(SlabRequest request) { slabs_.push(std::move(request)); }
  void receive(LogRecord record) { log_.add(std::move(record), shared_.clock()); }
  void receive(const ContextCommand& command);
  void receive(const ForwardedControl& message);
  void receive(const Broadcast& broadcast);
  void receive(const GroupPlacement& placement) { remote_work_.receive(placement); }
  void receive(const AwaitingDefinitions& awaiting);
  void receive(const GroupJobDone& done) { finish_remote(remote_work_.receive(done)); }

  /// Sends the context's ranks the event that the whole daemon is stopping.
  void warn_of_stop(const std::string& reason);
  /// Fails the context, unless it is ending already.
  void stop(const std::string& reason);
  /// Records that all ranks of an attached context have come to disconnect, so its files can be closed even
  /// if it has failed.
  void note_all_ranks_present() { hold_ = Hold::none; }

  /// Turns the requests that have arrived into work.
  void advance();
  std::optional<Work> take(ContextId context, CrewId crew) override;
  /// Handles a finished job. Returns true if it was the context's last.
  bool finish_job(Crews::Running job);
  [[nodiscard]] ContextStatus status() const;

 private:
  /// The life cycle. A context may fail in any stage, and then goes on to `ending` once its fronts have
  /// drained.
  enum class Stage : std::uint8_t { opening, open, ending };
  /// The reason why no new job may start.
  enum class Hold : std::uint8_t {
    none,
    paused,          ///< An operator has paused the context.
    awaiting_ranks,  ///< An attached context has failed. Its ranks are its backs, and may be computing.
  };

  [[nodiscard]] bool is_healthy() const { return !failure_ && stage_ != Stage::ending; }
  void set_paused(bool pauses);
  void fail(const Failure& failure);
  void align();
  void take_step(const Aligner::Step& step);
  void schedule(Work work, const Schema* schema = nullptr);
  std::optional<Work> take_read_slab(CrewId crew);
  void note_done(const Work& work, const JobDone& done);
  void finish_remote(const RemoteWorkQueue::CompletedWork& completed);
  void answer(const Work& work, std::optional<Failure> failure);
  void end();

  ServiceState& shared_;
  ContextId id_;
  std::vector<int> fronts_;  ///< The fronts, in the aligner's order.
  std::int64_t round_bytes_;

  Stage stage_ = Stage::opening;
  Hold hold_ = Hold::none;
  std::optional<Failure> failure_;
  std::set<int> drained_fronts_;
  std::vector<Caller> end_callers_;  ///< The operators who wait for `sluice end` to take effect.

  ContextLog log_;
  ContextStats stats_;
  Aligner aligner_;
  bool has_new_requests_ = false;
  bool can_align_ = true;  ///< It is false once the fronts have disagreed.
  CallPreparer preparer_;
  JobQueue jobs_;
  RemoteWorkQueue remote_work_;
  InputSearch inputs_;
  SlabQueue slabs_;
  StallDiagnoser stalls_;

  std::map<CrewId, bool> prefers_slabs_;  ///< Slabs of reads and other work alternate at each crew.
  std::int64_t running_jobs_ = 0;
  /// The amount of work, running or not, whose outcome a front waits for.
  std::int64_t awaited_work_ = 0;
};

}  // namespace sluice::internal::daemon

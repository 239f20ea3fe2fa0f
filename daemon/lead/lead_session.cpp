#include "daemon/lead/lead_session.hpp"

#include <algorithm>
#include <numeric>

namespace sluice::internal::daemon {

LeadSession::LeadSession(ServiceState& shared, const AdmitRequest& request, std::vector<int> fronts,
                         const FlowLimits& limits)
    : shared_(shared),
      id_(request.context),
      fronts_(std::move(fronts)),
      round_bytes_(limits.round_bytes),
      log_(request.name, std::reduce(request.clients.begin(), request.clients.end()), shared.actions),
      stats_({.has_several_crews = shared.crews.ids().size() > 1,
              .is_attached = shared.policy.is_attached,
              .buffer_bytes = request.buffer_bytes}),
      aligner_(fronts_.size()),
      preparer_(shared.budget, limits.most_spread),
      jobs_(shared.crews, limits.round_bytes),
      remote_work_(id_, shared.self, jobs_, shared.budget, shared.actions),
      inputs_(shared, log_),
      slabs_(2 * limits.round_bytes),
      stalls_(shared, fronts_, aligner_, remote_work_) {}

void LeadSession::receive(StepReady ready) {
  stats_.note_front(ready.busy);
  aligner_.push(std::ranges::find(fronts_, ready.front) - fronts_.begin(), std::move(ready.merged));
  has_new_requests_ = true;
}

void LeadSession::receive(const FrontDrained& drained) {
  drained_fronts_.insert(drained.front);
  has_new_requests_ = true;
}

void LeadSession::receive(const StallReport& stall) {
  if (failure_ || stalls_.is_outdated(stall)) return;
  if (hold_ == Hold::paused)
    return shared_.send_to_front(stall.requester.front,
                                 RelayToClient{id_, stall.requester.rank, ResetDeadline{}});
  if (const auto text = stalls_.diagnose(stall, awaited_work_ + slabs_.waiting() > 0))
    stall.stalled.expired ? fail({Code::timeout, "timeout: " + *text}) : log_.write(Severity::warning, *text);
}

void LeadSession::receive(const ContextCommand& command) {
  if (command.action == OperatorAction::end) {
    end_callers_.push_back(command.caller);
    return stop("'sluice end' was run");
  }
  set_paused(command.action == OperatorAction::pause);
  shared_.send_to_coordinator(CommandExecuted{command.caller});
}

void LeadSession::set_paused(bool pauses) {
  if (failure_ || pauses == (hold_ == Hold::paused)) return;
  hold_ = pauses ? Hold::paused : Hold::none;
  log_.write(Severity::info, pauses ? "paused" : "resumed");
  // The time spent paused must not count towards a timeout.
  if (!pauses) receive(Broadcast{id_, ResetDeadline{}});
}

void LeadSession::receive(const ForwardedControl& message) {
  std::visit([&](const auto& content) { remote_work_.send_to_coordinator(content); }, message.content);
}

void LeadSession::receive(const Broadcast& broadcast) {
  if (!std::holds_alternative<Event>(broadcast.reply)) stalls_.note_new_deadlines();
  for (const int front : fronts_) shared_.send_to_front(front, broadcast);
}

void LeadSession::receive(const AwaitingDefinitions& awaiting) {
  remote_work_.receive(awaiting);
  if (awaiting.path.empty() && stalls_.has_stalled()) receive(Broadcast{id_, ResetDeadline{}});
}

void LeadSession::warn_of_stop(const std::string& reason) {
  if (stage_ == Stage::open && !failure_) receive(Broadcast{id_, Event{EventKind::stopping, "", "", reason}});
}

void LeadSession::stop(const std::string& reason) {
  stage_ == Stage::ending ? set_paused(false) : fail({Code::stopped, reason});
}

void LeadSession::fail(const Failure& failure) {
  if (failure_) return;
  log_.write_due(Time::max());
  failure_ = log_.report(failure);
  hold_ = shared_.policy.is_attached ? Hold::awaiting_ranks : Hold::none;
  remote_work_.send_to_coordinator(ContextLost{failure.message});
  for (const int front : fronts_) shared_.send_to_front(front, HaltContext{id_, *failure_});
}

void LeadSession::advance() {
  const Time time = shared_.clock();
  log_.write_due(time);
  if (std::exchange(has_new_requests_, false)) align();
  if (hold_ != Hold::none) return;
  for (const RemoteWorkQueue::CompletedWork& completed : remote_work_.advance()) finish_remote(completed);
  while (auto retry = is_healthy() ? inputs_.take_due(time) : std::nullopt) schedule(std::move(*retry));
}

void LeadSession::align() {
  const auto failure = attempt([&] {
    while (const auto step = can_align_ && stage_ != Stage::ending ? aligner_.next() : std::nullopt)
      take_step(*step);
  });
  if (failure) {
    can_align_ = false;
    fail(*failure);
  }
  // No further call can be agreed once a drained front has run out of requests.
  bool is_exhausted = !can_align_;
  for (std::size_t i = 0; i < fronts_.size(); ++i)
    is_exhausted = is_exhausted || (drained_fronts_.contains(fronts_[i]) && aligner_.lags(i));
  if (is_exhausted && stage_ != Stage::ending)
    schedule({.participants = {id_}, .task = CloseContext{}, .failure = failure_});
}

void LeadSession::take_step(const Aligner::Step& step) {
  Request request = step.merged().request;
  Work work{{id_, step.participants()}, std::move(request.call)};
  for (std::size_t i = 0; i < step.requests.size(); ++i)
    work.senders.push_back({fronts_[step.first_sender + i], step.requests[i].step});

  const bool is_dropped = step.kind == Aligner::Step::Kind::dropped;
  if (!is_dropped) preparer_.prepare(work, step);
  if (is_dropped || call_of<FailFrame>(work.task) != nullptr || call_of<Barrier>(work.task) != nullptr) {
    // The backs have nothing to do for these calls.
    stalls_.note_progress();
    for (const auto [front, number] : work.senders)
      shared_.send_to_front(front, StepOutcome{id_, number, {work.failure}});
    return;
  }
  if (const auto* read = call_of<Read>(work.task))
    inputs_.add(work, preparer_.spread_of(work.participants, read->layout));
  stats_.note_call(work, request.usage, shared_.clock());
  schedule(std::move(work), step.schema.get());
}

void LeadSession::schedule(Work work, const Schema* schema) {
  if (call_of<CloseContext>(work.task) != nullptr) {
    stage_ = Stage::ending;
    remote_work_.close_all(failure_);
  }
  awaited_work_ += work.senders.empty() ? 0 : 1;
  work.round_bytes = round_bytes_;
  remote_work_.accepts(work, schema) ? remote_work_.add(std::move(work), schema)
                                     : jobs_.add(std::move(work), schema);
}

std::optional<Work> LeadSession::take_read_slab(CrewId crew) {
  // The slabs of a failed context are served too, because they hold inbox space that its last frames need.
  if (stage_ == Stage::ending) return std::nullopt;
  std::vector<SlabRequest> requests = slabs_.take(crew);
  if (requests.empty()) return std::nullopt;
  Work work{.participants = requests.front().participants,
            .task = std::move(requests.front().read_slab),
            .round_bytes = round_bytes_,
            .crew = crew};
  for (const SlabRequest& request : requests) work.senders.push_back({request.front, request.number});
  ++awaited_work_;
  return work;
}

std::optional<Work> LeadSession::take(ContextId /*context*/, CrewId crew) {
  if (hold_ != Hold::none) return std::nullopt;
  bool& prefers_slabs = prefers_slabs_[crew];
  std::optional<Work> work = prefers_slabs ? take_read_slab(crew) : jobs_.take(crew);
  if (!work) work = prefers_slabs ? jobs_.take(crew) : take_read_slab(crew);
  if (!work) return work;
  prefers_slabs = !std::holds_alternative<ReadSlab>(work->task);
  ++running_jobs_;
  return work;
}

void LeadSession::note_done(const Work& work, const JobDone& done) {
  stats_.note_done(work, done, shared_.clock());
  if (work.senders.empty()) return;
  --awaited_work_;
  stalls_.note_progress();
}

void LeadSession::finish_remote(const RemoteWorkQueue::CompletedWork& completed) {
  note_done(completed.work, completed.done);
  answer(completed.work, completed.done.failure);
}

/// Tells the fronts the outcome of a call.
void LeadSession::answer(const Work& work, std::optional<Failure> failure) {
  // An overlap is an error only for a rank that goes on to write with the layout, so it is not logged.
  if (failure && call_of<DefineLayout>(work.task) == nullptr) failure = log_.report(*failure);
  // A group's file that could not be finalized when the context disconnected has no ticket to fail.
  if (failure && stage_ == Stage::ending && work.crew == no_local_crew && work.senders.empty())
    receive(Broadcast{id_, ContextFailing{*failure}});
  RequestDone done{failure};
  if (const auto* plan = call_of<PlanLayout>(work.task))
    done.spread = preparer_.spread_of(work.participants, plan->layout);
  for (const auto [front, step] : work.senders) shared_.send_to_front(front, StepOutcome{id_, step, done});
}

bool LeadSession::finish_job(Crews::Running job) {
  const Work& work = job.work;
  --running_jobs_;
  note_done(work, job.done);
  std::optional<Failure> failure = job.done.failure;
  if (const auto* slab = std::get_if<ReadSlab>(&work.task)) {
    if (failure)
      failure = log_.report({failure->code, describe(slab->read.target) + ": " + failure->message});
    for (const Sender& sender : work.senders)
      shared_.send_to_front(sender.front, SlabServed{id_, job.done.job, failure});
    return false;
  }

  jobs_.finish(work);
  if (call_of<Read>(work.task) != nullptr) {
    inputs_.finish_job(work, std::move(job.done));
    failure.reset();  // The failure reaches the ranks with the read's result.
  } else if (const auto* open = call_of<OpenContext>(work.task)) {
    log_.set_notation(open->notation.value);
    if (failure) fail(*failure);
    if (!failure_ && stage_ == Stage::opening) {
      stage_ = Stage::open;
      remote_work_.send_to_coordinator(ContextOpened{});
    }
  }
  answer(work, failure);
  if (call_of<CloseContext>(work.task) == nullptr) return false;
  end();
  return true;
}

void LeadSession::end() {
  log_.write_due(Time::max());
  log_.write(Severity::info, "ended");
  shared_.actions.emplace_back(Report{stats_.report(log_.context_name(), shared_.clock())});
  shared_.send_to_coordinator(ContextDeparted{id_});
  for (const Caller caller : end_callers_) shared_.send_to_coordinator(CommandExecuted{caller});
  shared_.budget.release(id_);
}

ContextStatus LeadSession::status() const {
  QueueStatus queues{.waiting_jobs = jobs_.waiting() + slabs_.waiting() + remote_work_.waiting(),
                     .running_jobs = running_jobs_ + remote_work_.running(),
                     .awaited_crews = jobs_.awaited_crews(),
                     .awaited_files = inputs_.awaited_files(),
                     .next_call = aligner_.describe_next(),
                     .undefined_files = remote_work_.undefined_files()};
  for (std::size_t i = 0; i < fronts_.size(); ++i) {
    if (aligner_.lags(i)) queues.lagging_fronts.push_back(fronts_[i]);
  }
  std::string state = stage_ == Stage::ending ? "ending" : "running";
  if (hold_ == Hold::paused) state = "paused";
  if (failure_) state = "failed";
  const Time time = shared_.clock();
  return {id_,           log_.context_name(), state, stats_.frames(), stats_.written(time), stats_.read(time),
          jobs_.files(), std::move(queues)};
}

}  // namespace sluice::internal::daemon

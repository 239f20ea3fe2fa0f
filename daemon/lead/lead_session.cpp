#include "daemon/lead/lead_session.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "protocol/base/units.hpp"

namespace sluice::internal::daemon {
namespace {

std::int64_t size_bytes_of(const Round& round, const Schema& schema) {
  std::int64_t size_bytes = 0;
  for (const Slab& slab : round.slabs)
    size_bytes += slab.range.count * size_of(schema.variables[slab.variable].type);
  return size_bytes;
}

std::int32_t spread_of(const std::vector<RankRequest>& fronts, const FlowLimits& flow_limits) {
  std::int64_t largest_share = 1;
  for (const RankRequest& front : fronts) largest_share = std::max(largest_share, front.request.share);
  return static_cast<std::int32_t>(
      std::clamp<std::int64_t>(whole_share / largest_share, 1, flow_limits.most_spread));
}

}  // namespace

LeadSession::LeadSession(ServiceState& shared, const AdmitRequest& admit_request, std::vector<int> fronts,
                         const FlowLimits& flow_limits)
    : shared_(shared),
      id_(admit_request.context),
      name_(admit_request.name),
      fronts_(std::move(fronts)),
      flow_limits_(flow_limits),
      aligner_(fronts_.size()),
      job_queue_(shared.crews, flow_limits.round_bytes),
      remote_work_(id_, shared.self, job_queue_, shared.budget, shared.actions),
      log_aggregator_(std::reduce(admit_request.clients.begin(), admit_request.clients.end()),
                      std::chrono::seconds(2)),
      context_stats_({.has_several_crews = shared.crews.ids().size() > 1,
                      .is_attached = shared.policy.is_attached,
                      .buffer_bytes = admit_request.buffer_bytes}) {}

void LeadSession::send(int front, ToFront message) {
  shared_.actions.emplace_back(Send{front, std::move(message)});
}

void LeadSession::log(Severity severity, const std::string& text) {
  shared_.actions.emplace_back(Log{severity, about(name_) + in_notation(text, notation_)});
}

Failure LeadSession::logged(Failure failure) {
  log(Severity::error, failure.message);
  failure.message.insert(0, about(name_));
  return failure;
}

void LeadSession::log_log_messages(Time time) {
  while (const auto log_record = log_aggregator_.take_due(time))
    log(log_record->log_message.severity, describe(*log_record));
}

void LeadSession::receive(StepReady ready) {
  context_stats_.note_front(ready.busy);
  aligner_.push(std::ranges::find(fronts_, ready.front) - fronts_.begin(), std::move(ready.offer));
  has_changes_ = true;
}

void LeadSession::receive(const FrontDrained& drained) {
  drained_.insert(drained.front);
  has_changes_ = true;
}

void LeadSession::receive(LogRecord log_record) {
  const Time time = shared_.clock();
  log_aggregator_.add(std::move(log_record), time);
  log_log_messages(time);
}

void LeadSession::receive(StallReport stall) {
  // It may have crossed the news that has ended the wait.
  if (failure_ || shared_.clock() - renewed_ < stall.stalled.waited / 2) return;
  if (is_paused_)
    return send(stall.requester.front, RelayToClient{id_, stall.requester.rank, ResetDeadline{}});
  if (stall.cause.empty()) {
    if (stall.stalled.waited <= warned_) return;  // Another rank has asked already.
    warned_ = stall.stalled.waited;
    std::size_t laggard = 0;
    while (laggard < fronts_.size() && !aligner_.lags(laggard)) ++laggard;
    stall.next_call = aligner_.describe_next();
    if (remote_work_.pass_on(stall)) return;
    if (awaited_ + reads_.waiting() > 0 || laggard == fronts_.size()) {
      stall.cause = StallReport::busy_backs;
    } else if (shared_.policy.is_attached) {  // The front is the rank, and would not answer.
      stall.cause =
          cat("rank ", fronts_[laggard], " has yet to ", stall.next_call.empty() ? "come" : stall.next_call);
    } else {
      return send(fronts_[laggard], StallQuery{id_, std::move(stall)});
    }
  }
  const std::string text =
      cat("rank ", stall.requester.rank, " has waited ", format_duration(stall.stalled.waited), " for ",
          printable(stall.stalled.activity), ": ", stall.cause);
  stall.stalled.expired ? fail({Code::timeout, "timeout: " + text}) : log(Severity::warning, text);
}

void LeadSession::receive(const ContextCommand& order) {
  if (order.operator_action == OperatorAction::end) {
    end_callers_.push_back(order.caller);
    return stop("'sluice end' was run");
  }
  set_paused(order.operator_action == OperatorAction::pause && !failure_);
  shared_.actions.emplace_back(Send{Topology::coordinator, ToCoordinator{CommandExecuted{order.caller}}});
}

void LeadSession::set_paused(bool pauses) {
  if (std::exchange(is_paused_, pauses) == pauses || failure_) return;
  log(Severity::info, pauses ? "paused" : "resumed");
  if (!pauses) receive(Broadcast{id_, ResetDeadline{}});  // The time spent paused counts against nobody.
}

void LeadSession::receive(const ForwardedNote& forwarded_note) {
  std::visit([&](const auto& content) { remote_work_.coordinator_request(content); }, forwarded_note.content);
}

void LeadSession::receive(const Broadcast& broadcast) {
  if (!std::holds_alternative<Event>(broadcast.reply)) {
    warned_ = {};
    renewed_ = shared_.clock();
  }
  for (const int front : fronts_) send(front, broadcast);
}

void LeadSession::receive(const AwaitingDefinitions& awaiting) {
  remote_work_.receive(awaiting);
  if (awaiting.path.empty() && warned_ > Duration::zero()) receive(Broadcast{id_, ResetDeadline{}});
}

void LeadSession::receive(const GroupJobDone& job_done) {
  const auto [work, done] = remote_work_.receive(job_done);
  note_done(work, done);
  report(work, done.failure);
}

void LeadSession::warn_of_stop(const std::string& reason) {
  if (is_open_ && !is_ending_ && !failure_)
    receive(Broadcast{id_, Event{EventKind::stopping, "", "", reason}});
}

void LeadSession::stop(const std::string& reason) {
  if (!is_ending_) fail({Code::stopped, reason});
  set_paused(false);
}

void LeadSession::fail(const Failure& failure) {
  if (failure_) return;
  log_log_messages(Time::max());
  failure_ = logged(failure);
  is_paused_ = shared_.policy.is_attached;
  remote_work_.coordinator_request(Failed{failure.message});
  for (const int front : fronts_) send(front, HaltContext{id_, *failure_});
}

void LeadSession::advance() {
  const Time time = shared_.clock();
  log_log_messages(time);
  if (std::exchange(has_changes_, false)) align();
  for (const auto& [work, done] :
       is_paused_ ? std::vector<RemoteWorkQueue::Finished>{} : remote_work_.advance()) {
    note_done(work, done);
    report(work, done.failure);
  }
  while (auto search = failure_ || is_ending_ || is_paused_ ? std::nullopt : reads_.take_due(time))
    schedule({.participants = {id_, search->participants}, .task = search->read, .search = search});
}

void LeadSession::align() {
  const auto failure = attempt([&] {
    while (const auto step = can_align_ && !is_ending_ ? aligner_.next() : std::nullopt) take_step(*step);
  });
  if (failure) {
    can_align_ = false;
    fail(*failure);
  }
  bool is_exhausted = !can_align_;
  for (std::size_t i = 0; i < fronts_.size(); ++i)
    is_exhausted = is_exhausted || (drained_.contains(fronts_[i]) && aligner_.lags(i));
  if (is_exhausted && !is_ending_)
    schedule({.participants = {id_}, .task = CloseContext{}, .failure = failure_});
}

void LeadSession::take_step(const Aligner::Step& step) {
  const Request request = step.merged().request;
  Work work{{id_, step.participants()}, request.call};
  for (std::size_t i = 0; i < step.offers.size(); ++i)
    work.senders.push_back({fronts_[step.first_member + i], step.offers[i].step});
  if (const auto* fail_open_frame = std::get_if<FailFrame>(&request.call);
      fail_open_frame != nullptr && step.kind != Aligner::Step::Kind::dropped)
    failed_frames_[{step.participants(), fail_open_frame->collection}] = request.failure.value_or(Failure{});
  if (step.kind == Aligner::Step::Kind::agreed && !std::holds_alternative<Barrier>(request.call)) {
    prepare(work, step, request);
    return schedule(std::move(work), step.schema.get());
  }
  warned_ = {};
  // A rendezvous gives every rank the failure that any has brought to it.
  const auto failure = step.kind == Aligner::Step::Kind::agreed ? request.failure : std::nullopt;
  for (const auto [front, number] : work.senders) send(front, StepOutcome{id_, number, {failure}});
}

/// Does the lead's own part of a call.
void LeadSession::prepare(Work& work, const Aligner::Step& step, const Request& request) {
  const std::int32_t participants = work.participants.rank;
  std::optional<Failure>& failure = work.failure = request.failure;
  const auto on_plan = [&](const PlanLayout& plan) {
    if (!failure)
      failure =
          attempt([&] { shared_.budget.add_layout(work.participants, plan.layout, request.table_bytes); });
    work.spread = spread_of(step.offers, flow_limits_);
    if (plan.is_for_reading) reading_layouts_[{participants, plan.layout}] = {failure, work.spread};
  };
  const auto on_begin = [&](const Begin& begin) {
    if (begin.schema) shared_.budget.add_schema(work.participants, begin.collection, *begin.schema);
  };
  const auto on_round = [&](const Round& round) { work.size_bytes = size_bytes_of(round, *step.schema); };
  const auto on_commit = [&](const Commit& commit) {
    if (const auto failed = failed_frames_.extract({participants, commit.collection}))
      failure = failed.mapped();
  };
  const auto on_release = [&](const Release& release) {
    shared_.budget.release(work.participants, release.id);
    reading_layouts_.erase({participants, release.id});
    failed_frames_.erase({participants, release.id});
  };
  const auto on_read = [&](const Read& read) {
    work.search = {participants, read, request.array_sizes};
    if (const auto layout = reading_layouts_.find({participants, read.layout});
        layout != reading_layouts_.end()) {
      if (layout->second.refusal) failure = layout->second.refusal;
      work.search->spread = layout->second.spread;
    }
    for (const Sender& sender : work.senders) work.search->fronts.push_back(sender.front);
  };
  std::visit(Overloaded{on_plan, on_begin, on_round, on_commit, on_release, on_read, [](const auto&) {}},
             request.call);
  context_stats_.note_call(work, request.usage, shared_.clock());
}

void LeadSession::schedule(Work work, const Schema* schema) {
  is_ending_ = call_of<CloseContext>(work.task) != nullptr;
  awaited_ += work.senders.empty() ? 0 : 1;
  if (is_ending_) remote_work_.close_all(failure_);
  work.round_bytes = flow_limits_.round_bytes;
  remote_work_.takes(work, schema) ? remote_work_.add(std::move(work), schema)
                                   : job_queue_.add(std::move(work), schema);
}

std::optional<Work> LeadSession::take_read_slab(CrewId crew) {
  std::vector<SlabRequest> wants =
      failure_ || is_ending_ ? std::vector<SlabRequest>{} : reads_.take_slab_requests(crew);
  if (wants.empty()) return std::nullopt;
  Work work{.participants = wants.front().participants,
            .task = std::move(wants.front().read_slab),
            .crew = crew,
            .round_bytes = flow_limits_.round_bytes};
  for (const SlabRequest& slab_request : wants)
    work.senders.push_back({slab_request.front, slab_request.number});
  ++awaited_;
  return work;
}

std::optional<Work> LeadSession::take(CrewId crew) {
  if (is_paused_) return std::nullopt;
  bool& is_turn_of_reads = is_turn_of_reads_[crew];
  std::optional<Work> work = is_turn_of_reads ? take_read_slab(crew) : job_queue_.take(crew);
  if (!work) work = is_turn_of_reads ? job_queue_.take(crew) : take_read_slab(crew);
  if (!work) return work;
  is_turn_of_reads = work->place.has_value();
  ++running_;
  return work;
}

void LeadSession::note_done(const Work& work, const JobDone& done) {
  context_stats_.note_done(work, done, shared_.clock());
  if (work.senders.empty()) return;
  --awaited_;
  warned_ = {};
}

/// Tells the fronts the outcome of a call.
void LeadSession::report(const Work& work, std::optional<Failure> failure) {
  // An overlap is an error only to a rank that goes on to write with the layout.
  if (failure && call_of<DefineLayout>(work.task) == nullptr) failure = logged(*failure);
  // A file that could not be sealed when the context took leave of its group has no ticket to fail.
  if (failure && is_ending_ && work.crew == no_local_crew && work.senders.empty())
    receive(Broadcast{id_, ContextFailing{*failure}});
  for (const auto [front, step] : work.senders) send(front, StepOutcome{id_, step, {failure, work.spread}});
}

bool LeadSession::conclude(Crews::Running job) {
  const auto& [work, done, backs_left] = job;
  --running_;
  if (work.place) job_queue_.finish(work);
  note_done(work, done);
  std::optional<Failure> failure = done.failure;
  if (const auto* read_slab = std::get_if<ReadSlab>(&work.task)) {
    if (failure)
      failure = logged({failure->code, describe(read_slab->read.read_target) + ": " + failure->message});
    for (const Sender& sender : work.senders) send(sender.front, SlabServed{id_, done.job, failure});
    return false;
  }
  if (work.search) {
    conclude_search(job);
    failure.reset();
  }
  if (const auto* open_context = call_of<OpenContext>(work.task)) {
    notation_ = open_context->notation;
    if (failure) fail(*failure);
    if (!failure_ && !std::exchange(is_open_, true)) remote_work_.coordinator_request(ContextOpened{});
  }
  report(work, failure);
  if (call_of<CloseContext>(work.task) == nullptr) return false;
  end();
  return true;
}

void LeadSession::conclude_search(Crews::Running& job) {
  ReadQueue::Search& search = job.work.search.value();
  const Read& read = search.read;
  const bool was_held = search.deadline.has_value();
  ReadFound found{id_,           search.participants, read.id, std::move(job.done.read_result),
                  job.work.crew, search.spread};
  const auto send_to_fronts = [&] {
    for (const int front : search.fronts) send(front, found);
  };
  if (std::optional<Failure>& absence = job.done.failure) {
    const Time time = shared_.clock();
    search.deadline = search.deadline.value_or(time + read.wait_for);
    if (time < search.deadline) {
      if (!was_held) send_to_fronts();
      return reads_.hold(std::move(search), time);
    }
    if (was_held) absence->message += ", after waiting " + format_duration(read.wait_for);
    found.read_result = {{}, *absence};
  }
  if (was_held) reads_.release(read.read_target.path);
  auto& result = found.read_result.value().result;
  const auto mismatch = attempt([&] {
    for (const ArraySize& array_size : search.array_sizes) {
      if (const auto* read_region = std::get_if<ReadRegion>(&result)) read_region->check(array_size);
    }
  });
  if (mismatch) result = *mismatch;
  if (auto* failure = std::get_if<Failure>(&result)) {
    failure->message = describe(read.read_target) + ": " + failure->message;
    // Asking for a header is how a client learns whether a file is there.
    log(read.read_target.variable ? Severity::error : Severity::debug, failure->message);
    failure->message.insert(0, about(name_));
  }
  send_to_fronts();
}

void LeadSession::end() {
  log_log_messages(Time::max());
  log(Severity::info, "ended");
  shared_.actions.emplace_back(Report{context_stats_.report(name_, shared_.clock())});
  shared_.actions.emplace_back(Send{Topology::coordinator, ToCoordinator{ContextDeparted{id_}}});
  for (const Caller caller : end_callers_)
    shared_.actions.emplace_back(Send{Topology::coordinator, ToCoordinator{CommandExecuted{caller}}});
  shared_.budget.release(id_);
}

ContextStatus LeadSession::status_report() const {
  QueueStatus queues{job_queue_.waiting() + reads_.waiting() + remote_work_.waiting(),
                     running_ + remote_work_.running(), job_queue_.awaited_crews(), reads_.awaited_files()};
  queues.next_call = aligner_.describe_next();
  queues.undefined_files = remote_work_.undefined_files();
  for (std::size_t i = 0; i < fronts_.size(); ++i) {
    if (aligner_.lags(i)) queues.lagging_fronts.push_back(fronts_[i]);
  }
  std::string state = is_ending_ ? "ending" : "running";
  if (is_paused_) state = "paused";
  if (failure_) state = "failed";
  const Time time = shared_.clock();
  return {id_,
          name_,
          state,
          context_stats_.frames(),
          context_stats_.written(time),
          context_stats_.read(time),
          job_queue_.files(),
          std::move(queues)};
}

}  // namespace sluice::internal::daemon

#include "daemon/lead/account.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "protocol/units.hpp"

namespace sluice::daemon {
namespace {

std::int64_t size_bytes_of(const Round& round, const Schema& schema) {
  std::int64_t size_bytes = 0;
  for (const Slab& slab : round.slabs)
    size_bytes += slab.range.count * size_of(schema.variables[slab.variable].type);
  return size_bytes;
}

std::int32_t spread_of(const std::vector<Offer>& fronts, const Terms& terms) {
  std::int64_t largest_share = 1;
  for (const Offer& front : fronts) largest_share = std::max(largest_share, front.request.share);
  return static_cast<std::int32_t>(
      std::clamp<std::int64_t>(whole_share / largest_share, 1, terms.most_spread));
}

}  // namespace

Account::Account(Office& office, const Enter& enter, std::vector<int> fronts, const Terms& terms)
    : office_(office),
      id_(enter.context),
      name_(enter.name),
      fronts_(std::move(fronts)),
      terms_(terms),
      aligner_(fronts_.size()),
      agenda_(office.crews, terms.round_bytes),
      envoy_(id_, office.self, agenda_, office.budget, office.actions),
      chorus_(std::reduce(enter.clients.begin(), enter.clients.end()), std::chrono::seconds(2)),
      tally_({.has_several_crews = office.crews.ids().size() > 1,
              .is_attached = office.policy.is_attached,
              .buffer_bytes = enter.buffer_bytes}) {}

void Account::send(int front, ToFront message) {
  office_.actions.emplace_back(Send{front, std::move(message)});
}

void Account::log(Severity severity, const std::string& text) {
  office_.actions.emplace_back(Log{severity, about(name_) + in_notation(text, notation_)});
}

Failure Account::logged(Failure failure) {
  log(Severity::error, failure.message);
  failure.message.insert(0, about(name_));
  return failure;
}

void Account::log_remarks(Time time) {
  while (const auto refrain = chorus_.take_due(time)) log(refrain->remark.severity, describe(*refrain));
}

void Account::receive(Ready ready) {
  tally_.note_front(ready.busy);
  aligner_.push(std::ranges::find(fronts_, ready.front) - fronts_.begin(), std::move(ready.offer));
  has_news_ = true;
}

void Account::receive(const Drained& drained) {
  drained_.insert(drained.front);
  has_news_ = true;
}

void Account::receive(Refrain refrain) {
  const Time time = office_.clock();
  chorus_.hear(std::move(refrain), time);
  log_remarks(time);
}

void Account::receive(Stall stall) {
  // It may have crossed the news that has ended the wait.
  if (failure_ || office_.clock() - renewed_ < stall.stalled.waited / 2) return;
  if (is_paused_) return send(stall.asker.front, Relay{id_, stall.asker.rank, Reprieve{}});
  if (stall.cause.empty()) {
    if (stall.stalled.waited <= warned_) return;  // Another rank has asked already.
    warned_ = stall.stalled.waited;
    std::size_t laggard = 0;
    while (laggard < fronts_.size() && !aligner_.lags(laggard)) ++laggard;
    stall.next_call = aligner_.describe_next();
    if (envoy_.pass_on(stall)) return;
    if (awaited_ + reads_.waiting() > 0 || laggard == fronts_.size()) {
      stall.cause = Stall::busy_backs;
    } else if (office_.policy.is_attached) {  // The front is the rank, and would not answer.
      stall.cause =
          cat("rank ", fronts_[laggard], " has yet to ", stall.next_call.empty() ? "come" : stall.next_call);
    } else {
      return send(fronts_[laggard], Inquest{id_, std::move(stall)});
    }
  }
  const std::string text =
      cat("rank ", stall.asker.rank, " has waited ", format_duration(stall.stalled.waited), " for ",
          printable(stall.stalled.activity), ": ", stall.cause);
  stall.stalled.expired ? fail({Code::timeout, "timeout: " + text}) : log(Severity::warning, text);
}

void Account::receive(const Order& order) {
  if (order.verb == Verb::end) {
    enders_.push_back(order.caller);
    return stop("'sluice end' was run");
  }
  set_paused(order.verb == Verb::pause && !failure_);
  office_.actions.emplace_back(Send{Roster::desk, ToDesk{CarriedOut{order.caller}}});
}

void Account::set_paused(bool pauses) {
  if (std::exchange(is_paused_, pauses) == pauses || failure_) return;
  log(Severity::info, pauses ? "paused" : "resumed");
  if (!pauses) receive(Announcement{id_, Reprieve{}});  // The time spent paused counts against nobody.
}

void Account::receive(const Aside& aside) {
  std::visit([&](const auto& matter) { envoy_.petition(matter); }, aside.matter);
}

void Account::receive(const Announcement& announcement) {
  if (!std::holds_alternative<Event>(announcement.reply)) {
    warned_ = {};
    renewed_ = office_.clock();
  }
  for (const int front : fronts_) send(front, announcement);
}

void Account::receive(const Gated& gated) {
  envoy_.receive(gated);
  if (gated.path.empty() && warned_ > Duration::zero()) receive(Announcement{id_, Reprieve{}});
}

void Account::receive(const Fulfilled& fulfilled) {
  const auto [work, done] = envoy_.receive(fulfilled);
  note_done(work, done);
  report(work, done.failure);
}

void Account::warn_of_stop(const std::string& reason) {
  if (is_greeted_ && !is_ending_ && !failure_)
    receive(Announcement{id_, Event{EventKind::stopping, "", "", reason}});
}

void Account::stop(const std::string& reason) {
  if (!is_ending_) fail({Code::stopped, reason});
  set_paused(false);
}

void Account::fail(const Failure& failure) {
  if (failure_) return;
  log_remarks(Time::max());
  failure_ = logged(failure);
  is_paused_ = office_.policy.is_attached;
  envoy_.petition(Failed{failure.message});
  for (const int front : fronts_) send(front, Halt{id_, *failure_});
}

void Account::advance() {
  const Time time = office_.clock();
  log_remarks(time);
  if (std::exchange(has_news_, false)) align();
  for (const auto& [work, done] : is_paused_ ? std::vector<Envoy::Finished>{} : envoy_.advance()) {
    note_done(work, done);
    report(work, done.failure);
  }
  while (auto search = failure_ || is_ending_ || is_paused_ ? std::nullopt : reads_.take_due(time))
    schedule({.party = {id_, search->party}, .task = search->read, .search = search});
}

void Account::align() {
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
  if (is_exhausted && !is_ending_) schedule({.party = {id_}, .task = Goodbye{}, .failure = failure_});
}

void Account::take_step(const Aligner::Step& step) {
  const Request request = step.merged().request;
  Work work{{id_, step.party()}, request.call};
  for (std::size_t i = 0; i < step.offers.size(); ++i)
    work.senders.push_back({fronts_[step.first_member + i], step.offers[i].step});
  if (const auto* spoil = std::get_if<Spoil>(&request.call);
      spoil != nullptr && step.kind != Aligner::Step::Kind::dropped)
    spoiled_frames_[{step.party(), spoil->collection}] = request.failure.value_or(Failure{});
  if (step.kind == Aligner::Step::Kind::agreed && !std::holds_alternative<Rendezvous>(request.call)) {
    prepare(work, step, request);
    return schedule(std::move(work), step.schema.get());
  }
  warned_ = {};
  // A rendezvous gives every rank the failure that any has brought to it.
  const auto failure = step.kind == Aligner::Step::Kind::agreed ? request.failure : std::nullopt;
  for (const auto [front, number] : work.senders) send(front, Outcome{id_, number, {failure}});
}

/// Does the lead's own part of a call.
void Account::prepare(Work& work, const Aligner::Step& step, const Request& request) {
  const std::int32_t party = work.party.rank;
  std::optional<Failure>& failure = work.failure = request.failure;
  const auto on_plan = [&](const PlanLayout& plan) {
    if (!failure)
      failure = attempt([&] { office_.budget.add_layout(work.party, plan.layout, request.table_bytes); });
    work.spread = spread_of(step.offers, terms_);
    if (plan.is_for_reading) reading_layouts_[{party, plan.layout}] = {failure, work.spread};
  };
  const auto on_begin = [&](const Begin& begin) {
    if (begin.schema) office_.budget.add_schema(work.party, begin.collection, *begin.schema);
  };
  const auto on_round = [&](const Round& round) { work.size_bytes = size_bytes_of(round, *step.schema); };
  const auto on_commit = [&](const Commit& commit) {
    if (const auto spoiled = spoiled_frames_.extract({party, commit.collection})) failure = spoiled.mapped();
  };
  const auto on_release = [&](const Release& release) {
    office_.budget.release(work.party, release.id);
    reading_layouts_.erase({party, release.id});
    spoiled_frames_.erase({party, release.id});
  };
  const auto on_read = [&](const Read& read) {
    work.search = {party, read, request.claims};
    if (const auto layout = reading_layouts_.find({party, read.layout}); layout != reading_layouts_.end()) {
      if (layout->second.refusal) failure = layout->second.refusal;
      work.search->spread = layout->second.spread;
    }
    for (const Sender& sender : work.senders) work.search->fronts.push_back(sender.front);
  };
  std::visit(Overloaded{on_plan, on_begin, on_round, on_commit, on_release, on_read, [](const auto&) {}},
             request.call);
  tally_.note_call(work, request.usage, office_.clock());
}

void Account::schedule(Work work, const Schema* schema) {
  is_ending_ = call_of<Goodbye>(work.task) != nullptr;
  awaited_ += work.senders.empty() ? 0 : 1;
  if (is_ending_) envoy_.wind_up(failure_);
  work.round_bytes = terms_.round_bytes;
  envoy_.takes(work, schema) ? envoy_.add(std::move(work), schema) : agenda_.add(std::move(work), schema);
}

std::optional<Work> Account::take_passage(CrewId crew) {
  std::vector<Want> wants = failure_ || is_ending_ ? std::vector<Want>{} : reads_.take_wants(crew);
  if (wants.empty()) return std::nullopt;
  Work work{.party = wants.front().party,
            .task = std::move(wants.front().passage),
            .crew = crew,
            .round_bytes = terms_.round_bytes};
  for (const Want& want : wants) work.senders.push_back({want.front, want.number});
  ++awaited_;
  return work;
}

std::optional<Work> Account::take(CrewId crew) {
  if (is_paused_) return std::nullopt;
  bool& is_turn_of_reads = is_turn_of_reads_[crew];
  std::optional<Work> work = is_turn_of_reads ? take_passage(crew) : agenda_.take(crew);
  if (!work) work = is_turn_of_reads ? agenda_.take(crew) : take_passage(crew);
  if (!work) return work;
  is_turn_of_reads = work->place.has_value();
  ++running_;
  return work;
}

void Account::note_done(const Work& work, const Done& done) {
  tally_.note_done(work, done, office_.clock());
  if (work.senders.empty()) return;
  --awaited_;
  warned_ = {};
}

/// Tells the fronts the outcome of a call.
void Account::report(const Work& work, std::optional<Failure> failure) {
  // An overlap is an error only to a rank that goes on to write with the layout.
  if (failure && call_of<DefineLayout>(work.task) == nullptr) failure = logged(*failure);
  // A file that could not be sealed when the context took leave of its group has no ticket to fail.
  if (failure && is_ending_ && work.crew == abroad && work.senders.empty())
    receive(Announcement{id_, Failing{*failure}});
  for (const auto [front, step] : work.senders) send(front, Outcome{id_, step, {failure, work.spread}});
}

bool Account::conclude(Crews::Running job) {
  const auto& [work, done, backs_left] = job;
  --running_;
  if (work.place) agenda_.finish(work);
  note_done(work, done);
  std::optional<Failure> failure = done.failure;
  if (const auto* passage = std::get_if<Passage>(&work.task)) {
    if (failure) failure = logged({failure->code, describe(passage->read.subject) + ": " + failure->message});
    for (const Sender& sender : work.senders) send(sender.front, Served{id_, done.job, failure});
    return false;
  }
  if (work.search) {
    conclude_search(job);
    failure.reset();
  }
  if (const auto* hello = call_of<Hello>(work.task)) {
    notation_ = hello->notation;
    if (failure) fail(*failure);
    if (!failure_ && !std::exchange(is_greeted_, true)) envoy_.petition(Greeted{});
  }
  report(work, failure);
  if (call_of<Goodbye>(work.task) == nullptr) return false;
  end();
  return true;
}

void Account::conclude_search(Crews::Running& job) {
  ReadQueue::Search& search = job.work.search.value();
  const Read& read = search.read;
  const bool was_held = search.deadline.has_value();
  Found found{id_, search.party, read.id, std::move(job.done.finding), job.work.crew, search.spread};
  const auto tell_fronts = [&] {
    for (const int front : search.fronts) send(front, found);
  };
  if (std::optional<Failure>& absence = job.done.failure) {
    const Time time = office_.clock();
    search.deadline = search.deadline.value_or(time + read.wait_for);
    if (time < search.deadline) {
      if (!was_held) tell_fronts();
      return reads_.hold(std::move(search), time);
    }
    if (was_held) absence->message += ", after waiting " + format_duration(read.wait_for);
    found.finding = {{}, *absence};
  }
  if (was_held) reads_.release(read.subject.path);
  auto& result = found.finding.value().result;
  const auto misfit = attempt([&] {
    for (const Claim& claim : search.claims) {
      if (const auto* excerpt = std::get_if<Excerpt>(&result)) excerpt->check(claim);
    }
  });
  if (misfit) result = *misfit;
  if (auto* failure = std::get_if<Failure>(&result)) {
    failure->message = describe(read.subject) + ": " + failure->message;
    // Asking for a header is how a client learns whether a file is there.
    log(read.subject.variable ? Severity::error : Severity::debug, failure->message);
    failure->message.insert(0, about(name_));
  }
  tell_fronts();
}

void Account::end() {
  log_remarks(Time::max());
  log(Severity::info, "ended");
  office_.actions.emplace_back(Report{tally_.report(name_, office_.clock())});
  office_.actions.emplace_back(Send{Roster::desk, ToDesk{Departed{id_}}});
  for (const Caller caller : enders_)
    office_.actions.emplace_back(Send{Roster::desk, ToDesk{CarriedOut{caller}}});
  office_.budget.release(id_);
}

ContextFacts Account::facts() const {
  QueueFacts queues{agenda_.waiting() + reads_.waiting() + envoy_.waiting(), running_ + envoy_.running(),
                    agenda_.awaited_crews(), reads_.awaited_files()};
  queues.next_call = aligner_.describe_next();
  queues.undefined_files = envoy_.undefined_files();
  for (std::size_t i = 0; i < fronts_.size(); ++i) {
    if (aligner_.lags(i)) queues.lagging_fronts.push_back(fronts_[i]);
  }
  std::string state = is_ending_ ? "ending" : "running";
  if (is_paused_) state = "paused";
  if (failure_) state = "failed";
  const Time time = office_.clock();
  return {id_,
          name_,
          state,
          tally_.frames(),
          tally_.written(time),
          tally_.read(time),
          agenda_.files(),
          std::move(queues)};
}

}  // namespace sluice::daemon

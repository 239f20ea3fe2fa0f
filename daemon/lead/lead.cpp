#include "daemon/lead/lead.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "protocol/limits.hpp"
#include "protocol/schema_rules.hpp"
#include "protocol/units.hpp"

namespace sluice::daemon {
namespace {

using Level = Log::Level;

/// Jobs without payload are small, but a context that floods with them must not get far ahead of the others.
constexpr std::size_t most_running = 16;

std::int64_t size_bytes_of(const Round& round, const Schema& schema) {
  std::int64_t size_bytes = 0;
  for (const Slab& slab : round.slabs)
    size_bytes += slab.range.count * size_of(schema.variables[slab.variable].type);
  return size_bytes;
}

}  // namespace

Lead::Lead(const Roster& roster, Policy policy, Clock clock, Actions& actions)
    : roster_(roster),
      policy_(policy),
      clock_(std::move(clock)),
      actions_(actions),
      budget_(roster, policy.memory_bytes) {}

void Lead::require_open() const {
  if (stop_reason_) throw Error(Code::stopped, "the daemon is stopping: ", *stop_reason_);
}

Terms Lead::admit(const Enter& enter) {
  require_open();
  check_name("context", enter.name);
  const std::int64_t ranks = std::reduce(enter.clients.begin(), enter.clients.end(), std::int64_t{0});
  if (enter.clients.size() != roster_.fronts.size() || *std::ranges::min_element(enter.clients) < 0 ||
      ranks < 1 || ranks > limits::context_ranks || enter.buffer_bytes < limits::least_buffer_bytes ||
      contexts_.contains(enter.context)) {
    throw Error(Code::invalid, "the request to connect makes no sense");
  }
  if (std::ssize(contexts_) >= limits::contexts) {
    throw Error(Code::limit, "the daemon already serves its limit of ", limits::contexts, " contexts");
  }
  auto [terms, inbox_bytes] = budget_.admit(enter);
  terms.tracing = policy_.tracing;
  std::vector<int> fronts;
  for (std::size_t i = 0; i < roster_.fronts.size(); ++i) {
    if (enter.clients[i] > 0) fronts.push_back(roster_.fronts[i]);
  }
  // The lead's own comes last, because it then blocks until the others have joined its accept.
  for (std::size_t i = roster_.fronts.size(); i-- > 0;) {
    to_fronts({roster_.fronts[i]}, Open{enter.context, enter.name, terms, enter.clients[i], inbox_bytes});
  }
  contexts_.emplace(enter.context, Account{enter.name, fronts, terms.round_bytes, Aligner(fronts.size())});
  actions_.emplace_back(
      Log{Level::info, cat(about(enter.name), "connecting ", ranks, ranks == 1 ? " rank" : " ranks",
                           enter.pushes ? ", with transport push" : ", with transport shm")});
  return terms;
}

void Lead::to_fronts(const std::vector<int>& fronts, const ToFront& message) {
  for (const int front : fronts) actions_.emplace_back(Send{front, message});
}

Lead::Account* Lead::find(ContextId id) {
  const auto found = contexts_.find(id);
  return found == contexts_.end() ? nullptr : &found->second;
}

void Lead::receive(ToLead message) {
  std::visit([&](auto& alternative) { take(std::move(alternative)); }, message);
}

void Lead::take(Ready ready) {
  Account* context = find(ready.context);
  if (context == nullptr) return;
  context->tally.fronts_busy = std::max(context->tally.fronts_busy, ready.busy);
  context->aligner.push(std::ranges::find(context->fronts, ready.front) - context->fronts.begin(),
                        std::move(ready.offer));
}

void Lead::take(const Trouble& trouble) {
  if (Account* context = find(trouble.context)) fail(trouble.context, *context, trouble.failure);
}

void Lead::take(const Drained& drained) {
  if (Account* context = find(drained.context)) context->drained.insert(drained.front);
}

void Lead::take(Want want) {
  if (Account* context = find(want.party.context))
    context->reads.push(std::move(want), 2 * context->round_bytes);
}

void Lead::take(Track track) { actions_.emplace_back(std::move(track)); }

void Lead::take(const StopRequest& request) {
  if (stop_reason_) return;
  stop_reason_ = request.reason;
  actions_.emplace_back(Log{Level::info, "stopping: " + request.reason});
  for (auto& [id, context] : contexts_) {
    if (!context.is_ending) fail(id, context, {Code::stopped, "the daemon is stopping: " + request.reason});
  }
}

void Lead::take(Stall stall) {
  Account* context = find(stall.context);
  if (context == nullptr || context->failure) return;
  if (stall.cause.empty()) {
    if (stall.stalled.waited <= context->warned) return;  // Another rank has asked already.
    context->warned = stall.stalled.waited;
    std::size_t laggard = 0;
    while (laggard < context->fronts.size() && !context->aligner.lags(laggard)) ++laggard;
    const bool is_running = std::ranges::any_of(running_, [&](const Running& job) {
      return job.party.context == stall.context && !job.fronts.empty();
    });
    if (!is_running && laggard < context->fronts.size()) {
      stall.next_call = context->aligner.describe_next();
      return to_fronts({context->fronts[laggard]}, stall);
    }
    stall.cause =
        "the backs have not finished a write or a read; the file system is stalled, or slower than the "
        "timeout allows";
  }
  const std::string text = cat("rank ", stall.rank, " has waited ", format_duration(stall.stalled.waited),
                               " for ", printable(stall.stalled.activity), ": ", stall.cause);
  if (stall.stalled.expired) return fail(stall.context, *context, {Code::timeout, "timeout: " + text});
  actions_.emplace_back(Log{Level::warning, about(context->name) + text});
}

void Lead::fail(ContextId id, Account& context, const Failure& failure) {
  if (context.failure) return;
  context.failure = {failure.code, about(context.name) + failure.message};
  actions_.emplace_back(Log{Level::error, context.failure->message});
  to_fronts(context.fronts, Halt{id, *context.failure});
}

bool Lead::has_room() const {
  const auto is_round = [](const Running& job) {
    return std::holds_alternative<Passage>(job.task) || call_of<Round>(job.task) != nullptr;
  };
  return running_.size() < most_running &&
         std::ranges::count_if(running_, is_round) < Budget::rounds_in_flight;
}

void Lead::advance() {
  // The contexts take turns, one job each, until a whole lap finds none.
  for (std::size_t idle = 0; idle < contexts_.size() && has_room();) {
    auto turn = contexts_.upper_bound(last_served_);
    if (turn == contexts_.end()) turn = contexts_.begin();
    last_served_ = turn->first;
    idle = number_next(turn->first, turn->second) ? 0 : idle + 1;
  }
  if (!stop_reason_ || !contexts_.empty() || std::exchange(has_exited_, true)) return;
  for (int rank = 0; rank < std::ssize(roster_.nodes); ++rank) actions_.emplace_back(Send{rank, Exit{}});
}

bool Lead::number_next(ContextId id, Account& context) {
  if (context.is_ending) return false;
  context.is_turn_of_reads = !context.is_turn_of_reads;
  return context.is_turn_of_reads ? number_read(id, context) || number_call(id, context)
                                  : number_call(id, context) || number_read(id, context);
}

bool Lead::number_read(ContextId id, Account& context) {
  if (context.failure) return false;
  if (auto search = context.reads.take_due(clock_())) {
    start(context, {{id, search->party}, search->read, {}, search}, std::nullopt);
    return true;
  }
  std::vector<Want> wants = context.reads.take_wants();
  if (wants.empty()) return false;
  Running job{wants.front().party, std::move(wants.front().passage)};
  for (const Want& want : wants) {
    job.fronts.push_back(want.front);
    to_fronts({want.front}, Summon{id, want.number, next_number()});
  }
  start(context, std::move(job), std::nullopt);
  return true;
}

bool Lead::number_call(ContextId id, Account& context) {
  std::optional<Aligner::Step> step;
  if (context.can_align) {
    if (const auto failure = attempt([&] { step = context.aligner.next(); })) {
      context.can_align = false;
      fail(id, context, *failure);
    }
  }
  if (!step) {
    bool is_exhausted = !context.can_align;
    for (std::size_t i = 0; i < context.fronts.size(); ++i) {
      is_exhausted = is_exhausted || (context.drained.contains(context.fronts[i]) && context.aligner.lags(i));
    }
    if (is_exhausted) start(context, {{id}, Goodbye{}}, context.failure);
    return is_exhausted;
  }
  Request request = step->merged().request;
  if (step->kind == Aligner::Step::Kind::agreed) {
    const Party party{id, step->party()};
    const auto failure = prepare(party, context, *step, request);
    Running job{party, request.call,
                party.rank == all_ranks ? context.fronts : std::vector{context.fronts[step->first_member]}};
    if (const auto* read = std::get_if<Read>(&request.call))
      job.search = {party.rank, *read, request.claims, job.fronts};
    to_fronts(job.fronts, Dispatch{id, next_number()});
    start(context, std::move(job), failure);
    return true;
  }
  if (step->kind == Aligner::Step::Kind::spoiled) {
    context.failed[{all_ranks, std::get<Spoil>(request.call).collection}] =
        request.failure.value_or(Failure{});
  }
  to_fronts({context.fronts[step->first_member]}, Dispatch{id, std::nullopt});
  return true;
}

/// Does the lead's own part of a call, and gives the failure that the job carries.
std::optional<Failure> Lead::prepare(Party party, Account& context, const Aligner::Step& step,
                                     const Request& request) {
  Tally& tally = context.tally;
  if (party.rank == all_ranks) tally.usage = request.usage;
  std::optional<Failure> failure = request.failure;
  const auto on_plan = [&](const PlanLayout& plan) {
    if (!failure) failure = attempt([&] { budget_.add_layout(party, plan.layout, request.table_bytes); });
    if (failure && plan.is_for_reading) context.failed[{party.rank, plan.layout}] = *failure;
  };
  const auto on_round = [&](const Round& round) {
    const std::int64_t size_bytes = size_bytes_of(round, *step.schema);
    tally.size_bytes += size_bytes;
    tally.largest_frame_bytes = std::max(tally.largest_frame_bytes,
                                         context.frame_bytes[{party.rank, round.collection}] += size_bytes);
  };
  const auto on_commit = [&](const Commit& commit) {
    context.frame_bytes.erase({party.rank, commit.collection});
    if (const auto spoiled = context.failed.extract({party.rank, commit.collection}))
      failure = spoiled.mapped();
  };
  const auto on_release = [&](const Release& release) {
    budget_.release(party, release.id);
    context.frame_bytes.erase({party.rank, release.id});
    context.failed.erase({party.rank, release.id});
  };
  const auto on_read = [&](const Read& read) {
    ++tally.reads;
    if (context.failed.contains({party.rank, read.layout}))
      failure = context.failed.at({party.rank, read.layout});
  };
  const auto on_spoil = [&](const Spoil& spoil) {
    context.failed[{party.rank, spoil.collection}] = failure.value_or(Failure{});
  };
  std::visit(Overloaded{on_plan, on_round, on_commit, on_release, on_read, on_spoil,
                        [&](const Begin&) { context.first_frame = context.first_frame.value_or(clock_()); },
                        [](const auto&) {}},
             request.call);
  return failure;
}

void Lead::start(Account& context, Running job, const std::optional<Failure>& failure) {
  const auto* call = std::get_if<Call>(&job.task);
  const auto fronts = static_cast<std::int32_t>(call == nullptr || has_pieces(*call) ? job.fronts.size() : 0);
  // A back's view of its clients' buffers may take half of its memory.
  const std::int64_t cache_bytes = std::min(policy_.cache_bytes, budget_.free_bytes() / 3);
  const Job order{next_number(), job.party, job.task, failure, fronts, context.round_bytes, cache_bytes};
  for (const int back : roster_.backs) actions_.emplace_back(Send{back, ToBack{order}});
  context.is_ending = call_of<Goodbye>(job.task) != nullptr;
  job.backs_left = roster_.backs.size();
  job.done.job = order.number;
  running_.push_back(std::move(job));
}

void Lead::take(Done done) {
  Running& job = running_.at(done.job - oldest_running_);
  keep_first(job.done.failure, done.failure);
  job.done.busy = std::max(job.done.busy, done.busy);
  job.done.read_bytes += done.read_bytes;
  if (done.finding) job.done.finding = std::move(done.finding);
  --job.backs_left;
  for (; !running_.empty() && running_.front().backs_left == 0; ++oldest_running_) {
    conclude(std::move(running_.front()));
    running_.pop_front();
  }
}

Failure Lead::logged(const Account& context, Failure failure) {
  failure.message.insert(0, about(context.name));
  actions_.emplace_back(Log{Level::error, failure.message});
  return failure;
}

void Lead::conclude(Running job) {
  const ContextId id = job.party.context;
  Account& context = contexts_.at(id);
  Tally& tally = context.tally;
  if (!job.fronts.empty()) context.warned = {};
  std::optional<Failure> failure = job.done.failure;
  if (const auto* passage = std::get_if<Passage>(&job.task)) {
    tally.reading += job.done.busy;
    tally.read_bytes += job.done.read_bytes;
    if (failure)
      failure = logged(context, {failure->code, describe(passage->read.subject) + ": " + failure->message});
    return to_fronts(job.fronts, Served{id, job.done.job, failure});
  }
  if (job.search) {
    tally.reading += job.done.busy;
    conclude_search(context, job);
    return to_fronts(job.fronts, Outcome{id, std::nullopt});
  }
  if (context.first_frame) tally.writing += job.done.busy;
  if (call_of<Commit>(job.task) != nullptr) {
    ++tally.frames;
    tally.failed_frames += failure ? 1 : 0;
  }
  if (failure && call_of<Hello>(job.task) != nullptr) fail(id, context, *failure);
  // An overlap is an error only to a rank that goes on to write with the layout.
  if (failure && call_of<DefineLayout>(job.task) == nullptr) failure = logged(context, *failure);
  to_fronts(job.fronts, Outcome{id, failure});
  if (call_of<Goodbye>(job.task) != nullptr) end(id, context);
}

void Lead::conclude_search(Account& context, Running& job) {
  ReadQueue::Search& search = job.search.value();
  const Read& read = search.read;
  const bool was_held = search.deadline.has_value();
  Found found{job.party.context, job.party.rank, read.id, std::move(job.done.finding)};
  if (std::optional<Failure>& absence = job.done.failure) {
    const Time time = clock_();
    search.deadline = search.deadline.value_or(time + read.wait_for);
    if (time < search.deadline) {
      if (!was_held) to_fronts(search.fronts, found);
      return context.reads.hold(std::move(search), time);
    }
    if (was_held) absence->message += ", after waiting " + format_duration(read.wait_for);
    found.finding = {{}, *absence};
  }
  if (was_held) context.reads.release(read.subject.path);
  auto& result = found.finding.value().result;
  const auto misfit = attempt([&] {
    for (const Claim& claim : search.claims) {
      if (const auto* excerpt = std::get_if<Excerpt>(&result)) excerpt->check(claim);
    }
  });
  if (misfit) result = *misfit;
  if (auto* failure = std::get_if<Failure>(&result))
    *failure = logged(context, {failure->code, describe(read.subject) + ": " + failure->message});
  to_fronts(search.fronts, found);
}

void Lead::end(ContextId id, Account& context) {
  if (context.first_frame) context.tally.active = clock_() - *context.first_frame;
  actions_.emplace_back(Log{Level::info, about(context.name) + "ended"});
  actions_.emplace_back(Report{report(context.name, context.tally)});
  to_fronts(roster_.fronts, Finished{id});
  budget_.release(id);
  contexts_.erase(id);
}

}  // namespace sluice::daemon

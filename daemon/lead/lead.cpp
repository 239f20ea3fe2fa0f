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

Lead::Lead(const Roster& roster, std::int64_t memory_bytes, bool tracing, Clock clock, Actions& actions)
    : roster_(roster),
      tracing_(tracing),
      clock_(std::move(clock)),
      actions_(actions),
      budget_(roster, memory_bytes) {}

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
  terms.tracing = tracing_;
  std::vector<int> fronts;
  for (std::size_t i = 0; i < roster_.fronts.size(); ++i) {
    if (enter.clients[i] > 0) fronts.push_back(roster_.fronts[i]);
  }
  // The lead's own comes last, because it then blocks until the others have joined its accept.
  for (std::size_t i = roster_.fronts.size(); i-- > 0;) {
    to_fronts({roster_.fronts[i]}, Open{enter.context, enter.name, terms, enter.clients[i], inbox_bytes});
  }
  contexts_.emplace(enter.context, Served{enter.name, fronts, terms.round_bytes, Aligner(fronts.size())});
  actions_.emplace_back(
      Log{Level::info, cat(about(enter.name), "connecting ", ranks, ranks == 1 ? " rank" : " ranks",
                           enter.pushes ? ", with transport push" : ", with transport shm")});
  return terms;
}

void Lead::to_fronts(const std::vector<int>& fronts, const ToFront& message) {
  for (const int front : fronts) actions_.emplace_back(Send{front, message});
}

Lead::Served* Lead::find(ContextId id) {
  const auto found = contexts_.find(id);
  return found == contexts_.end() ? nullptr : &found->second;
}

void Lead::receive(ToLead message) {
  std::visit([&](auto& alternative) { take(std::move(alternative)); }, message);
}

void Lead::take(Ready ready) {
  Served* context = find(ready.context);
  if (context == nullptr) return;
  context->tally.fronts_busy = std::max(context->tally.fronts_busy, ready.busy);
  context->aligner.push(std::ranges::find(context->fronts, ready.front) - context->fronts.begin(),
                        std::move(ready.offer));
}

void Lead::take(const Trouble& trouble) {
  if (Served* context = find(trouble.context)) fail(trouble.context, *context, trouble.failure);
}

void Lead::take(const Drained& drained) {
  if (Served* context = find(drained.context)) context->drained.insert(drained.front);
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
  Served* context = find(stall.context);
  if (context == nullptr || context->failure) return;
  if (stall.cause.empty()) {
    if (stall.stalled.waited <= context->warned) return;  // Another rank has asked already.
    context->warned = stall.stalled.waited;
    std::size_t laggard = 0;
    while (laggard < context->fronts.size() && !context->aligner.lags(laggard)) ++laggard;
    const bool is_running = std::ranges::find(running_, stall.context, &Running::context) != running_.end();
    if (!is_running && laggard < context->fronts.size()) {
      stall.next_call = context->aligner.describe_next();
      return to_fronts({context->fronts[laggard]}, stall);
    }
    stall.cause =
        "the backs have not finished a write; the file system is stalled, or slower than the timeout allows";
  }
  const std::string text = cat("rank ", stall.rank, " has waited ", format_duration(stall.stalled.waited),
                               " for ", printable(stall.stalled.activity), ": ", stall.cause);
  if (stall.stalled.expired) return fail(stall.context, *context, {Code::timeout, "timeout: " + text});
  actions_.emplace_back(Log{Level::warning, about(context->name) + text});
}

void Lead::fail(ContextId id, Served& context, const Failure& failure) {
  if (context.failure) return;
  context.failure = {failure.code, about(context.name) + failure.message};
  actions_.emplace_back(Log{Level::error, context.failure->message});
  to_fronts(context.fronts, Halt{id, *context.failure});
}

bool Lead::has_room() const {
  const auto is_round = [](const Running& job) { return std::holds_alternative<Round>(job.call); };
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

bool Lead::number_next(ContextId id, Served& context) {
  if (context.is_ending) return false;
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
    if (is_exhausted) start(id, context, {id, Goodbye{}, false}, context.failure);
    return is_exhausted;
  }
  Request request = step->merged().request;
  if (step->kind == Aligner::Step::Kind::agreed) {
    const auto failure = prepare(id, context, *step, request);
    to_fronts(context.fronts, Dispatch{id, oldest_running_ + std::ssize(running_)});
    start(id, context, {id, std::move(request.call)}, failure);
    return true;
  }
  if (step->kind == Aligner::Step::Kind::spoiled) {
    context.spoiled[std::get<Spoil>(request.call).collection] = request.failure.value_or(Failure{});
  }
  to_fronts({context.fronts[step->first_member]}, Dispatch{id, std::nullopt});
  return true;
}

/// Does the lead's own part of a call, and gives the failure that the job carries.
std::optional<Failure> Lead::prepare(ContextId id, Served& context, const Aligner::Step& step,
                                     const Request& request) {
  Tally& tally = context.tally;
  tally.usage = request.usage;
  std::optional<Failure> failure = request.failure;
  const auto on_plan = [&](const PlanLayout& plan) {
    if (!failure) failure = attempt([&] { budget_.add_layout(id, plan.layout, request.table_bytes); });
  };
  const auto on_round = [&](const Round& round) {
    const std::int64_t size_bytes = size_bytes_of(round, *step.schema);
    tally.size_bytes += size_bytes;
    tally.largest_frame_bytes =
        std::max(tally.largest_frame_bytes, context.frame_bytes[round.collection] += size_bytes);
  };
  const auto on_commit = [&](const Commit& commit) {
    context.frame_bytes.erase(commit.collection);
    if (const auto spoiled = context.spoiled.extract(commit.collection)) failure = spoiled.mapped();
  };
  std::visit(Overloaded{on_plan, on_round, on_commit,
                        [&](const Begin&) { context.first_frame = context.first_frame.value_or(clock_()); },
                        [&](const Release& release) {
                          budget_.release(id, release.id);
                          context.frame_bytes.erase(release.id);
                        },
                        [](const auto&) {}},
             request.call);
  return failure;
}

void Lead::start(ContextId id, Served& context, Running job, const std::optional<Failure>& failure) {
  const auto fronts = static_cast<std::int32_t>(has_pieces(job.call) ? context.fronts.size() : 0);
  const Job order{oldest_running_ + std::ssize(running_), id, job.call, failure, fronts, context.round_bytes};
  for (const int back : roster_.backs) actions_.emplace_back(Send{back, ToBack{order}});
  context.is_ending = std::holds_alternative<Goodbye>(job.call);
  job.backs_left = roster_.backs.size();
  running_.push_back(std::move(job));
}

void Lead::take(const Done& done) {
  Running& job = running_.at(done.job - oldest_running_);
  keep_first(job.failure, done.failure);
  job.busy = std::max(job.busy, done.busy);
  --job.backs_left;
  for (; !running_.empty() && running_.front().backs_left == 0; ++oldest_running_) {
    conclude(running_.front());
    running_.pop_front();
  }
}

void Lead::conclude(const Running& job) {
  Served& context = contexts_.at(job.context);
  context.warned = {};
  if (context.first_frame) context.tally.writing += job.busy;
  if (std::holds_alternative<Commit>(job.call)) {
    ++context.tally.frames;
    context.tally.failed_frames += job.failure ? 1 : 0;
  }
  std::optional<Failure> failure = job.failure;
  if (failure && std::holds_alternative<Hello>(job.call)) fail(job.context, context, *failure);
  // An overlap is an error only to a rank that goes on to write with the layout.
  if (failure && !std::holds_alternative<DefineLayout>(job.call)) {
    failure->message.insert(0, about(context.name));
    actions_.emplace_back(Log{Level::error, failure->message});
  }
  if (job.is_requested) to_fronts(context.fronts, Outcome{job.context, failure});
  if (!std::holds_alternative<Goodbye>(job.call)) return;

  if (context.first_frame) context.tally.active = clock_() - *context.first_frame;
  actions_.emplace_back(Log{Level::info, about(context.name) + "ended"});
  actions_.emplace_back(Report{report(context.name, context.tally)});
  to_fronts(roster_.fronts, Finished{job.context});
  budget_.release(job.context);
  contexts_.erase(job.context);
}

}  // namespace sluice::daemon

#include "daemon/core/alignment/aligner.hpp"

#include <algorithm>

#include "protocol/base/limits.hpp"

namespace sluice::internal::daemon {
namespace {

/// Ranks have different array sizes only if they pad differently or have made a mistake. Each rank also
/// checks its own size, so a limit here is safe.
constexpr std::size_t most_array_sizes = 64;

RankRequest take_oldest(std::deque<RankRequest>& queue) {
  RankRequest request = std::move(queue.front());
  queue.pop_front();
  return request;
}

void add_array_sizes(std::vector<ArraySize>& all, const std::vector<ArraySize>& more) {
  for (const ArraySize& size : more) {
    const auto is_known = [&](const ArraySize& known) { return known.is_like(size); };
    if (all.size() < most_array_sizes && std::ranges::none_of(all, is_known)) all.push_back(size);
  }
}

/// Replaces the PerRank parts of `merged` by ones that stand for all the requests.
void merge_rank_parts(Call& merged, const std::vector<RankRequest>& requests) {
  const auto merge = [&]<class Kind>(Kind& all, const auto& add) {
    all.failure = {};
    for (const RankRequest& each : requests) {
      const Kind& own = std::get<Kind>(each.request.call);
      keep_first(all.failure.value, own.failure.value);
      add(own);
    }
  };
  const auto on_plan = [&](PlanLayout& all) {
    LayoutCost& sum = all.cost.value = {};
    merge(all, [&](const PlanLayout& own) {
      sum.table_bytes += std::clamp<std::int64_t>(own.cost.value.table_bytes, 0, limits::most_buffer_bytes);
      sum.share += std::clamp<std::int64_t>(own.cost.value.share, 0, whole_share);
    });
  };
  const auto on_read = [&](Read& all) {
    all.array_sizes = {};
    merge(all, [&](const Read& own) { add_array_sizes(all.array_sizes.value, own.array_sizes.value); });
  };
  std::visit(Overloaded{on_plan, on_read, [&](Barrier& all) { merge(all, [](const Barrier&) {}); },
                        // The backs get the cells and the pieces from the fronts, and the lead does not need
                        // them.
                        [](DefineLayout& all) { all.cells = {}; }, [](Round& all) { all.pieces = {}; },
                        Ignore<OpenContext, Release, Begin, FailFrame, Commit, Close, CloseContext,
                               ControlRequest, Declare>{}},
             merged);
}

}  // namespace

RankRequest Aligner::Step::merged() const {
  const RankRequest& lowest = *std::ranges::min_element(requests, {}, &RankRequest::rank);
  RankRequest all{lowest.rank, lowest.request};
  merge_rank_parts(all.request.call, requests);
  for (const RankRequest& each : requests) {
    for (const auto part : {&Usage::in_library, &Usage::waiting_for_buffer, &Usage::waiting_for_window,
                            &Usage::waiting_for_tickets})
      all.request.usage.*part = std::max(all.request.usage.*part, each.request.usage.*part);
  }
  return all;
}

std::optional<Aligner::Step> Aligner::next_unaligned() {
  for (std::size_t sender = 0; sender < queues_.size(); ++sender) {
    if (lags(sender)) continue;
    if (queues_[sender].front().participants() != all_ranks) {
      Step step{Step::Kind::agreed, sender, {}};
      step.requests.push_back(take_oldest(queues_[sender]));
      follow(step);
      return step;
    }
    const Call& call = queues_[sender].front().request.call;
    const auto* round = std::get_if<Round>(&call);
    const auto* fail = std::get_if<FailFrame>(&call);
    if (fail == nullptr && (round == nullptr || !failed_.contains(round->collection))) continue;
    const bool is_first_failure = fail != nullptr && failed_.insert(fail->collection).second;
    Step step{is_first_failure ? Step::Kind::failed : Step::Kind::dropped, sender, {}};
    step.requests.push_back(take_oldest(queues_[sender]));
    return step;
  }
  return std::nullopt;
}

void Aligner::require_agreement() const {
  const RankRequest& first = queues_.front().front();
  const auto differs = [&](const std::deque<RankRequest>& queue) {
    return queue.front().request.call != first.request.call;
  };
  const auto other = std::find_if(queues_.begin() + 1, queues_.end(), differs);
  if (other == queues_.end()) return;
  const bool first_is_odd = 2 * std::ranges::count_if(queues_, differs) > std::ssize(queues_);
  const CallTracker& tracker = trackers_.at(all_ranks);
  throw Error(Code::mismatch, first_is_odd ? tracker.disagreement(first, other->front())
                                           : tracker.disagreement(other->front(), first));
}

std::optional<Aligner::Step> Aligner::next() {
  if (auto step = next_unaligned()) return step;
  if (std::ranges::any_of(queues_, &std::deque<RankRequest>::empty)) return std::nullopt;
  require_agreement();
  Step step;
  for (auto& queue : queues_) step.requests.push_back(take_oldest(queue));
  if (const auto* commit = std::get_if<Commit>(&step.call())) failed_.erase(commit->collection);
  follow(step);
  return step;
}

void Aligner::follow(Step& step) {
  CallTracker& tracker = trackers_[step.participants()];
  tracker.follow(step.call());
  if (const auto* begin = std::get_if<Begin>(&step.call()))
    step.schema = tracker.schema_of(begin->collection);
  if (const auto* round = std::get_if<Round>(&step.call()))
    step.schema = tracker.schema_of(round->collection);
}

std::string Aligner::describe_next() const {
  const auto ahead = std::ranges::find_if_not(queues_, &std::deque<RankRequest>::empty);
  return ahead == queues_.end() ? "" : trackers_.at(all_ranks).describe(ahead->front().request.call);
}

}  // namespace sluice::internal::daemon

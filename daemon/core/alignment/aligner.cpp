#include "daemon/core/alignment/aligner.hpp"

#include <algorithm>

#include "protocol/base/limits.hpp"

namespace sluice::internal::daemon {
namespace {

/// Ranks differ in their claims only if they pad differently, or are wrong. Each checks its own as well.
constexpr std::size_t most_array_sizes = 64;

RankRequest take_oldest(std::deque<RankRequest>& queue) {
  RankRequest offer = std::move(queue.front());
  queue.pop_front();
  return offer;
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
                        // The backs get these from the fronts, and the lead does not need them.
                        [](DefineLayout& all) { all.cells = {}; }, [](Round& all) { all.pieces = {}; },
                        Ignore<OpenContext, Release, Begin, FailFrame, Commit, Close, CloseContext,
                               ControlRequest, Declare>{}},
             merged);
}

}  // namespace

RankRequest Aligner::Step::merged() const {
  const RankRequest& lowest = *std::ranges::min_element(offers, {}, &RankRequest::rank);
  RankRequest all{lowest.rank, lowest.request};
  merge_rank_parts(all.request.call, offers);
  for (const RankRequest& offer : offers) {
    for (const auto part : {&Usage::in_library, &Usage::waiting_for_buffer, &Usage::waiting_for_window,
                            &Usage::waiting_for_tickets})
      all.request.usage.*part = std::max(all.request.usage.*part, offer.request.usage.*part);
  }
  return all;
}

std::optional<Aligner::Step> Aligner::next_of_one() {
  for (std::size_t member = 0; member < queues_.size(); ++member) {
    if (lags(member)) continue;
    if (queues_[member].front().participants() != all_ranks) {
      Step step{Step::Kind::agreed, member, {}};
      step.offers.push_back(take_oldest(queues_[member]));
      follow(step);
      return step;
    }
    const Call& call = queues_[member].front().request.call;
    const auto* round = std::get_if<Round>(&call);
    const auto* fail_open_frame = std::get_if<FailFrame>(&call);
    if (fail_open_frame == nullptr && (round == nullptr || !failed_.contains(round->collection))) continue;
    const bool is_different =
        fail_open_frame != nullptr && failed_.insert(fail_open_frame->collection).second;
    Step step{is_different ? Step::Kind::failed : Step::Kind::dropped, member, {}};
    step.offers.push_back(take_oldest(queues_[member]));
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
  const CallTracker& call_tracker = call_trackers_.at(all_ranks);
  throw Error(Code::mismatch, first_is_odd ? call_tracker.disagreement(first, other->front())
                                           : call_tracker.disagreement(other->front(), first));
}

std::optional<Aligner::Step> Aligner::next() {
  if (auto step = next_of_one()) return step;
  if (std::ranges::any_of(queues_, &std::deque<RankRequest>::empty)) return std::nullopt;
  require_agreement();
  Step step;
  for (auto& queue : queues_) step.offers.push_back(take_oldest(queue));
  if (const auto* commit = std::get_if<Commit>(&step.call())) failed_.erase(commit->collection);
  follow(step);
  return step;
}

void Aligner::follow(Step& step) {
  CallTracker& call_tracker = call_trackers_[step.participants()];
  call_tracker.follow(step.call());
  if (const auto* begin = std::get_if<Begin>(&step.call()))
    step.schema = call_tracker.schema_of(begin->collection);
  if (const auto* round = std::get_if<Round>(&step.call()))
    step.schema = call_tracker.schema_of(round->collection);
}

std::string Aligner::describe_next() const {
  const auto ahead = std::ranges::find_if_not(queues_, &std::deque<RankRequest>::empty);
  return ahead == queues_.end() ? "" : call_trackers_.at(all_ranks).describe(ahead->front().request.call);
}

}  // namespace sluice::internal::daemon

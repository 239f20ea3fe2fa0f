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

}  // namespace

RankRequest Aligner::Step::merged() const {
  const RankRequest& lowest = *std::ranges::min_element(offers, {}, &RankRequest::rank);
  RankRequest all{lowest.rank, {.call = lowest.request.call, .scope = lowest.request.scope}};
  Request& sum = all.request;
  for (const RankRequest& offer : offers) {
    const Request& request = offer.request;
    keep_first(sum.failure, request.failure);
    sum.table_bytes += std::clamp<std::int64_t>(request.table_bytes, 0, limits::most_buffer_bytes);
    sum.share += std::clamp<std::int64_t>(request.share, 0, whole_share);
    for (const ArraySize& array_size : request.array_sizes) {
      const auto is_known = [&](const ArraySize& known) { return known.is_like(array_size); };
      if (sum.array_sizes.size() < most_array_sizes && std::ranges::none_of(sum.array_sizes, is_known))
        sum.array_sizes.push_back(array_size);
    }
    for (const auto part : {&Usage::in_library, &Usage::waiting_for_buffer, &Usage::waiting_for_window,
                            &Usage::waiting_for_tickets})
      sum.usage.*part = std::max(sum.usage.*part, request.usage.*part);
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

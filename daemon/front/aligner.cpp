#include "daemon/front/aligner.hpp"

#include <algorithm>

#include "protocol/limits.hpp"

namespace sluice::daemon {
namespace {

Offer take_oldest(std::deque<Offer>& queue) {
  Offer offer = std::move(queue.front());
  queue.pop_front();
  return offer;
}

}  // namespace

Offer Aligner::Step::merged() const {
  Offer all{offers.front().rank, {.call = call()}};
  Request& sum = all.request;
  for (const auto& [rank, request] : offers) {
    keep_first(sum.failure, request.failure);
    sum.table_bytes += std::clamp<std::int64_t>(request.table_bytes, 0, limits::most_buffer_bytes);
    sum.usage.in_library = std::max(sum.usage.in_library, request.usage.in_library);
    sum.usage.waiting_for_buffer = std::max(sum.usage.waiting_for_buffer, request.usage.waiting_for_buffer);
  }
  return all;
}

std::optional<Aligner::Step> Aligner::next_of_one() {
  for (std::size_t member = 0; member < queues_.size(); ++member) {
    if (lags(member)) continue;
    const Call& call = queues_[member].front().request.call;
    const auto* round = std::get_if<Round>(&call);
    const auto* spoil = std::get_if<Spoil>(&call);
    if (spoil == nullptr && (round == nullptr || !spoiled_.contains(round->collection))) continue;
    const bool is_news = spoil != nullptr && spoiled_.insert(spoil->collection).second;
    Step step{is_news ? Step::Kind::spoiled : Step::Kind::dropped, member, {}};
    step.offers.push_back(take_oldest(queues_[member]));
    return step;
  }
  return std::nullopt;
}

void Aligner::require_agreement() const {
  const Offer& first = queues_.front().front();
  const auto differs = [&](const std::deque<Offer>& queue) {
    return queue.front().request.call != first.request.call;
  };
  const auto other = std::find_if(queues_.begin() + 1, queues_.end(), differs);
  if (other == queues_.end()) return;
  const bool first_is_odd = 2 * std::ranges::count_if(queues_, differs) > std::ssize(queues_);
  throw Error(Code::mismatch, first_is_odd ? catalog_.disagreement(first, other->front())
                                           : catalog_.disagreement(other->front(), first));
}

std::optional<Aligner::Step> Aligner::next() {
  if (auto step = next_of_one()) return step;
  if (std::ranges::any_of(queues_, &std::deque<Offer>::empty)) return std::nullopt;
  require_agreement();
  Step step;
  for (auto& queue : queues_) step.offers.push_back(take_oldest(queue));
  catalog_.follow(step.call());
  std::visit(Overloaded{[&](const Begin& begin) { step.schema = catalog_.schema_of(begin.collection); },
                        [&](const Round& round) { step.schema = catalog_.schema_of(round.collection); },
                        [&](const Commit& commit) { spoiled_.erase(commit.collection); }, [](const auto&) {}},
             step.call());
  return step;
}

std::string Aligner::describe_next() const {
  const auto ahead = std::ranges::find_if_not(queues_, &std::deque<Offer>::empty);
  return ahead == queues_.end() ? "" : catalog_.describe(ahead->front().request.call);
}

}  // namespace sluice::daemon

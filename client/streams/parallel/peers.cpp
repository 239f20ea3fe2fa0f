#include "client/streams/parallel/peers.hpp"

#include <algorithm>

#include "protocol/wire/codec.hpp"

namespace sluice::internal::client {

Range Peers::share(std::int64_t count) const {
  const std::int64_t each = divide_up(count, size_);
  const std::int64_t first = std::min(count, each * rank_);
  return {first, std::min(each, count - first)};
}

int Peers::owner(std::int64_t index, std::int64_t count) const {
  return static_cast<int>(index / divide_up(count, size_));
}

std::vector<Bytes> Peers::exchange(std::vector<Bytes> parts) const {
  RankMessages messages{std::move(parts), std::vector<std::int64_t>(size_)};
  if (size_ > 1) transport_(messages);
  return std::move(messages.parts);
}

std::vector<std::int64_t> Peers::gather_all(std::int64_t own) const {
  RankMessages messages{std::vector<Bytes>(size_), std::vector(size_, own)};
  if (size_ > 1) transport_(messages);
  return std::move(messages.numbers);
}

std::vector<double> Peers::concatenate(const std::vector<double>& own) const {
  std::vector<double> all;
  for (const std::vector<double>& part : exchange(std::vector(size_, own)))
    all.insert(all.end(), part.begin(), part.end());
  return all;
}

bool Peers::any(bool own) const { return std::ranges::count(gather_all(own ? 1 : 0), 1) > 0; }

Bytes Peers::broadcast(const Bytes& own, int root) const {
  return exchange(std::vector(size_, rank_ == root ? own : Bytes()))[root];
}

Failure Peers::failure_of(int root, const std::optional<Failure>& own) const {
  return decode<Failure>(broadcast(encode(own.value_or(Failure{})), root));
}

void Peers::together(const std::function<void()>& action) const {
  const auto own = attempt(action);
  const std::vector<std::int64_t> failed = gather_all(own ? 1 : 0);
  if (const auto first = std::ranges::find(failed, 1); first != failed.end())
    throw Error(failure_of(static_cast<int>(first - failed.begin()), own));
}

}  // namespace sluice::internal::client

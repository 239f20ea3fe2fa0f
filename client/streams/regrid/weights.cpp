#include "client/streams/regrid/weights.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace sluice::internal::client {

void Contributions::deliver(std::vector<Contribution>& own) {
  for (std::vector<Contribution>& part :
       peers_.exchange(std::exchange(parts_, decltype(parts_)(peers_.size())))) {
    own.empty() ? own.swap(part) : void(own.insert(own.end(), part.begin(), part.end()));
  }
}

Weights::Weights(Range targets, std::vector<Contribution> contributions) : starts_(targets.count + 1) {
  if (!std::ranges::is_sorted(contributions, {}, &Contribution::target))
    std::ranges::stable_sort(contributions, {}, &Contribution::target);
  std::vector<Range> runs;
  for (const Contribution& each : contributions) {
    if (runs.empty() || runs.back().end() != each.source) runs.push_back({each.source, 0});
    ++runs.back().count;
  }
  std::ranges::sort(runs, {}, &Range::first);
  for (const Range& run : runs) append_range(sources_, run);
  if (total_count(sources_) > std::numeric_limits<std::int32_t>::max())
    throw Error(Code::limit, "one rank would need more than 2^31 cells of the source; use more ranks");

  const IndexTable table(sources_);
  columns_.reserve(contributions.size());
  weights_.reserve(contributions.size());
  for (const auto& [target, source, weight] : contributions) {
    const auto column = static_cast<std::int32_t>(table.position_of(source));
    if (std::isnan(weight)) {
      copies_.emplace_back(columns_.back(), column);
    } else {
      columns_.push_back(column);
      weights_.push_back(weight);
      ++starts_[target - targets.first + 1];
    }
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::ranges::sort(copies_);
}

std::vector<Range> Weights::wanted(const Geometry& source) const {
  std::vector<Range> ranges;
  for (std::int64_t plane = 0; plane < source.outer; ++plane) {
    for (const auto& [first, count] : sources_)
      append_range(ranges, {(plane * source.cells + first) * source.inner, count * source.inner});
  }
  return ranges;
}

/// Summing the differences from one of the values keeps a constant field exactly constant.
inline double Weights::mean_at(std::int64_t target, const double* plane, std::int64_t stride) const {
  const auto value_of = [&](std::size_t entry) { return plane[columns_[entry] * stride]; };
  const std::size_t end = starts_[target + 1];
  std::size_t first = starts_[target];
  while (first < end && std::isnan(value_of(first))) ++first;
  if (first == end) return std::nan("");
  const double base = value_of(first);
  double sum = 0;
  double total = weights_[first];
  for (std::size_t entry = first + 1; entry < end; ++entry) {
    const double difference = value_of(entry) - base;
    if (std::isnan(difference)) continue;
    sum += weights_[entry] * difference;
    total += weights_[entry];
  }
  return total > 0 ? base + sum / total : std::nan("");
}

void Weights::apply(const Geometry& source, std::span<double> values, std::vector<double>& results) const {
  const std::int64_t targets = std::ssize(starts_) - 1;
  const std::int64_t sources = total_count(sources_);
  const std::int64_t inner = source.inner;
  results.assign(source.outer * targets * inner, std::nan(""));
  for (std::int64_t layer = 0; layer < source.outer * inner && sources > 0; ++layer) {
    double* const plane = &values[layer / inner * sources * inner + layer % inner];
    for (const auto& [original, copy] : copies_) {
      if (std::isnan(plane[original * inner])) plane[original * inner] = plane[copy * inner];
    }
    double* const out = &results[layer / inner * targets * inner + layer % inner];
    for (std::int64_t target = 0; target < targets; ++target)
      out[target * inner] = mean_at(target, plane, inner);
  }
}

}  // namespace sluice::internal::client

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
double Weights::mean_at(std::int64_t target, const double* plane, std::int64_t stride) const {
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

/// The same for several layers at once, which is far faster, since their sums do not wait for each other.
template <std::size_t count>
void Weights::apply_to(const std::array<double*, count>& planes, const std::array<double*, count>& results,
                       std::int64_t stride) const {
  for (double* const plane : planes) {
    for (const auto& [original, copy] : copies_) {
      if (std::isnan(plane[original * stride])) plane[original * stride] = plane[copy * stride];
    }
  }
  for (std::int64_t target = 0; target + 1 < std::ssize(starts_); ++target) {
    const std::size_t first = starts_[target];
    std::array<double, count> bases{};
    std::array<double, count> sums{};
    double total = 0;
    for (std::size_t k = 0; k < count && first < starts_[target + 1]; ++k)
      bases[k] = planes[k][columns_[first] * stride];
    for (std::size_t entry = first; entry < starts_[target + 1]; ++entry) {
      total += weights_[entry];
#pragma GCC unroll 8
      for (std::size_t k = 0; k < count; ++k)
        sums[k] += weights_[entry] * (planes[k][columns_[entry] * stride] - bases[k]);
    }
    for (std::size_t k = 0; k < count; ++k) {
      const bool is_complete = total > 0 && !std::isnan(sums[k]);
      results[k][target * stride] =
          is_complete ? bases[k] + sums[k] / total : mean_at(target, planes[k], stride);
    }
  }
}

void Weights::apply(const Geometry& source, std::span<double> values, std::vector<double>& results) const {
  const std::int64_t targets = std::ssize(starts_) - 1;
  const std::int64_t sources = total_count(sources_);
  const std::int64_t inner = source.inner;
  const std::int64_t layers = targets > 0 ? source.outer * inner : 0;
  results.resize(layers * targets);
  std::int64_t layer = 0;
  const auto apply_in_groups = [&]<std::size_t count>(std::array<double*, count> from) {
    for (std::array<double*, count> to{}; layer + std::ssize(to) <= layers;) {
      for (std::size_t k = 0; k < count; ++k, ++layer) {
        from[k] = values.data() + (sources > 0 ? layer / inner * sources * inner + layer % inner : 0);
        to[k] = &results[layer / inner * targets * inner + layer % inner];
      }
      apply_to(from, to, inner);
    }
  };
  apply_in_groups(std::array<double*, 8>{});
  apply_in_groups(std::array<double*, 1>{});
}

}  // namespace sluice::internal::client

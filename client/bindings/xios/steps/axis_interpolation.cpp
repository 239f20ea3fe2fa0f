#include "client/bindings/xios/steps/axis_interpolation.hpp"

#include <algorithm>
#include <cmath>

namespace sluice::internal::xios {
namespace {

/// The first and the last of the rising levels that the polynomial goes through. As in XIOS, it takes no more
/// levels once it has the highest.
std::pair<std::int64_t, std::int64_t> stencil(const std::vector<std::pair<double, std::int64_t>>& levels,
                                              double target, std::int64_t order) {
  const std::int64_t last = std::ssize(levels) - 1;
  std::int64_t upper = std::ranges::lower_bound(levels, std::pair(target, std::int64_t{0})) - levels.begin();
  if (upper > last) return {std::max<std::int64_t>(0, last - order), last};
  if (levels[upper].first == target || last == 0) return {upper, upper};
  upper = std::max<std::int64_t>(upper, 1);
  std::int64_t lower = upper - 1;
  while (upper - lower < order && upper < last) {
    const bool takes_both = lower > 0 && upper - lower + 2 <= order;
    const bool takes_lower = lower > 0 && target - levels[lower - 1].first < levels[upper + 1].first - target;
    if (takes_both || takes_lower) --lower;
    if (takes_both || !takes_lower) ++upper;
  }
  return {lower, upper};
}

}  // namespace

void AxisInterpolation::plan(const double* levels, std::int64_t stride) {
  sorted_.clear();
  for (std::int64_t level = 0; level < geometry_.cells; ++level) {
    if (!std::isnan(levels[level * stride])) sorted_.emplace_back(levels[level * stride], level);
  }
  std::ranges::sort(sorted_);
  const auto repeated = std::ranges::unique(sorted_, {}, &std::pair<double, std::int64_t>::first);
  sorted_.erase(repeated.begin(), repeated.end());
  terms_.resize(targets_.size());
  for (std::size_t target = 0; target < targets_.size(); ++target) {
    terms_[target].clear();
    const auto [lower, upper] = stencil(sorted_, targets_[target], order_);
    for (std::int64_t i = lower; i <= upper; ++i) {
      double weight = 1;
      for (std::int64_t k = lower; k <= upper; ++k)
        weight *= k != i ? (targets_[target] - sorted_[k].first) / (sorted_[i].first - sorted_[k].first) : 1;
      terms_[target].push_back({sorted_[i].second, weight});
    }
  }
}

Sample AxisInterpolation::compute() {
  const auto [outer, cells, inner, element_bytes] = geometry_;
  const std::span<const double> values = client::values_of(input(0), geometry_.elements(), values_);
  const std::span<const double> coordinates =
      levels_.empty() ? client::values_of(input(1), geometry_.elements(), coordinates_)
                      : std::span<const double>();
  if (!levels_.empty()) plan(levels_.data(), 1);
  results_.resize(array().count);
  for (std::int64_t column = 0; column < outer * inner; ++column) {
    const std::int64_t first = column / inner * cells * inner + column % inner;
    if (levels_.empty()) plan(&coordinates[first], inner);
    for (std::int64_t target = 0; target < std::ssize(terms_); ++target) {
      double sum = terms_[target].empty() ? std::nan("") : 0;
      for (const auto& [level, weight] : terms_[target]) sum += weight * values[first + level * inner];
      results_[(column / inner * std::ssize(terms_) + target) * inner + column % inner] = sum;
    }
  }
  return result(results_.data());
}

}  // namespace sluice::internal::xios

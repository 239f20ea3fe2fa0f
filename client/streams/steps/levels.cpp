#include "client/streams/steps/levels.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "client/streams/parallel/array_index.hpp"

namespace sluice::internal::client {

void Levels::interpolate(const double* values, const double* coordinates, std::int64_t stride,
                         double* results) {
  // The column runs from its first to its last level that has both a value and a coordinate.
  column_.clear();
  for (std::int64_t at = 0; at < columns_.shape[along_].length * stride; at += stride) {
    if (!std::isnan(coordinates[at]) && (!column_.empty() || !std::isnan(values[at])))
      column_.push_back({coordinates[at], values[at]});
  }
  while (!column_.empty() && std::isnan(column_.back().value)) column_.pop_back();
  if (!column_.empty() && column_.front().coordinate > column_.back().coordinate)
    std::ranges::reverse(column_);
  if (!std::ranges::is_sorted(column_, {}, &Level::coordinate))
    throw Error(Code::range, "in some column, ", quote(rule_.coordinate.text),
                " neither rises nor falls along ", quote(rule_.along));
  if (rule_.is_logarithmic && !column_.empty() && column_.front().coordinate < 0)
    throw Error(Code::range, quote(rule_.coordinate.text), " has a negative value, so it has no logarithm");

  for (const double wanted : rule_.values) {
    double result = std::nan("");
    const auto above = std::ranges::lower_bound(column_, wanted, {}, &Level::coordinate);
    if (above != column_.end() && above->coordinate == wanted) {
      result = above->value;
    } else if (above != column_.begin() && above != column_.end()) {
      const auto [low, low_value] = above[-1];
      const double share = rule_.is_logarithmic ? std::log(wanted / low) / std::log(above->coordinate / low)
                                                : (wanted - low) / (above->coordinate - low);
      result = low_value + share * (above->value - low_value);
    } else if (rule_.takes_nearest && !column_.empty()) {
      result = above == column_.begin() ? column_.front().value : column_.back().value;
    }
    *results = result;
    results += stride;
  }
}

Sample Levels::compute() {
  const std::span<const double> values = values_of(input(0), columns_.count, values_);
  const std::span<const double> coordinates = values_of(input(1), columns_.count, coordinates_);
  results_.resize(array().count);
  const Cells& cells = *columns_.layout.cells();
  const std::int64_t length = columns_.shape[along_].length;
  const std::int64_t all_cells = count_cells(cells.dimensions);
  const std::int64_t after = count_cells(std::span(columns_.shape).subspan(along_ + 1));
  const bool is_outer = !cells.dimensions.empty() && along_ < first_distributed(columns_);
  std::int64_t done = 0;  // Columns.
  for (const Hyperslab& block : cells.blocks) {
    const std::int64_t stride = is_outer ? after / all_cells * block.elements() : after;
    const std::int64_t end = done + count_cells(columns_.shape) / all_cells / length * block.elements();
    for (; done < end; done += stride) {
      for (std::int64_t i = 0; i < stride; ++i)
        interpolate(&values[done * length + i], &coordinates[done * length + i], stride,
                    &results_[done * std::ssize(rule_.values) + i]);
    }
  }
  return result(results_.data());
}

}  // namespace sluice::internal::client

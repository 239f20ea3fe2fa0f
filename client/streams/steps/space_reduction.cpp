#include "client/streams/steps/space_reduction.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <span>
#include <utility>

namespace sluice::internal::client {
namespace {

bool stays_on_rank(const Computation::Setup& setup) {
  return have_same_cells(setup.array.layout, setup.operands.front().node->array().layout);
}

}  // namespace

void SpaceReduction::Partial::add(const Partial& other) {
  sum.add(other.sum);
  weight.add(other.weight);
  count += other.count;
  has_nan = has_nan || other.has_nan;
  greatest = std::max(greatest, other.greatest);
}

SpaceReduction::SpaceReduction(const Setup& setup, Operation operation, bool is_weighted)
    : Computation(setup, stays_on_rank(setup) ? Reach::own_cells : Reach::all_ranks),
      is_mean_(name_of(operation) == "mean"),
      is_weighted_(is_weighted) {
  if (name_of(operation) == "max") sign_ = 1;
  if (name_of(operation) == "min") sign_ = -1;
}

void SpaceReduction::plan() {
  const ArrayDescription& own = array();
  const std::vector<Stretch> indices = project(input_array(), strides_in(own.shape, input_array().shape));
  const std::vector<Range> touched = distinct_indices(indices);
  slots_ = IndexTable(touched).positions_of(indices);

  const bool is_local = have_same_cells(own.layout, input_array().layout);
  const std::vector<Dimension>& divided = own.layout.cells()->dimensions;
  const std::int64_t stride = divided.empty() ? 1 : strides_in(own.shape, divided).front();
  const std::int64_t length = divided.empty() ? 1 : divided.front().length;
  places_.resize(peers().size());
  for (const Range& range : touched) {
    for (std::int64_t index = range.first; index < range.end(); ++index) {
      owners_.push_back(is_local ? peers().rank() : peers().owner(index / stride % length, length));
      places_[owners_.back()].push_back(index);
    }
  }
  if (!is_local) places_ = peers().exchange(std::move(places_));
  const IndexTable table(own);
  for (std::int64_t& place : std::views::join(places_)) place = table.position_of(place);
}

std::vector<SpaceReduction::Partial> SpaceReduction::reduce_own_cells() const {
  constexpr std::int64_t batch = 512;
  std::vector<Partial> partials(owners_.size());
  ValueReader value_reader(input(0));
  ValueReader weight_reader(input(is_weighted_ ? 1 : 0));
  std::array<double, batch> values{};
  std::array<double, batch> weights{};
  std::int64_t position = 0;
  for (const auto& [first, step, length] : slots_) {
    for (std::int64_t done = 0; done < length; done += batch) {
      const std::int64_t count = std::min(batch, length - done);
      value_reader.read(std::span(values).first(count));
      if (is_weighted_) weight_reader.read(std::span(weights).first(count));
      for (std::int64_t i = 0; i < count && first != no_index; ++i) {
        Partial& partial = partials[first + (done + i) * step];
        if (std::isunordered(values[i], weights[i])) {
          if (absent_ && (absent_->empty() || (*absent_)[position + done + i] == 0)) partial.has_nan = true;
          continue;
        }
        ++partial.count;
        if (sign_ != 0) {
          partial.greatest = std::max(partial.greatest, sign_ * values[i]);
        } else if (is_weighted_) {
          partial.sum.add(values[i] * weights[i]);
          partial.weight.add(weights[i]);
        } else {
          partial.sum.add(values[i]);
        }
      }
    }
    position += length;
  }
  return partials;
}

double SpaceReduction::value_of(const Partial& partial) const {
  if (partial.count == 0 || partial.has_nan) return std::nan("");
  if (sign_ != 0) return sign_ * partial.greatest + 0.0;  // The sign of a zero would depend on the order.
  if (!is_mean_) return partial.sum.value();
  const double weight = is_weighted_ ? partial.weight.value() : static_cast<double>(partial.count);
  return weight == 0 ? std::nan("") : partial.sum.value() / weight;
}

Sample SpaceReduction::compute() {
  if (!std::exchange(is_planned_, true)) plan();
  const std::vector<Partial> own = reduce_own_cells();
  if (have_same_cells(array().layout, input_array().layout)) {
    results_.assign(array().count, std::nan(""));
    for (std::size_t i = 0; i < own.size(); ++i) results_[places_[peers().rank()][i]] = value_of(own[i]);
    return result(results_.data());
  }
  std::vector<std::vector<Partial>> parts(peers().size());
  for (std::size_t i = 0; i < own.size(); ++i) parts[owners_[i]].push_back(own[i]);
  parts = peers().exchange(std::move(parts));
  std::vector<Partial> totals(array().count);
  for (std::size_t rank = 0; rank < parts.size(); ++rank) {
    for (std::size_t i = 0; i < parts[rank].size(); ++i) totals[places_[rank][i]].add(parts[rank][i]);
  }
  results_.resize(totals.size());
  std::ranges::transform(totals, results_.begin(), [&](const Partial& each) { return value_of(each); });
  return result(results_.data());
}

}  // namespace sluice::internal::client

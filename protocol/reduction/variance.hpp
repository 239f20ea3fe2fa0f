#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "protocol/reduction/accumulator.hpp"

namespace sluice::internal {

/// The variance of each cell's values, or its square root, with each value weighted by its time in the
/// window. It updates the mean as it goes (West, 1979), so a large mean costs no precision.
template <bool takes_root>
class Spread final : public Accumulator {
 public:
  explicit Spread(std::int64_t cells) : means_(cells), squares_(cells), times_(cells) {}

  void add(std::span<const double> values, std::int64_t first_cell, Overlap overlap) override {
    const auto weight = static_cast<double>(overlap.length);
    for (std::size_t i = 0, cell = first_cell; i < values.size(); ++i, ++cell) {
      if (std::isnan(values[i])) continue;
      times_[cell] += overlap.length;
      const double deviation = values[i] - means_[cell];
      means_[cell] += deviation * (weight / static_cast<double>(times_[cell]));
      squares_[cell] += weight * deviation * (values[i] - means_[cell]);
    }
  }

  std::span<const double> finish() override {
    for (std::size_t i = 0; i < squares_.size(); ++i) {
      const double variance = times_[i] == 0 ? std::nan("") : squares_[i] / static_cast<double>(times_[i]);
      squares_[i] = takes_root ? std::sqrt(variance) : variance;
    }
    return squares_;
  }

  void reset() override {
    std::ranges::fill(means_, 0);
    std::ranges::fill(squares_, 0);
    std::ranges::fill(times_, 0);
  }

  void save(StateArchive& archive) override {
    archive.values("values", means_);
    archive.values("squares", squares_);
    archive.durations("weights", times_);
  }

  void restore(StateArchive& archive) override {
    save(archive);
    for (std::size_t i = 0; i < times_.size(); ++i) {
      if (times_[i] == 0) means_[i] = squares_[i] = 0;  // No rank may have held this cell before.
    }
  }

 private:
  std::vector<double> means_;
  std::vector<double> squares_;  ///< The weighted sum of the squared deviations from the mean.
  std::vector<Micros> times_;
};

using Variance = Spread<false>;
using StandardDeviation = Spread<true>;

}  // namespace sluice::internal

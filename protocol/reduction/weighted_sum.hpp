#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "protocol/reduction/vector_loop.hpp"

namespace sluice::internal {

/// Adds up each cell's values. For a mean it weights each by its time in the window, and divides by that time
/// in the end. For a sum it weights each by the fraction of its step that lies in the window. Unless it
/// `skips_missing`, one missing value makes a cell's result missing.
template <bool is_mean, bool skips_missing = true>
class WeightedSum final : public Accumulator {
 public:
  explicit WeightedSum(std::int64_t cells) : sums_(cells) {}

  void add(std::span<const double> values, std::int64_t first_cell, Overlap overlap) override {
    add_raw(RawValues::of(values), first_cell, overlap);
  }

  bool add_raw(const RawValues& values, std::int64_t first_cell, Overlap overlap) override {
    const double weight = is_mean ? weight_of(overlap.length) : overlap.fraction;
    clear_to(first_cell + values.count);
    if (run_vector_loop<AddPresent>(values, &sums_[first_cell], weight) < values.count) {
      missed_.resize(sums_.size());
      run_vector_loop<CountMissing>(values, &missed_[first_cell], overlap.length);
    }
    return true;
  }

  void end_step(Overlap overlap) override { total_ += overlap.length; }

  std::span<const double> finish() override {
    clear_to(std::ssize(sums_));
    if (missed_.empty() && total_ > 0) {
      if (is_mean) run_vectorised<Divide>(std::span(sums_), weight_of(total_));
      return sums_;
    }
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      const Micros counted = total_ - (missed_.empty() ? 0 : missed_[i]);
      sums_[i] = counted == 0 || (!skips_missing && counted < total_)
                     ? std::numeric_limits<double>::quiet_NaN()
                     : sums_[i] / (is_mean ? weight_of(counted) : 1);
    }
    return sums_;
  }

  void reset() override {
    cleared_ = 0;
    std::ranges::fill(missed_, 0);
    total_ = 0;
  }

  void save(StateArchive& archive) override {
    clear_to(std::ssize(sums_));
    std::vector<Micros> counted(sums_.size(), total_);
    for (std::size_t i = 0; i < missed_.size(); ++i) counted[i] -= missed_[i];
    archive.values("values", sums_);
    archive.durations("weights", counted);
  }

  void restore(StateArchive& archive) override {
    std::vector<Micros> times(sums_.size());
    cleared_ = std::ssize(sums_);
    archive.values("values", sums_);
    archive.durations("weights", times);
    total_ = times.empty() ? 0 : *std::ranges::max_element(times);
    for (std::size_t i = 0; i < times.size(); ++i) {
      if (times[i] == 0) sums_[i] = 0;  // No rank may have held this cell before.
      times[i] = total_ - times[i];
    }
    missed_ = std::ranges::any_of(times, std::identity()) ? std::move(times) : std::vector<Micros>{};
  }

 private:
  /// The factor is a power of two, so it costs no precision. It keeps the sums far from overflowing.
  static double weight_of(Micros length) { return static_cast<double>(length) * 0x1p-40; }

  /// A new window's sums are cleared just before they are needed, which saves a pass over memory.
  void clear_to(std::int64_t end) {
    if (end > cleared_) std::fill(sums_.begin() + std::exchange(cleared_, end), sums_.begin() + end, 0);
  }

  struct Divide {
    [[gnu::always_inline]] static void run(std::span<double> sums, double divisor) {
      for (double& sum : sums) sum /= divisor;
    }
  };

  /// Gives the number of values that were present.
  struct AddPresent {
    template <class T>
    [[gnu::always_inline]] static std::int64_t run(const std::byte* from, std::int64_t count,
                                                   MissingInterval missing, double* sums, double weight) {
      std::int64_t present = 0;
      for (std::int64_t i = 0; i < count; ++i) {
        const auto value = static_cast<double>(load<T>(from + i * sizeof(T)));
        // A choice between two doubles would be compiled as a branch around the multiplication.
        const std::int64_t mask = -std::int64_t{is_present(value, missing)};
        sums[i] += std::bit_cast<double>(std::bit_cast<std::int64_t>(value) & mask) * weight;
        present -= mask;
      }
      return present;
    }
  };

  struct CountMissing {
    template <class T>
    [[gnu::always_inline]] static void run(const std::byte* from, std::int64_t count, MissingInterval missing,
                                           Micros* missed, Micros length) {
      for (std::int64_t i = 0; i < count; ++i)
        missed[i] += is_present(static_cast<double>(load<T>(from + i * sizeof(T))), missing) ? 0 : length;
    }
  };

  std::vector<double> sums_;
  std::int64_t cleared_ = 0;    ///< The sums from this cell on are still those of the previous window.
  Micros total_ = 0;            ///< The time of all steps so far.
  std::vector<Micros> missed_;  ///< How much of it each cell was missing. It is empty until some cell is.
};

using Mean = WeightedSum<true>;
using Sum = WeightedSum<false>;

}  // namespace sluice::internal

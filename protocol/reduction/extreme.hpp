#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "protocol/reduction/vector_loop.hpp"

namespace sluice::internal {

/// Keeps each cell's least or greatest value. `IsAsGood` tells whether the value so far is to stay.
template <class IsAsGood>
class Extreme final : public Accumulator {
 public:
  explicit Extreme(std::int64_t cells) : values_(cells, std::nan("")) {}

  void add(std::span<const double> values, std::int64_t first_cell, Overlap overlap) override {
    add_raw(RawValues::of(values), first_cell, overlap);
  }
  bool add_raw(const RawValues& values, std::int64_t first_cell, Overlap /*overlap*/) override {
    run_vector_loop<Loop>(values, &values_[first_cell]);
    return true;
  }

  std::span<const double> finish() override { return values_; }
  void reset() override { std::ranges::fill(values_, std::nan("")); }
  void save(StateArchive& archive) override { archive.values("values", values_); }
  void restore(StateArchive& archive) override { archive.values("values", values_); }

 private:
  struct Loop {
    template <class T>
    [[gnu::always_inline]] static void run(const std::byte* from, std::int64_t count, MissingInterval missing,
                                           double* extremes) {
      for (std::int64_t i = 0; i < count; ++i) {
        const auto value = static_cast<double>(load<T>(from + i * sizeof(T)));
        const double before = extremes[i];
        // An empty cell holds NaN, and any comparison with NaN is false.
        const bool stays = IsAsGood()(before, value);
        extremes[i] = (int{is_present(value, missing)} & int{!stays}) != 0 ? value : before;
      }
    }
  };

  std::vector<double> values_;
};

using Minimum = Extreme<std::less_equal<>>;
using Maximum = Extreme<std::greater_equal<>>;

}  // namespace sluice::internal

#pragma once

#include <limits>
#include <vector>

#include "client/streams/graph/computation.hpp"
#include "client/streams/parallel/array_index.hpp"
#include "protocol/reduction/reproducible_sum.hpp"
#include "protocol/reduction/time_operations.hpp"

namespace sluice::internal::client {

/// The mean, sum, least or greatest value over the dimensions that its own array lacks. A second operand
/// gives the weights of a mean. The result is the same, bit for bit, on any layout.
class SpaceReduction final : public Computation {
 public:
  /// The array has either the input's layout, or one from `even_layout`.
  SpaceReduction(const Setup& setup, Operation operation, bool is_weighted);

  /// Makes a NaN spoil its result, where it would be left out. `absent` marks the cells that are still left
  /// out, and may be empty.
  void keep_nan(std::vector<std::uint8_t> absent) { absent_ = std::move(absent); }

 private:
  /// What one rank's cells add to one cell of the result.
  struct Partial {
    ReproducibleSum sum;
    ReproducibleSum weight;
    std::int64_t count = 0;
    double greatest = -std::numeric_limits<double>::infinity();  ///< For a minimum, of the negated values.
    bool has_nan = false;

    void add(const Partial& other);
  };

  Sample compute() override;
  void plan();
  [[nodiscard]] std::vector<Partial> reduce_own_cells() const;
  [[nodiscard]] double value_of(const Partial& partial) const;

  bool is_mean_;
  bool is_weighted_;
  double sign_ = 0;  ///< It is 1 for a maximum, -1 for a minimum, and otherwise 0.
  std::optional<std::vector<std::uint8_t>> absent_;
  bool is_planned_ = false;
  std::vector<Stretch> slots_;  ///< For each of the input's cells, the number of its Partial.
  std::vector<int> owners_;     ///< For each Partial, the rank that has its cell of the result.
  std::vector<std::vector<std::int64_t>>
      places_;  ///< For each rank's Partials, their positions in the result.
  std::vector<double> results_;
};

}  // namespace sluice::internal::client

#pragma once

#include <vector>

#include "client/streams/graph/computation.hpp"

namespace sluice::internal::client {

/// Interpolates each column of its first operand to levels of a coordinate, which is its second operand. Each
/// rank must have whole columns.
class Levels final : public Computation {
 public:
  /// `columns` describes the operands as their views give them, and `along` is a position in its shape.
  Levels(Setup setup, LevelsRule rule, ArrayDescription columns, std::size_t along)
      : Computation(std::move(setup), Reach::own_cells),
        rule_(std::move(rule)),
        columns_(std::move(columns)),
        along_(along) {}

 private:
  Sample compute() override;
  /// The column's elements, and its results, lie `stride` apart.
  void interpolate(const double* values, const double* coordinates, std::int64_t stride, double* results);

  struct Level {
    double coordinate = 0;
    double value = 0;
  };

  LevelsRule rule_;
  ArrayDescription columns_;
  std::size_t along_;
  std::vector<Level> column_;
  std::vector<double> values_;
  std::vector<double> coordinates_;
  std::vector<double> results_;
};

}  // namespace sluice::internal::client

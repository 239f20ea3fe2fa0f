#pragma once

#include "client/bindings/xios/steps/field_values.hpp"

namespace sluice::internal::xios {

/// Interpolates each column with a polynomial through the nearest levels, and extrapolates beyond its ends. A
/// second operand gives the levels of each column, in the place of fixed ones.
class AxisInterpolation final : public client::Computation {
 public:
  /// `geometry` is that of the input, whose cells are the levels.
  AxisInterpolation(Setup setup, Geometry geometry, std::vector<double> levels, std::vector<double> targets,
                    std::int64_t order)
      : Computation(std::move(setup), Reach::own_cells),
        geometry_(geometry),
        levels_(std::move(levels)),
        targets_(std::move(targets)),
        order_(order) {}

 private:
  struct Term {
    std::int64_t level = 0;
    double weight = 0;
  };

  Sample compute() override;
  /// Sets `terms_` for a column whose levels lie `stride` apart.
  void plan(const double* levels, std::int64_t stride);

  Geometry geometry_;
  std::vector<double> levels_;  ///< It is empty if there is a second operand.
  std::vector<double> targets_;
  std::int64_t order_;
  std::vector<std::pair<double, std::int64_t>> sorted_;
  std::vector<std::vector<Term>> terms_;  ///< For each target.
  std::vector<double> values_;
  std::vector<double> coordinates_;
  std::vector<double> results_;
};

}  // namespace sluice::internal::xios

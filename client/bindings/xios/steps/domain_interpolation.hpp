#pragma once

#include <cmath>

#include "client/bindings/xios/steps/domain_weights.hpp"
#include "client/bindings/xios/steps/field_values.hpp"

namespace sluice::internal::xios {

/// Applies the weights of an interpolate_domain to an array that has just the sources that they need.
class DomainInterpolation final : public client::Computation {
 public:
  /// `weights` outlives the node, and `mask` may be null. `geometry` is that of the input.
  DomainInterpolation(Setup setup, const DomainWeights& weights, Geometry geometry,
                      std::shared_ptr<const Mask> mask, const Element& interpolation)
      : Computation(std::move(setup), Reach::own_cells),
        weights_(weights),
        geometry_(geometry),
        mask_(std::move(mask)),
        skips_nan_(interpolation.flag("detect_missing_value")),
        renormalizes_(interpolation.flag("renormalize")) {}

 private:
  Sample compute() override {
    const std::span<const double> values = client::values_of(input(0), geometry_.elements(), values_);
    const std::int64_t inner = geometry_.inner;
    const std::int64_t targets = std::ssize(weights_.targets);
    results_.resize(array().count);
    for (std::int64_t layer = 0; layer < geometry_.outer * inner; ++layer) {
      const std::int64_t first = layer / inner * geometry_.plane() + layer % inner;
      auto term = weights_.terms.begin();
      for (std::int64_t target = 0; target < targets; ++target) {
        double sum = 0;
        double total = 0;
        for (; term != weights_.terms.end() && term->target == target; ++term) {
          const std::int64_t at = first + term->source * inner;
          if (term->neighbour != no_index) {
            const double excess = values[first + term->neighbour * inner] - values[at];
            sum += std::isnan(excess) ? 0 : term->weight * excess;
          } else if (!std::isnan(values[at]) || (!skips_nan_ && (!mask_ || (*mask_)[at] == 0))) {
            sum += term->weight * values[at];
            total += term->weight;
          }
        }
        results_[(layer / inner * targets + target) * inner + layer % inner] =
            total > 0 ? sum / (renormalizes_ ? total : 1) : std::nan("");
      }
    }
    return result(results_.data());
  }

  const DomainWeights& weights_;
  Geometry geometry_;
  std::shared_ptr<const Mask> mask_;
  bool skips_nan_;
  bool renormalizes_;
  std::vector<double> values_;
  std::vector<double> results_;
};

}  // namespace sluice::internal::xios

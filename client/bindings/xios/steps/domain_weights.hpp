#pragma once

#include "client/bindings/xios/grids/grid_store.hpp"

namespace sluice::internal::xios {

/// The weights of an interpolate_domain, for this rank's share of the target's rows.
struct DomainWeights {
  /// It adds `weight` times a source's value or, with a neighbour, times the neighbour's excess over that.
  struct Term {
    std::int64_t target = 0;
    std::int64_t source = 0;
    std::int64_t neighbour = no_index;
    double weight = 0;
  };

  Indices targets;          ///< The cells of the share.
  Indices sources;          ///< The cells that it needs, in rising order.
  std::vector<Term> terms;  ///< They have positions in those two lists.
};

/// Collective. The weights are conservative, and of the first or the second order.
DomainWeights compute_domain_weights(GridStore& grids, const Component& source, const Component& target,
                                     const Element& interpolation, std::int64_t memory_bytes);

}  // namespace sluice::internal::xios

#pragma once

#include "client/bindings/xios/steps/domain_weights.hpp"
#include "client/streams/regrid/weights.hpp"

namespace sluice::internal::xios {

/// The part that a source cell and a target cell have in common.
struct CellOverlap {
  client::Contribution cells;
  client::Vector centre;
};

/// The area of one of this rank's cells.
double area_of(const client::Grid& grid, std::int64_t cell);

/// Collective. Gives the terms that make conservative weights of the second order: within a source cell, the
/// field then changes with the gradient that best fits the cells that share a corner with it. The terms are
/// for this rank's share of the target's rows, have the cells' numbers, and are weighted by area.
std::vector<DomainWeights::Term> gradient_terms(const Peers& peers, const client::Grid& source,
                                                const client::Grid& target,
                                                const std::vector<CellOverlap>& overlaps);

}  // namespace sluice::internal::xios

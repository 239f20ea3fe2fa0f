#pragma once

#include <functional>
#include <span>
#include <vector>

#include "client/streams/regrid/search.hpp"
#include "client/streams/regrid/weights.hpp"
#include "protocol/streams/field_rules.hpp"

namespace sluice::internal::client {

/// The ways to compute weights. Each is collective, and gives the contributions to this rank's target cells.
/// They do not depend on the number of ranks.

struct RegridProblem {
  const Peers& peers;
  const Grid& source;
  const Grid& target;
  const Search& search;
};

/// Hears of the part that two cells have in common, with its centre, on the rank that has found it.
using OverlapVisit = std::function<void(const Contribution& overlap, Vector centre)>;

/// Each weight is the area that the two cells have in common. Both grids need bounds.
std::vector<Contribution> conservative_weights(const RegridProblem& problem, const OverlapVisit& visit = {});
/// Interpolates within the quadrilateral of centres around each target or, on an unstructured grid, within
/// their Delaunay triangle.
std::vector<Contribution> bilinear_weights(const RegridProblem& problem);
/// Takes the nearest centre, unless it is farther away than the source's neighbouring centres ever are.
std::vector<Contribution> nearest_weights(const RegridProblem& problem);

/// Finds sources around points, within a radius that doubles until it reaches the source's largest spacing.
class NeighbourSearch {
 public:
  /// Gives true once it has dealt with the target. The items of the sources have their centres as extras.
  using Visit = std::function<bool(Item target, std::span<const Item> sources, double radius)>;

  /// Collective.
  explicit NeighbourSearch(const RegridProblem& problem);

  /// Collective. Searches around this rank's `cells` of the target, and gives those that were not dealt with.
  [[nodiscard]] std::vector<std::int64_t> around_targets(std::vector<std::int64_t> cells,
                                                         const Visit& visit) const;
  /// Collective. Adds the nearest source of each of those cells.
  void add_nearest(std::vector<std::int64_t> cells, Contributions& found) const;

 private:
  [[nodiscard]] std::vector<std::int64_t> search(const Grid& grid, const std::vector<std::int64_t>& cells,
                                                 double radius, const Visit& visit) const;
  [[nodiscard]] double structured_spacing() const;
  [[nodiscard]] double unstructured_spacing() const;

  const RegridProblem& problem_;
  double usual_spacing_;  ///< If the source covered the globe evenly.
  double reach_;
};

/// This rank's cells whose centres are known.
std::vector<std::int64_t> known_cells(const Grid& grid);

Weights compute_weights(const Peers& peers, RegridMethod method, const Grid& source, const Grid& target,
                        std::int64_t memory_bytes);

}  // namespace sluice::internal::client

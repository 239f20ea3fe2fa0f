#pragma once

#include <span>
#include <vector>

#include "client/streams/parallel/array_index.hpp"
#include "client/streams/regrid/grid.hpp"

namespace sluice::internal::client {

/// What one source cell adds to one target cell.
struct Contribution {
  std::int64_t target = 0;
  std::int64_t source = 0;
  /// NaN says that the cell is a copy of the one before, as in a halo or at a tripolar fold. A copy counts
  /// only if the one before is missing.
  double weight = 0;
};

/// Collects contributions on the ranks that find them, for the ranks that have their targets' rows.
class Contributions {
 public:
  Contributions(const Peers& peers, std::int64_t rows, std::int64_t columns)
      : peers_(peers), rows_(rows), columns_(columns), parts_(peers.size()) {}

  void add(const Contribution& each) { parts_[peers_.owner(each.target / columns_, rows_)].push_back(each); }
  /// Collective. Sends those that were added since the last call, and adds those for this rank to `own`.
  void deliver(std::vector<Contribution>& own);

 private:
  const Peers& peers_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::vector<std::vector<Contribution>> parts_;
};

/// Sees an array as [outer][cells][inner], where the cells span these of its dimensions.
inline Geometry geometry_around(std::span<const Dimension> shape, Range dimensions) {
  return {count_cells(shape.first(dimensions.first)),
          count_cells(shape.subspan(dimensions.first, dimensions.count)),
          count_cells(shape.subspan(dimensions.end()))};
}

/// The weights for one rank's target cells, as a sparse matrix.
class Weights {
 public:
  /// Each target's contributions are summed in the order in which they are given.
  Weights(Range targets, std::vector<Contribution> contributions);

  /// The elements that it needs of an array [outer][cells][inner].
  [[nodiscard]] std::vector<Range> wanted(const Geometry& source) const;
  /// Makes [outer][targets][inner] from those elements. It leaves out the missing ones, and divides by the
  /// sum of the others' weights. It may change `values`.
  void apply(const Geometry& source, std::span<double> values, std::vector<double>& results) const;

 private:
  [[nodiscard]] double mean_at(std::int64_t target, const double* plane, std::int64_t stride) const;

  std::vector<Range> sources_;
  std::vector<std::size_t> starts_;    ///< Of each target's entries, and of their end.
  std::vector<std::int32_t> columns_;  ///< Positions among the sources.
  std::vector<double> weights_;
  std::vector<std::pair<std::int32_t, std::int32_t>> copies_;  ///< A source, and its copy.
};

}  // namespace sluice::internal::client

#include <algorithm>
#include <cmath>
#include <numeric>

#include "client/streams/regrid/methods.hpp"
#include "client/streams/regrid/overlap.hpp"

namespace sluice::internal::client {
namespace {

/// A box is its own item. A polygon has its corners as extras.
ItemSource cells_of(const Grid& grid) {
  const auto list = [&grid](const ItemSource::Add& add) {
    std::vector<Position> corners;
    std::vector<double> extras;
    for (std::int64_t cell = grid.own_cells().first; cell < grid.own_cells().end(); ++cell) {
      corners.clear();
      extras.clear();
      for (std::int64_t i = 0; i < grid.corners; ++i) {
        const Position corner = grid.corner(cell, i);
        extras.insert(extras.end(), {corner.latitude, corner.longitude});
        if (corner.is_known()) corners.push_back(corner);
      }
      if (grid.corners == 0) add(cell, grid.box(cell), {});
      if (corners.size() >= 3) add(cell, Box::around(corners), extras);
    }
  };
  return {2 * static_cast<std::size_t>(grid.corners), list};
}

/// The geometry of one item.
class Cell {
 public:
  void load(Item item, std::int64_t corners) {
    box_ = item.box();
    corners_.clear();
    for (std::int64_t i = 0; i < corners; ++i) {
      if (item.position(i).is_known()) corners_.push_back(Vector::of(item.position(i)));
    }
    area_ = corners_.empty() ? box_.area() : OverlapFinder::area(corners_);
  }

  [[nodiscard]] double area() const { return area_; }

  [[nodiscard]] Vector middle() const {
    if (corners_.empty()) return Vector::of({(box_.south + box_.north) / 2, (box_.west + box_.east) / 2});
    return std::accumulate(corners_.begin(), corners_.end(), Vector{}) *
           (1 / static_cast<double>(corners_.size()));
  }

  double common_area(const Cell& other, OverlapFinder& finder) const {
    if (corners_.empty())
      return other.corners_.empty() ? OverlapFinder::common_area(box_, other.box_)
                                    : other.common_area(*this, finder);
    if (!other.corners_.empty()) return finder.common_area(corners_, other.corners_);
    const Box& outer = other.box_;
    const bool is_inside = box_.south >= outer.south && box_.north <= outer.north &&
                           box_.west >= outer.west && box_.east <= outer.east;
    return is_inside ? area_ : finder.common_area(corners_, outer);
  }

  /// Where a box meets a polygon, the box's edges are taken for great circles.
  Vector common_centre(const Cell& other, OverlapFinder& finder) const {
    const Vector centre = corners_.empty() && other.corners_.empty()
                              ? OverlapFinder::common_centre(box_, other.box_)
                              : finder.common_centre(polygon(), other.polygon());
    const Vector found = centre.length() > 0 ? centre : middle();
    return found * (1 / found.length());
  }

 private:
  [[nodiscard]] std::vector<Vector> polygon() const {
    if (!corners_.empty()) return corners_;
    const auto [south, north, west, east] = box_;
    return {Vector::of({south, west}), Vector::of({south, east}), Vector::of({north, east}),
            Vector::of({north, west})};
  }

  Box box_;
  std::vector<Vector> corners_;
  double area_ = 0;
};

struct SharedArea {
  std::int64_t source = 0;
  std::int64_t original = 0;  ///< The first source that is the same cell.
  double area = 0;
  double cell_area = 0;
  Vector middle;
  Vector common_centre;
};

/// Sorts by source, but with the copies of a cell right after it.
void group_copies(std::vector<SharedArea>& shares) {
  // Copies are neighbours when they are sorted along a direction that no grid follows.
  const auto height = [](const SharedArea& each) { return each.middle.dot({0.5281, 0.7139, 0.4598}); };
  std::ranges::sort(shares, {}, height);
  for (auto one = shares.begin(); one != shares.end(); ++one) {
    const double tolerance = 0.01 * one->cell_area / std::sqrt(one->cell_area + 1e-4);
    for (auto other = one + 1; other != shares.end() && height(*other) - height(*one) <= tolerance; ++other) {
      if ((other->middle - one->middle).length() > tolerance ||
          std::abs(other->cell_area / one->cell_area - 1) > 0.01)
        continue;
      const auto [first, second] = std::minmax({one->original, other->original});
      for (SharedArea& each : shares) each.original = each.original == second ? first : each.original;
    }
  }
  std::ranges::sort(shares, {}, [](const SharedArea& each) { return std::pair(each.original, each.source); });
}

}  // namespace

std::vector<Contribution> conservative_weights(const RegridProblem& problem, const OverlapVisit& visit) {
  Contributions found(problem.peers, problem.target.rows, problem.target.columns);
  OverlapFinder finder;
  Cell target_cell;
  Cell source_cell;
  std::vector<SharedArea> shares;
  problem.search.match(
      cells_of(problem.target), cells_of(problem.source), [&](Item target, std::span<const Item> sources) {
        target_cell.load(target, problem.target.corners);
        shares.clear();
        for (const Item& source : sources) {
          source_cell.load(source, problem.source.corners);
          const double area = source_cell.common_area(target_cell, finder);
          // Cells that only touch have an area from rounding, which must not give a value to a cell on land.
          const double noise = 4e-15 * std::sqrt(std::min(source_cell.area(), target_cell.area()));
          if (area > noise && noise > 0)
            shares.push_back({source.number(), source.number(), area, source_cell.area(),
                              source_cell.middle(),
                              visit ? source_cell.common_centre(target_cell, finder) : Vector{}});
        }
        group_copies(shares);
        for (const SharedArea& each : shares) {
          const bool is_copy = each.source != each.original;
          const Contribution overlap{target.number(), each.source, is_copy ? std::nan("") : each.area};
          found.add(overlap);
          if (visit && !is_copy) visit(overlap, each.common_centre);
        }
      });
  std::vector<Contribution> own;
  found.deliver(own);
  return own;
}

}  // namespace sluice::internal::client

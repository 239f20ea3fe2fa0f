#include "client/bindings/xios/steps/gradients.hpp"

#include <algorithm>
#include <ranges>

#include "client/streams/regrid/overlap.hpp"

namespace sluice::internal::xios {
namespace {

using client::OverlapFinder;
using client::Vector;
using Term = DomainWeights::Term;

/// A corner with more cells than this is a pole, whose cells are not all neighbours.
constexpr std::ptrdiff_t most_cells_at_corner = 12;

std::vector<Vector> corners_of(const client::Grid& grid, std::int64_t cell) {
  std::vector<Vector> corners;
  if (grid.corners == 0) {
    const auto [south, north, west, east] = grid.box(cell);
    return {Vector::of({south, west}), Vector::of({south, east}), Vector::of({north, east}),
            Vector::of({north, west})};
  }
  for (std::int64_t i = 0; i < grid.corners; ++i) {
    if (grid.corner(cell, i).is_known()) corners.push_back(Vector::of(grid.corner(cell, i)));
  }
  return corners;
}

Vector centre_of(const client::Grid& grid, std::int64_t cell) {
  const Vector centre = grid.corners == 0 ? OverlapFinder::centre(grid.box(cell))
                                          : OverlapFinder::centre(corners_of(grid, cell));
  return centre * (1 / centre.length());
}

struct Neighbour {
  std::int64_t of = 0;
  std::int64_t cell = 0;
  Vector centre;
};

template <class T>
std::vector<T> exchanged(const Peers& peers, std::vector<std::vector<T>> parts) {
  std::vector<T> all;
  for (const auto& part : peers.exchange(std::move(parts))) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// Collective. Those of this rank's cells, sorted by cell.
std::vector<Neighbour> find_neighbours(const Peers& peers, const client::Grid& grid) {
  struct Corner {
    std::array<std::int64_t, 3> place;
    std::int64_t cell = 0;
    Vector centre;
  };
  std::vector<std::vector<Corner>> by_place(peers.size());
  for (std::int64_t cell = grid.own_cells().first; cell < grid.own_cells().end(); ++cell) {
    for (const auto& [x, y, z] : corners_of(grid, cell)) {
      // The odd factor keeps the corners of regular grids away from the rounding's edges.
      const auto rounded = [](double value) -> std::int64_t { return std::llround(value * 1234567.89); };
      const std::array place{rounded(x), rounded(y), rounded(z)};
      by_place[std::abs(place[0] + place[1] + place[2]) % peers.size()].push_back(
          {place, cell, centre_of(grid, cell)});
    }
  }
  std::vector<Corner> corners = exchanged(peers, std::move(by_place));
  std::ranges::sort(corners, {}, &Corner::place);
  std::vector<std::vector<Neighbour>> by_owner(peers.size());
  for (const Corner& own : corners) {
    const auto others = std::ranges::equal_range(corners, own.place, {}, &Corner::place);
    if (std::ssize(others) > most_cells_at_corner) continue;
    for (const Corner& other : others) {
      if (other.cell != own.cell)
        by_owner[peers.owner(own.cell / grid.columns, grid.rows)].push_back(
            {own.cell, other.cell, other.centre});
    }
  }
  std::vector<Neighbour> neighbours = exchanged(peers, std::move(by_owner));
  const auto key = [](const Neighbour& each) { return std::pair(each.of, each.cell); };
  std::ranges::sort(neighbours, {}, key);
  neighbours.erase(std::ranges::unique(neighbours, {}, key).begin(), neighbours.end());
  return neighbours;
}

/// For each neighbour, what its excess over the cell adds to the least-squares gradient.
std::vector<Vector> gradient_weights(Vector centre, std::span<const Neighbour> neighbours) {
  const Vector across = centre.cross(std::abs(centre.z) < 0.5 ? Vector{0, 0, 1} : Vector{1, 0, 0});
  const Vector u = across * (1 / across.length());
  const Vector v = centre.cross(u);
  // Near neighbours count for more, which matters where cells are long and thin.
  const auto offset_of = [&](const Neighbour& each) {
    const double x = each.centre.dot(u);
    const double y = each.centre.dot(v);
    return std::array{x, y, 1 / (x * x + y * y + 1e-20)};
  };
  double xx = 0;
  double xy = 0;
  double yy = 0;
  for (const Neighbour& each : neighbours) {
    const auto [x, y, weight] = offset_of(each);
    xx += weight * x * x;
    xy += weight * x * y;
    yy += weight * y * y;
  }
  const double determinant = xx * yy - xy * xy;
  std::vector<Vector> weights;
  if (!(determinant > 1e-3 * (xx + yy) * (xx + yy))) return weights;  // The neighbours lie on a line.
  for (const Neighbour& each : neighbours) {
    const auto [x, y, weight] = offset_of(each);
    weights.push_back((u * (yy * x - xy * y) + v * (xx * y - xy * x)) * (weight / determinant));
  }
  return weights;
}

}  // namespace

double area_of(const client::Grid& grid, std::int64_t cell) {
  return grid.corners == 0 ? grid.box(cell).area() : OverlapFinder::area(corners_of(grid, cell));
}

std::vector<Term> gradient_terms(const Peers& peers, const client::Grid& source, const client::Grid& target,
                                 const std::vector<CellOverlap>& overlaps) {
  std::vector<std::vector<CellOverlap>> by_source(peers.size());
  for (const CellOverlap& each : overlaps)
    by_source[peers.owner(each.cells.source / source.columns, source.rows)].push_back(each);
  std::vector<CellOverlap> own = exchanged(peers, std::move(by_source));
  std::ranges::sort(own, {},
                    [](const CellOverlap& each) { return std::pair(each.cells.source, each.cells.target); });
  const std::vector<Neighbour> all_neighbours = find_neighbours(peers, source);

  std::vector<std::vector<Term>> by_target(peers.size());
  for (std::int64_t cell = source.own_cells().first; cell < source.own_cells().end(); ++cell) {
    const auto parts =
        std::ranges::equal_range(own, cell, {}, [](const CellOverlap& each) { return each.cells.source; });
    double area = 0;
    Vector moment;
    for (const CellOverlap& each : parts) {
      area += each.cells.weight;
      moment = moment + each.centre * each.cells.weight;
    }
    const bool is_covered = area > 0.999 * area_of(source, cell);
    if (parts.empty() || (is_covered && parts.size() == 1)) continue;
    // Measuring from the mean of the parts' centres keeps the cell's integral exactly.
    const Vector centre = centre_of(source, cell);
    const Vector origin = is_covered ? moment * (1 / area) : centre;
    const std::span<const Neighbour> neighbours =
        std::ranges::equal_range(all_neighbours, cell, {}, &Neighbour::of);
    const std::vector<Vector> weights = gradient_weights(centre, neighbours);
    for (const auto& [cells, part_centre] : parts) {
      for (std::size_t i = 0; i < weights.size(); ++i) {
        by_target[peers.owner(cells.target / target.columns, target.rows)].push_back(
            {cells.target, cell, neighbours[i].cell, cells.weight * weights[i].dot(part_centre - origin)});
      }
    }
  }
  return exchanged(peers, std::move(by_target));
}

}  // namespace sluice::internal::xios

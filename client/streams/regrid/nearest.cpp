#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>

#include "client/streams/regrid/methods.hpp"

namespace sluice::internal::client {
namespace {

/// Centres that are closer than this are the same point. It is about the precision of a float.
constexpr double same_point = 1e-6;

ItemSource centres_of(const Grid& grid, const std::vector<std::int64_t>& cells, double radius) {
  return {2, [&grid, &cells, radius](const ItemSource::Add& add) {
            for (const std::int64_t cell : cells) {
              const Position centre = grid.centre(cell);
              add(cell, Box::around(centre, radius), std::array{centre.latitude, centre.longitude});
            }
          }};
}

}  // namespace

NeighbourSearch::NeighbourSearch(const RegridProblem& problem)
    : problem_(problem),
      usual_spacing_(std::sqrt(4 * std::numbers::pi / static_cast<double>(problem.source.cells()))),
      reach_(problem.source.kind == Grid::Kind::unstructured ? unstructured_spacing()
                                                             : structured_spacing()) {}

double NeighbourSearch::structured_spacing() const {
  const Grid& grid = problem_.source;
  double largest = 0;
  for (const std::int64_t cell : known_cells(grid)) {
    const Vector centre = Vector::of(grid.centre(cell));
    for (const std::int64_t next : {(cell + 1) % grid.columns > 0 ? cell + 1 : cell, cell + grid.columns}) {
      if (next < grid.cells() && grid.centre(next).is_known())
        largest = std::max(largest, angle_between(centre, Vector::of(grid.centre(next))));
    }
  }
  return std::max(same_point, std::ranges::max(problem_.peers.concatenate({largest})));
}

/// Twice the first radius within which every centre has another.
double NeighbourSearch::unstructured_spacing() const {
  const auto has_neighbour = [](Item point, std::span<const Item> others, double radius) {
    const Vector centre = Vector::of(point.position(0));
    return std::ranges::any_of(others, [&](Item other) {
      const double distance = angle_between(centre, Vector::of(other.position(0)));
      return distance > same_point && distance <= radius;
    });
  };
  const std::vector<std::int64_t> all = known_cells(problem_.source);
  double radius = usual_spacing_ / 64;
  std::vector<std::int64_t> isolated = search(problem_.source, all, radius, has_neighbour);
  // On a mesh of a small region, that first radius may be far too large.
  while (radius > same_point && problem_.peers.all(isolated.empty())) {
    radius /= 2;
    isolated = search(problem_.source, all, radius, has_neighbour);
  }
  while (2 * radius < std::numbers::pi && problem_.peers.any(!isolated.empty())) {
    radius *= 2;
    isolated = search(problem_.source, isolated, radius, has_neighbour);
  }
  return 2 * radius;
}

std::vector<std::int64_t> NeighbourSearch::search(const Grid& grid, const std::vector<std::int64_t>& cells,
                                                  double radius, const Visit& visit) const {
  const Peers& peers = problem_.peers;
  const std::vector<std::int64_t> sources = known_cells(problem_.source);
  std::vector<std::vector<std::int64_t>> left(peers.size());
  problem_.search.match(
      centres_of(grid, cells, radius), centres_of(problem_.source, sources, 0),
      [&](Item target, std::span<const Item> near) {
        if (!visit(target, near, radius))
          left[peers.owner(target.number() / grid.columns, grid.rows)].push_back(target.number());
      });
  std::vector<std::int64_t> own;
  for (const auto& part : peers.exchange(std::move(left))) own.insert(own.end(), part.begin(), part.end());
  return own;
}

std::vector<std::int64_t> NeighbourSearch::around_targets(std::vector<std::int64_t> cells,
                                                          const Visit& visit) const {
  for (double radius = 0; radius < reach_ && problem_.peers.any(!cells.empty());) {
    radius = std::min(reach_, radius > 0 ? 2 * radius : usual_spacing_);
    cells = search(problem_.target, cells, radius, visit);
  }
  return cells;
}

void NeighbourSearch::add_nearest(std::vector<std::int64_t> cells, Contributions& found) const {
  std::ignore =
      around_targets(std::move(cells), [&](Item target, std::span<const Item> sources, double radius) {
        const Vector point = Vector::of(target.position(0));
        std::optional<Item> best;
        double least = radius;
        for (const Item& source : sources) {
          // Of those that are equally near, the first counts.
          if (const double distance = angle_between(point, Vector::of(source.position(0)));
              distance < least - 1e-14) {
            best = source;
            least = distance;
          }
        }
        if (!best) return false;
        found.add({target.number(), best->number(), 1});
        const Vector chosen = Vector::of(best->position(0));
        for (const Item& source : sources) {
          if (source.number() != best->number() &&
              (Vector::of(source.position(0)) - chosen).length() <= same_point)
            found.add({target.number(), source.number(), std::nan("")});
        }
        return true;
      });
}

std::vector<Contribution> nearest_weights(const RegridProblem& problem) {
  Contributions found(problem.peers, problem.target.rows, problem.target.columns);
  NeighbourSearch(problem).add_nearest(known_cells(problem.target), found);
  std::vector<Contribution> own;
  found.deliver(own);
  return own;
}

}  // namespace sluice::internal::client

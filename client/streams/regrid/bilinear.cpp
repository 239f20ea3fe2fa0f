#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>

#include "client/streams/regrid/methods.hpp"

namespace sluice::internal::client {
namespace {

using Point = TangentPlane::Point;

/// How far outside its quadrilateral or triangle a point may lie, as a fraction of its size.
constexpr double slack = 1e-9;

double cross(Point a, Point b) { return a.x * b.y - a.y * b.x; }
Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
double squared(Point a) { return a.x * a.x + a.y * a.y; }

/// The corners of the quadrilateral that starts at this cell, in order around it. The last column joins the
/// first.
std::array<std::int64_t, 4> quadrilateral_at(const Grid& grid, std::int64_t cell) {
  const std::int64_t next = (cell + 1) % grid.columns > 0 ? cell + 1 : cell + 1 - grid.columns;
  const std::int64_t up = cell / grid.columns + 1 < grid.rows ? grid.columns : grid.columns - grid.cells();
  return {cell, next, next + up, cell + up};
}

/// Whether the gap from the last to the first of these longitudes is like the others.
bool goes_round(const std::vector<double>& longitudes) {
  if (longitudes.size() < 3) return false;
  const double gap = 360 - std::abs(longitudes.back() - longitudes.front());
  return gap > 0 && gap < 1.5 * std::max(std::abs(longitudes[1] - longitudes[0]),
                                         std::abs(longitudes.back() - longitudes[longitudes.size() - 2]));
}

bool has_quadrilateral_at(const Grid& grid, std::int64_t cell) {
  const bool is_last_column = (cell + 1) % grid.columns == 0;
  const bool is_last_row = cell + grid.columns >= grid.cells();
  if (!is_last_column && !is_last_row) return true;
  if (grid.kind == Grid::Kind::rectilinear)
    return !(grid.is_transposed ? is_last_column : is_last_row) && goes_round(grid.longitudes);
  if (is_last_row || grid.columns < 3) return false;
  const auto distance = [&](std::int64_t one, std::int64_t other) {
    return (Vector::of(grid.centre(one)) - Vector::of(grid.centre(other))).length();
  };
  return std::ranges::all_of(std::array{cell, cell + grid.columns}, [&](std::int64_t last) {
    const std::int64_t first = last + 1 - grid.columns;
    return distance(last, first) <= 1.5 * std::max(distance(last - 1, last), distance(first, first + 1));
  });
}

ItemSource quadrilaterals_of(const Grid& grid) {
  const auto list = [&grid](const ItemSource::Add& add) {
    for (std::int64_t cell = grid.own_cells().first; cell < grid.own_cells().end(); ++cell) {
      if (!has_quadrilateral_at(grid, cell)) continue;
      std::array<Position, 4> at;
      std::ranges::transform(quadrilateral_at(grid, cell), at.begin(),
                             [&](std::int64_t each) { return grid.centre(each); });
      if (!std::ranges::all_of(at, &Position::is_known)) continue;
      add(cell, Box::around(at),
          std::array{at[0].latitude, at[0].longitude, at[1].latitude, at[1].longitude, at[2].latitude,
                     at[2].longitude, at[3].latitude, at[3].longitude});
    }
  };
  return {8, list};
}

/// The bilinear weights of the origin, if it lies within the quadrilateral. Newton's method finds them.
std::optional<std::array<double, 4>> weights_within(const std::array<Point, 4>& corners) {
  const Point across = corners[1] - corners[0];
  const Point up = corners[3] - corners[0];
  const Point twist = corners[2] - corners[3] - across;
  double u = 0.5;
  double v = 0.5;
  double change = 1;
  for (int round = 0; round < 20 && change > slack / 1000; ++round) {
    const Point by_u{across.x + v * twist.x, across.y + v * twist.y};
    const Point by_v{up.x + u * twist.x, up.y + u * twist.y};
    const Point miss{corners[0].x + u * by_u.x + v * up.x, corners[0].y + u * by_u.y + v * up.y};
    const Point step{cross(miss, by_v) / cross(by_u, by_v), cross(by_u, miss) / cross(by_u, by_v)};
    u -= step.x;
    v -= step.y;
    change = std::abs(step.x) + std::abs(step.y);
  }
  const bool is_within =
      change <= slack && std::abs(u - 0.5) <= 0.5 + slack && std::abs(v - 0.5) <= 0.5 + slack;
  if (!is_within) return std::nullopt;
  for (double* each : {&u, &v}) *each = std::abs(*each - 0.5) > 0.5 - slack ? std::round(*each) : *each;
  return std::array{(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v};
}

/// The corners, with the point as the origin. Longitude and latitude serve as a plane, except next to a pole.
std::array<Point, 4> corners_around(Position point, Item quadrilateral, bool is_rectilinear) {
  const Box box = quadrilateral.box();
  const bool is_polar = !is_rectilinear && box.east - box.west > 30;
  const double first = quadrilateral.position(0).longitude;
  std::array<Point, 4> corners;
  for (std::size_t i = 0; i < corners.size(); ++i) {
    const Position corner = quadrilateral.position(i);
    corners.at(i) = is_polar ? TangentPlane(point)(Vector::of(corner))
                             : Point{eastward(point.longitude, first) + eastward(first, corner.longitude),
                                     corner.latitude - point.latitude};
  }
  return corners;
}

/// Gives this rank's targets that lie in no quadrilateral.
std::vector<std::int64_t> add_quadrilaterals(const RegridProblem& problem, Contributions& found) {
  const Peers& peers = problem.peers;
  const ItemSource points{2, [&grid = problem.target](const ItemSource::Add& add) {
                            for (const std::int64_t cell : known_cells(grid))
                              add(cell, Box::around(grid.centre(cell), 1e-12),
                                  std::array{grid.centre(cell).latitude, grid.centre(cell).longitude});
                          }};
  std::vector<std::vector<std::int64_t>> left(peers.size());
  problem.search.match(
      points, quadrilaterals_of(problem.source), [&](Item point, std::span<const Item> candidates) {
        // Some models give cells on land false coordinates, which make huge quadrilaterals. So the smallest
        // counts.
        std::optional<Item> best;
        std::array<double, 4> weights{};
        for (const Item& each : candidates) {
          if (best && each.box().area() >= best->box().area() / 2) continue;
          const auto own = weights_within(
              corners_around(point.position(0), each, problem.source.kind == Grid::Kind::rectilinear));
          if (own) std::tie(best, weights) = std::pair(each, *own);
        }
        if (!best)
          return left[problem.peers.owner(point.number() / problem.target.columns, problem.target.rows)]
              .push_back(point.number());
        for (std::size_t i = 0; i < weights.size(); ++i) {
          if (weights.at(i) > 0)
            found.add(
                {point.number(), quadrilateral_at(problem.source, best->number()).at(i), weights.at(i)});
        }
      });
  std::vector<std::int64_t> own;
  for (const auto& part : peers.exchange(std::move(left))) own.insert(own.end(), part.begin(), part.end());
  return own;
}

std::array<double, 3> barycentric(const std::array<Point, 3>& corners, Point point) {
  const double area = cross(corners[1] - corners[0], corners[2] - corners[0]);
  return {cross(corners[1] - point, corners[2] - point) / area,
          cross(corners[2] - point, corners[0] - point) / area,
          cross(corners[0] - point, corners[1] - point) / area};
}

/// Adds the Delaunay triangle around the target, if its circumcircle lies within the radius, so that no
/// farther source could change it. It starts from a huge triangle. As long as a source lies inside the
/// circumcircle, that source replaces the corner whose loss keeps the target inside.
bool add_triangle(Item target, std::span<const Item> sources, double radius, Contributions& found) {
  const TangentPlane plane(target.position(0));
  const double limit = 2 * std::tan(std::min(radius, 3.0) / 2);
  std::vector<Point> points;
  for (const Item& source : sources) points.push_back(plane(Vector::of(source.position(0))));
  std::array<Point, 3> corners{{{-30 * limit, -17 * limit}, {29 * limit, -19 * limit}, {limit, 31 * limit}}};
  std::array<std::int64_t, 3> numbers{no_index, no_index, no_index};
  Point centre;
  double circle = 0;  // Its radius, squared.
  for (int round = 0; round < 100; ++round) {
    const Point b = corners[1] - corners[0];
    const Point c = corners[2] - corners[0];
    const Point offset{(c.y * squared(b) - b.y * squared(c)) / (2 * cross(b, c)),
                       (b.x * squared(c) - c.x * squared(b)) / (2 * cross(b, c))};
    centre = {corners[0].x + offset.x, corners[0].y + offset.y};
    circle = squared(offset);
    const auto inmost =
        std::ranges::min_element(points, {}, [&](Point each) { return squared(each - centre); });
    if (inmost == points.end() || squared(*inmost - centre) >= circle * (1 - slack)) break;
    const std::array own = barycentric(corners, {});
    const std::array its = barycentric(corners, *inmost);
    const std::size_t leaving = std::ranges::min({0U, 1U, 2U}, {}, [&](std::size_t i) {
      return its.at(i) > slack ? own.at(i) / its.at(i) : INFINITY;
    });
    corners.at(leaving) = *inmost;
    numbers.at(leaving) = sources[inmost - points.begin()].number();
  }
  if (std::ranges::count(numbers, no_index) > 0 || std::sqrt(squared(centre)) + std::sqrt(circle) > limit)
    return false;
  const std::array weights = barycentric(corners, {});
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights.at(i) > slack) found.add({target.number(), numbers.at(i), weights.at(i)});
  }
  return true;
}

/// Whether the grid has centres all around the axis of the globe.
bool surrounds_axis(const Peers& peers, const Grid& grid) {
  if (grid.kind == Grid::Kind::rectilinear && goes_round(grid.longitudes)) return true;
  constexpr int sectors = 12;
  std::uint64_t seen = 0;
  for (const std::int64_t cell : known_cells(grid))
    seen |= 1U << (static_cast<unsigned>((eastward(0, grid.centre(cell).longitude) + 180) / 360 * sectors) %
                   sectors);
  for (const std::int64_t theirs : peers.gather_all(static_cast<std::int64_t>(seen)))
    seen |= static_cast<std::uint64_t>(theirs);
  return std::popcount(seen) == sectors;
}

}  // namespace

std::vector<Contribution> bilinear_weights(const RegridProblem& problem) {
  Contributions found(problem.peers, problem.target.rows, problem.target.columns);
  std::optional<NeighbourSearch> neighbours;
  std::vector<std::int64_t> left;
  if (problem.source.kind == Grid::Kind::unstructured) {
    left = neighbours.emplace(problem).around_targets(
        known_cells(problem.target), [&](Item target, std::span<const Item> near, double radius) {
          return add_triangle(target, near, radius, found);
        });
  } else {
    left = add_quadrilaterals(problem, found);
  }
  // The centres of a global grid leave gaps at the poles, and along a tripolar fold.
  if (problem.peers.any(!left.empty()) && surrounds_axis(problem.peers, problem.source)) {
    if (!neighbours) neighbours.emplace(problem);
    neighbours->add_nearest(std::move(left), found);
  }
  std::vector<Contribution> own;
  found.deliver(own);
  return own;
}

}  // namespace sluice::internal::client

#include "client/streams/regrid/grid.hpp"

#include <algorithm>
#include <cmath>

#include "protocol/base/limits.hpp"

namespace sluice::internal::client {
namespace {

bool is_axis(const Variable& variable, const std::string& name, const std::string& direction) {
  const std::string units = lowercase(trim(text_of(variable.attributes, "units")));
  const std::string standard_name(trim(text_of(variable.attributes, "standard_name")));
  if (!standard_name.empty()) return standard_name == name;
  for (const std::string stem : {"degrees", "degree"}) {
    if (units == cat(stem, '_', direction) || units == cat(stem, '_', direction[0]) ||
        units == stem + direction[0])
      return true;
  }
  // Without such units, only the usual names count, as in "lat", "nav_lat" or "latCell".
  const std::string own = lowercase(variable.name);
  const std::string stem = name.substr(0, 3);
  const bool is_angle = units.empty() || units == "degrees" || units == "degree" || units.starts_with("rad");
  return is_angle && (own == name || own == stem || own == "nav_" + stem || own == stem + "cell");
}

std::vector<Dimension> shape_of(const Variable& variable) {
  return {variable.record_shape().begin(), variable.record_shape().end()};
}

const Variable* bounds_of(const Variable& axis, const Coordinates::Lookup& lookup) {
  const std::vector<std::string> names = named_in(axis.attributes, {"bounds"});
  return names.empty() ? nullptr : lookup(names.front());
}

/// The edges halfway between the centres. The outer ones are as far beyond them.
std::vector<double> edges_between(const std::vector<double>& centres) {
  std::vector<double> edges;
  for (std::size_t i = 0; i < centres.size(); ++i) {
    const double before = i > 0 ? centres[i - 1] : 2 * centres[0] - centres[1];
    const double after = i + 1 < centres.size() ? centres[i + 1] : 2 * centres[i] - centres[i - 1];
    edges.insert(edges.end(), {(before + centres[i]) / 2, (centres[i] + after) / 2});
  }
  return edges;
}

/// Removes the jump from 360 to 0, or from 180 to -180, and checks that the axis then rises or falls.
void straighten(std::vector<double>& values, const Variable& variable, bool wraps) {
  const auto is_monotonic = [&] {
    return std::ranges::adjacent_find(values, std::not_fn(std::less())) == values.end() ||
           std::ranges::adjacent_find(values, std::not_fn(std::greater())) == values.end();
  };
  if (wraps && !is_monotonic()) {
    for (std::size_t i = 1; i < values.size(); ++i)
      values[i] -= 360 * std::round((values[i] - values[i - 1]) / 360);
  }
  if (!is_monotonic() || std::isnan(values.front()))
    throw Error(Code::range, "the values of ", quote(variable.name),
                " neither rise nor fall, or some are missing");
}

void infer_bounds(Grid& grid, bool for_latitude, bool for_longitude) {
  if (for_longitude) grid.longitude_bounds = edges_between(grid.longitudes);
  const auto [west, east] = std::ranges::minmax(grid.longitude_bounds);
  const double gap = 360 - (east - west);
  const double spacing = 360 / static_cast<double>(grid.longitudes.size());
  if (for_longitude && std::abs(gap) < spacing / 4) {  // The ends meet, but for rounding or uneven spacing.
    const double outward = grid.longitudes.front() < grid.longitudes.back() ? gap / 2 : -gap / 2;
    grid.longitude_bounds.front() -= outward;
    grid.longitude_bounds.back() += outward;
  }
  if (!for_latitude) return;
  std::vector<double>& edges = grid.latitude_bounds = edges_between(grid.latitudes);
  // The outer cells of a Gaussian grid reach the poles, though its spacing would leave a small gap.
  for (const auto& [outer, inner] :
       {std::pair(&edges.front(), edges[1]), std::pair(&edges.back(), edges[edges.size() - 2])}) {
    if (gap < spacing / 4 && 90 - std::abs(*outer) < 0.4 * std::abs(*outer - inner))
      *outer = std::copysign(90, *outer);
  }
}

/// Some programs fill up a short list of corners with zeroes. Near 0 N 0 E those cannot be told from real
/// corners, so the grid is refused if any cell shows that it has them.
void refuse_zero_padding(const Coordinates& coordinates, const Grid& grid) {
  const auto is_zero = [](Position corner) { return corner.latitude == 0 && corner.longitude == 0; };
  for (std::int64_t cell = grid.own_cells().first; grid.corners > 3 && cell < grid.own_cells().end();
       ++cell) {
    std::int64_t count = grid.corners;
    while (count > 0 && is_zero(grid.corner(cell, count - 1))) --count;
    if (count < 3 || count == grid.corners) continue;
    const Vector first = Vector::of(grid.corner(cell, 0));
    double size = 0;
    for (std::int64_t i = 1; i < count; ++i)
      size = std::fmax(size, angle_between(first, Vector::of(grid.corner(cell, i))));
    if (size > 0 && angle_between(first, Vector::of(Position{0, 0})) > 5 * size) {
      throw Error(Code::range, "in ", quote(coordinates.latitude_bounds->name), ", cell ", cell,
                  " ends with a corner at 0 N 0 E, far from its others. Pad a short list by repeating its "
                  "last corner, or with missing values");
    }
  }
}

void check_values(const Coordinates& coordinates, Grid& grid, bool with_bounds) {
  for (std::vector<double>* latitudes : {&grid.latitudes, &grid.latitude_bounds}) {
    for (double& value : *latitudes) {
      // Many files put the bounds of a cell at the pole beyond it.
      if (std::abs(value) > (latitudes == &grid.latitudes ? 90.001 : 180))
        throw Error(Code::range, quote(coordinates.latitude->name), " or its bounds have the value ", value,
                    ", which is no latitude");
      value = std::clamp(value, -90.0, 90.0);
    }
  }
  for (const std::vector<double>* longitudes : {&grid.longitudes, &grid.longitude_bounds}) {
    const auto wrong = std::ranges::find_if(*longitudes, [](double value) { return std::abs(value) > 1080; });
    if (wrong != longitudes->end())
      throw Error(Code::range, quote(coordinates.longitude->name), " or its bounds have the value ", *wrong,
                  ", which is no longitude");
  }
  if (grid.kind == Grid::Kind::unstructured) refuse_zero_padding(coordinates, grid);
  if (grid.kind != Grid::Kind::rectilinear) return;
  straighten(grid.latitudes, *coordinates.latitude, false);
  straighten(grid.longitudes, *coordinates.longitude, true);
  const auto is_nan = [](double value) { return std::isnan(value); };
  if (std::ranges::any_of(grid.latitude_bounds, is_nan) || std::ranges::any_of(grid.longitude_bounds, is_nan))
    throw Error(Code::range, "some bounds of ", quote(coordinates.latitude->name), " or ",
                quote(coordinates.longitude->name), " are missing");
  if (with_bounds) infer_bounds(grid, grid.latitude_bounds.empty(), grid.longitude_bounds.empty());
}

}  // namespace

Position Grid::centre(std::int64_t cell) const {
  if (kind != Kind::rectilinear)
    return {latitudes[cell - own_cells().first], longitudes[cell - own_cells().first]};
  return is_transposed ? Position{latitudes[cell % columns], longitudes[cell / columns]}
                       : Position{latitudes[cell / columns], longitudes[cell % columns]};
}

Box Grid::box(std::int64_t cell) const {
  const std::int64_t j = is_transposed ? cell % columns : cell / columns;
  const std::int64_t i = is_transposed ? cell / columns : cell % columns;
  const auto [south, north] = std::minmax(latitude_bounds[2 * j], latitude_bounds[2 * j + 1]);
  const auto [west, east] = std::minmax(longitude_bounds[2 * i], longitude_bounds[2 * i + 1]);
  // Bounds such as 359.5 and 0.5 mean the short way round.
  const bool wraps = east - west > 180 && longitudes.size() > 1;
  return wraps ? Box::of(south, north, east, west + 360) : Box::of(south, north, west, east);
}

Position Grid::corner(std::int64_t cell, std::int64_t index) const {
  const std::int64_t at = (cell - own_cells().first) * corners + index;
  return {latitude_bounds[at], longitude_bounds[at]};
}

bool is_latitude(const Variable& variable) { return is_axis(variable, "latitude", "north"); }
bool is_longitude(const Variable& variable) { return is_axis(variable, "longitude", "east"); }

bool is_short_axis(const Variable& variable) {
  constexpr std::int64_t longest = 100'000;
  return variable.type != Type::text && variable.is_coordinate_variable() && !variable.has_records() &&
         variable.dimensions[0].length <= longest;
}

std::optional<std::size_t> first_difference(const Variable& coordinate, std::span<const double> one,
                                            std::span<const double> other) {
  const double turn = is_longitude(coordinate) ? 360 / degrees_per_unit(coordinate.attributes) : INFINITY;
  const auto distance = [&](double a, double b) { return std::abs(std::remainder(a - b, turn)); };
  double largest = 0;
  for (const double value : one) largest = std::fmax(largest, std::abs(value));
  for (std::size_t i = 0; i < one.size(); ++i) {
    const double spacing = std::fmin(i > 0 ? distance(one[i], one[i - 1]) : NAN,
                                     i + 1 < one.size() ? distance(one[i], one[i + 1]) : NAN);
    if (distance(one[i], other[i]) > std::fmax(1e-5 * largest, 0.01 * spacing)) return i;
  }
  return std::nullopt;
}

double degrees_per_unit(const std::vector<Attribute>& attributes) {
  return lowercase(trim(text_of(attributes, "units"))).starts_with("rad") ? 1 / degree : 1;
}

std::optional<Coordinates> Coordinates::find(const Variable& field, const Lookup& lookup) {
  const std::vector<Dimension> own = shape_of(field);
  std::vector<std::string> names = named_in(field.attributes, {"coordinates"});
  for (const Dimension& dimension : own) names.push_back(dimension.name);
  Coordinates found;
  for (const std::string& name : names) {
    const Variable* variable = lookup(name);
    const auto is_own = [&](const Dimension& each) { return std::ranges::count(own, each) > 0; };
    if (variable == nullptr || variable->record_shape().empty() ||
        !std::ranges::all_of(variable->record_shape(), is_own))
      continue;
    if (found.latitude == nullptr && is_latitude(*variable)) found.latitude = variable;
    if (found.longitude == nullptr && is_longitude(*variable)) found.longitude = variable;
  }
  if (found.latitude == nullptr || found.longitude == nullptr) return std::nullopt;
  found.latitude_bounds = bounds_of(*found.latitude, lookup);
  found.longitude_bounds = bounds_of(*found.longitude, lookup);

  found.shape = shape_of(*found.latitude);
  const std::vector<Dimension> other = shape_of(*found.longitude);
  const bool is_rectilinear = found.shape != other && found.shape.size() == 1 && other.size() == 1;
  if (is_rectilinear) {
    const bool comes_first = std::ranges::find(own, other[0]) < std::ranges::find(own, found.shape[0]);
    found.shape.insert(comes_first ? found.shape.begin() : found.shape.end(), other[0]);
  } else {
    found.kind = other.size() == 1 ? Grid::Kind::unstructured : Grid::Kind::curvilinear;
  }
  const auto place = std::ranges::search(own, found.shape);
  if (place.empty() || found.shape.size() > 2 || (!is_rectilinear && found.shape != other)) {
    throw Error(Code::invalid, "the coordinates ", quote(found.latitude->name),
                describe(found.latitude->record_shape()), " and ", quote(found.longitude->name),
                describe(other), " do not span one or two neighbouring dimensions of ", quote(field.name),
                describe(own));
  }
  found.dimensions = {place.begin() - own.begin(), std::ssize(found.shape)};
  return found;
}

std::string Coordinates::advice(const Variable& field) {
  return cat(
      quote(field.name),
      " lacks a latitude or a longitude coordinate. They need the units degrees_north and degrees_east, and "
      "must be named like its dimensions ",
      describe(field.record_shape()), " or in its attribute 'coordinates'");
}

void Coordinates::require_bounds() const {
  for (const auto& [axis, bounds] :
       {std::pair(latitude, latitude_bounds), std::pair(longitude, longitude_bounds)}) {
    const bool is_rectilinear = kind == Grid::Kind::rectilinear;
    if (bounds == nullptr && is_rectilinear && axis->record_shape()[0].length > 1) continue;
    if (bounds == nullptr) {
      throw Error(Code::invalid, "conservative regridding needs the cells' bounds, but ", quote(axis->name),
                  " has none, and they cannot be inferred on this grid. Name a field of them in its "
                  "attribute 'bounds', or use the method bilinear or nearest");
    }
    std::vector<Dimension> cells = shape_of(*bounds);
    const std::int64_t count = cells.empty() ? 0 : cells.back().length;
    if (!cells.empty()) cells.pop_back();
    const bool fits = is_rectilinear ? count == 2
                                     : count >= 3 && count <= limits::cell_corners &&
                                           count == latitude_bounds->dimensions.back().length;
    if (cells != shape_of(*axis) || !fits) {
      throw Error(Code::invalid, "the bounds ", quote(bounds->name), describe(bounds->record_shape()),
                  " must have the dimensions of ", quote(axis->name), ", and then one of ",
                  is_rectilinear ? "2 edges" : cat("3 to ", limits::cell_corners, " corners"));
    }
  }
}

Grid Coordinates::read(const Peers& peers, const Reader& reader, bool with_bounds) const {
  Grid grid{kind, shape.front().length, shape.size() > 1 ? shape.back().length : 1};
  grid.is_transposed = kind == Grid::Kind::rectilinear && shape.front() != latitude->record_shape()[0];
  grid.own_rows = peers.share(grid.rows);
  const auto values = [&](const Variable& axis, const Variable* variable, std::int64_t further_rows) {
    if (variable == nullptr) return std::vector<double>{};
    const Range rows{grid.own_rows.first,
                     std::min(grid.own_rows.count + further_rows, grid.rows - grid.own_rows.first)};
    std::vector<double> result =
        reader(*variable, kind == Grid::Kind::rectilinear ? Range{0, axis.record_shape()[0].length} : rows);
    const double factor = degrees_per_unit(axis.attributes);
    for (double& value : result) value *= factor;
    return result;
  };
  grid.latitudes = values(*latitude, latitude, 1);
  grid.longitudes = values(*longitude, longitude, 1);
  if (with_bounds) {
    grid.latitude_bounds = values(*latitude, latitude_bounds, 0);
    grid.longitude_bounds = values(*longitude, longitude_bounds, 0);
    if (kind != Grid::Kind::rectilinear) grid.corners = latitude_bounds->dimensions.back().length;
  }
  peers.together([&] { check_values(*this, grid, with_bounds); });
  return grid;
}

void require_same_centres(const Grid& grid, const std::function<Position(std::int64_t)>& other,
                          std::string_view other_name) {
  constexpr double tolerance = 0.002 * degree;  // Files often have rounded coordinates.
  const Range own = grid.own_cells();
  for (std::int64_t cell = own.first; cell < own.end(); ++cell) {
    const Position ours = grid.centre(cell);
    const Position theirs = other(cell);
    if (!ours.is_known() || !theirs.is_known() ||
        angle_between(Vector::of(ours), Vector::of(theirs)) <= tolerance)
      continue;
    throw Error(Code::mismatch, "cell ", cell, " lies at ", ours.latitude, " N ", ours.longitude,
                " E, but at ", theirs.latitude, " N ", theirs.longitude, " E in ", other_name);
  }
}

}  // namespace sluice::internal::client

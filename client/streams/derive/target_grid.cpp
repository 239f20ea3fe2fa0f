#include "client/streams/derive/target_grid.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace sluice::internal::client {
namespace {

/// The cells from `first` to `first + count` of an axis whose cell 0 starts at `origin`.
void add_cells(std::int64_t first, std::int64_t count, double origin, double extent, std::int64_t divisions,
               std::vector<double>& centres, std::vector<double>& bounds) {
  const auto at = [&](double index) { return origin + extent * index / static_cast<double>(divisions); };
  for (std::int64_t i = first; i < first + count; ++i) {
    const auto index = static_cast<double>(i);
    centres.push_back(at(index + 0.5));
    bounds.insert(bounds.end(), {at(index), at(index + 1)});
  }
}

/// A region keeps the cells of the global grid whose centres lie in it.
Grid regular_grid(const GridRule& rule) {
  std::vector<double> region = rule.region.empty() ? std::vector<double>{-90, 90, 0, 360} : rule.region;
  if (region[3] < region[2]) region[3] += 360;
  const auto within = [](double low, double high, double extent, std::int64_t divisions) {
    const double scale = static_cast<double>(divisions) / extent;
    const auto first = static_cast<std::int64_t>(std::ceil(low * scale - 0.5 - 1e-9));
    return Range{first, std::min(divisions, static_cast<std::int64_t>(std::floor(high * scale - 0.5 + 1e-9)) +
                                                1 - first)};
  };
  const Range rows = within(region[0] + 90, region[1] + 90, 180, rule.latitudes);
  const Range columns = within(region[2], region[3], 360, rule.longitudes);
  if (rows.count <= 0 || columns.count <= 0)
    throw Error(Code::invalid,
                "its region holds no cell; 'lat' and 'lon' count the cells of the whole globe");
  Grid grid{Grid::Kind::rectilinear, rows.count, columns.count};
  add_cells(rows.first, rows.count, -90, 180, rule.latitudes, grid.latitudes, grid.latitude_bounds);
  add_cells(columns.first, columns.count, 0, 360, rule.longitudes, grid.longitudes, grid.longitude_bounds);
  return grid;
}

Grid station_grid(const GridRule& rule, const Peers& peers) {
  Grid grid{Grid::Kind::unstructured, std::ssize(rule.stations)};
  const Range own = peers.share(grid.rows);
  for (const Station& station : std::span(rule.stations).subspan(own.first, own.count)) {
    grid.latitudes.push_back(station.latitude);
    grid.longitudes.push_back(station.longitude);
  }
  return grid;
}

/// Map files list every cell, even of a rectilinear grid. This gives such a grid its two axes again.
Grid with_axes_if_rectilinear(Grid grid, const Peers& peers) {
  if (grid.kind != Grid::Kind::curvilinear) return grid;
  Grid result{Grid::Kind::rectilinear, grid.rows, grid.columns};
  const auto add = [&](std::int64_t cell, double Position::* part, std::vector<double>& centres,
                       std::vector<double>& bounds) {
    centres.push_back(grid.centre(cell).*part);
    double low = 0;
    double high = 0;
    for (std::int64_t i = 0; i < grid.corners; ++i) {
      low = std::min(low, eastward(centres.back(), grid.corner(cell, i).*part));
      high = std::max(high, eastward(centres.back(), grid.corner(cell, i).*part));
    }
    if (grid.corners > 0) bounds.insert(bounds.end(), {centres.back() + low, centres.back() + high});
  };
  const Range own = grid.own_cells();
  for (std::int64_t cell = own.first; cell < own.end(); ++cell) {
    if (cell % grid.columns == 0) add(cell, &Position::latitude, result.latitudes, result.latitude_bounds);
    if (cell < grid.columns) add(cell, &Position::longitude, result.longitudes, result.longitude_bounds);
  }
  for (auto* values :
       {&result.latitudes, &result.longitudes, &result.latitude_bounds, &result.longitude_bounds}) {
    *values = peers.concatenate(*values);
    for (double& value : *values) value = std::round(value * 1e10) / 1e10;  // They may have been radians.
  }
  bool fits = true;
  for (std::int64_t cell = own.first; cell < own.end(); ++cell) {
    fits = fits && std::abs(grid.centre(cell).latitude - result.centre(cell).latitude) < 1e-9 &&
           std::abs(grid.centre(cell).longitude - result.centre(cell).longitude) < 1e-9;
  }
  if (!peers.all(fits)) return grid;
  // A coordinate must rise or fall, so it may not jump from 360 to 0.
  for (std::int64_t i = grid.columns - 1; i-- > 0;) {
    const double turns = 360 * std::round((result.longitudes[i] - result.longitudes[i + 1]) / 360);
    result.longitudes[i] -= turns;
    for (std::int64_t k = 0; k < 2 && grid.corners > 0; ++k) result.longitude_bounds[2 * i + k] -= turns;
  }
  for (std::size_t i = 0;
       result.latitudes.front() > result.latitudes.back() && i < result.latitude_bounds.size(); i += 2)
    std::swap(result.latitude_bounds[i], result.latitude_bounds[i + 1]);
  return result;
}

void add_axis(TargetGrid& target, bool is_latitude, const Peers& peers, FieldStore& store) {
  const Grid& grid = target.cells;
  const bool is_rectilinear = grid.kind == Grid::Kind::rectilinear;
  const std::string name = is_latitude ? "lat" : "lon";
  const std::string meaning = is_latitude ? "latitude" : "longitude";
  const bool has_bounds = is_rectilinear ? !grid.latitude_bounds.empty() : grid.corners > 0;
  const std::string axis = is_latitude ? "Y" : "X";
  FieldStore::Definition definition{
      name, Type::f64, is_rectilinear ? std::vector{target.shape[is_latitude ? 0 : 1]} : target.shape,
      is_rectilinear ? even_layout(peers, {}) : target.layout,
      text_attributes({{"standard_name", meaning},
                       {"long_name", meaning},
                       {"units", is_latitude ? "degrees_north" : "degrees_east"},
                       {"axis", is_rectilinear ? axis : ""},
                       {"bounds", has_bounds ? name + "_bnds" : ""}})};
  target.companions[name] = &store.add_companion(
      definition, std::as_bytes(std::span(is_latitude ? grid.latitudes : grid.longitudes)));
  if (!is_rectilinear) target.auxiliary += name + ' ';
  if (!has_bounds) return;
  definition.name = name + "_bnds";
  definition.shape.push_back(is_rectilinear ? Dimension{"bnds", 2} : Dimension{"corners", grid.corners});
  definition.attributes.clear();
  target.companions[definition.name] = &store.add_companion(
      definition, std::as_bytes(std::span(is_latitude ? grid.latitude_bounds : grid.longitude_bounds)));
}

void add_station_names(TargetGrid& target, const Peers& peers, FieldStore& store) {
  std::size_t width = 0;
  for (const Station& station : target.rule.stations) width = std::max(width, station.name.size());
  std::string letters;
  for (const Station& station : target.rule.stations)
    letters += station.name + std::string(width - station.name.size(), '\0');
  const std::string name = "station_name";
  target.companions[name] = &store.add_companion(
      {name,
       Type::text,
       {target.shape[0], {"name_length", static_cast<std::int64_t>(width)}},
       even_layout(peers, {}),
       text_attributes(
           {{"long_name", "station name"}, {"cf_role", "timeseries_id"}, {"_Encoding", "utf-8"}})},
      std::as_bytes(std::span(letters)));
  target.auxiliary += name;
}

}  // namespace

TargetGrid::TargetGrid(const GridRule& given, const Peers& peers, FileReader& reader, FieldStore& store)
    : rule(given) {
  if (!rule.map_file.empty()) {
    cells = with_axes_if_rectilinear(map.emplace(peers, reader, rule.map_file).read_target(), peers);
  } else {
    cells = rule.stations.empty() ? regular_grid(rule) : station_grid(rule, peers);
  }
  cells.own_rows = peers.share(cells.rows);
  switch (cells.kind) {
    case Grid::Kind::rectilinear: shape = {{"lat", cells.rows}, {"lon", cells.columns}}; break;
    case Grid::Kind::curvilinear: shape = {{"y", cells.rows}, {"x", cells.columns}}; break;
    case Grid::Kind::unstructured: shape = {{map ? "cell" : "station", cells.rows}}; break;
  }
  layout = even_layout(peers, shape);
  add_axis(*this, true, peers, store);
  add_axis(*this, false, peers, store);
  if (!rule.stations.empty()) add_station_names(*this, peers, store);
}

}  // namespace sluice::internal::client

#include "client/bindings/xios/grids/selections.hpp"

#include <algorithm>
#include <cmath>

namespace sluice::internal::xios {
namespace {

/// For each dimension of the result, the source's index for each of its own.
using IndexMaps = std::vector<Indices>;

template <class T>
std::vector<T> mapped(const std::vector<T>& values, const Indices& map, std::int64_t width = 1) {
  std::vector<T> result;
  for (std::size_t i = 0; i < map.size() && !values.empty(); ++i)
    result.insert(result.end(), &values[map[i] * width], &values[map[i] * width] + width);
  return result;
}

std::int64_t source_of(const IndexMaps& maps, const Component& source, std::int64_t cell) {
  const std::int64_t row = std::ssize(maps.back());
  return (maps.size() == 2 ? maps[0][cell / row] * source.lengths[1] : 0) + maps.back()[cell % row];
}

/// Collective. Makes a component of these cells, with the coordinates of their sources.
Component mapped_component(GridStore& grids, const Component& source, const Element& target,
                           const IndexMaps& maps, Indices cells) {
  Component result{&target, source.form, {}, std::move(cells)};
  for (std::size_t d = 0; d < maps.size(); ++d) {
    result.lengths.push_back(std::ssize(maps[d]));
    result.coordinates.at(d) = mapped(source.coordinates.at(d), maps[d]);
    result.bounds.at(d) = mapped(source.bounds.at(d), maps[d], 2);
  }
  result.labels = mapped(source.labels, maps[0]);
  Indices sources;
  for (const std::int64_t cell : result.cells) sources.push_back(source_of(maps, source, cell));
  for (const auto member : cell_value_members) result.*member = grids.fetch(source, source.*member, sources);
  return result;
}

/// For maps that repeat no index: each rank keeps those of its cells that the result has.
std::pair<Component, Indices> keep_in_place(GridStore& grids, const Component& source, const Element& target,
                                            const IndexMaps& maps) {
  IndexMaps inverses;
  for (std::size_t d = 0; d < maps.size(); ++d) {
    Indices& inverse = inverses.emplace_back(source.lengths[d], no_index);
    for (std::int64_t i = 0; i < std::ssize(maps[d]); ++i) inverse[maps[d][i]] = i;
  }
  Indices cells;
  Indices sources;
  Indices positions;
  for (std::int64_t at = 0; at < source.count(); ++at) {
    const std::int64_t column = inverses.back()[source.cells[at] % source.lengths.back()];
    const std::int64_t row = maps.size() == 2 ? inverses[0][source.cells[at] / source.lengths[1]] : 0;
    if (column == no_index || row == no_index) continue;
    positions.push_back(source.storage.positions[at] == no_index ? no_index : std::ssize(cells));
    cells.push_back(row * std::ssize(maps.back()) + column);
    sources.push_back(source.cells[at]);
  }
  Component result = mapped_component(grids, source, target, maps, std::move(cells));
  result.storage.positions = std::move(positions);
  return {std::move(result), std::move(sources)};
}

Indices range_of(const Element& zoom, std::string_view begin_name, std::string_view count_name,
                 std::int64_t length) {
  const std::int64_t begin = integer_within(zoom, begin_name, 0, 0, length - 1);
  return consecutive(begin, integer_within(zoom, count_name, length - begin, 1, length - begin));
}

CellSelection zoomed(GridStore& grids, const Component& source, const Element& target, const Element& zoom) {
  IndexMaps maps;
  if (source.is_domain()) {
    const Indices rows = range_of(zoom, "jbegin", "nj", source.total() / source.lengths.back());
    if (source.lengths.size() == 2) maps.push_back(rows);
  }
  maps.push_back(range_of(zoom, source.is_domain() ? "ibegin" : "begin", source.is_domain() ? "ni" : "n",
                          source.lengths.back()));
  auto [component, sources] = keep_in_place(grids, source, target, maps);
  return {&grids.add(std::move(component)), std::move(sources)};
}

CellSelection reordered(GridStore& grids, const Component& source, const Element& target,
                        const Element& reorder) {
  IndexMaps maps{consecutive(0, source.lengths[0]), consecutive(0, source.lengths[1])};
  if (reorder.flag("invert_lat")) std::ranges::reverse(maps[0]);
  const double fraction = std::fmod(reorder.number("shift_lon_fraction").value_or(0), 1);
  const auto shift = static_cast<std::int64_t>(fraction * static_cast<double>(source.lengths[1]));
  std::ranges::rotate(maps[1], shift > 0 ? maps[1].end() - shift : maps[1].begin() - shift);
  auto [component, sources] = keep_in_place(grids, source, target, maps);
  if (reorder.has("min_lon") || reorder.has("max_lon")) {
    const auto least = reorder.required<double>("min_lon");
    const auto most = reorder.required<double>("max_lon");
    for (auto* values : {&component.coordinates[1], &component.bounds[1], &component.longitudes.values,
                         &component.longitude_corners.values}) {
      for (double& each : *values) each += each > most ? least - most : (each < least ? most - least : 0);
    }
  }
  return {&grids.add(std::move(component)), std::move(sources)};
}

/// Each rank's block gets a halo of one cell, and the whole domain a border.
CellSelection expanded(GridStore& grids, const Component& source, const Element& target,
                       const Element& expansion) {
  const auto box = source.box();
  if (!box) throw expansion.error("Sluice supports it only where each rank has one block of the domain");
  IndexMaps maps;
  std::vector<Indices> own;
  for (const int d : {0, 1}) {
    Indices& map = maps.emplace_back(consecutive(-1, source.lengths[d] + 2));
    map.front() = source.lengths[d] - 1;
    map.back() = 0;
    own.push_back(consecutive(box->start[d], source.count() > 0 ? box->count[d] + 2 : 0));
  }
  const std::int64_t rows = std::ssize(maps[0]);
  const std::int64_t row = std::ssize(maps[1]);
  Component component =
      mapped_component(grids, source, target, maps, expand(combine({own[1], own[0]}, {row, rows})));
  Indices sources;
  for (const std::int64_t cell : component.cells) {
    const bool is_outside = (!expansion.flag("i_periodic") && cell % row % (row - 1) == 0) ||
                            (!expansion.flag("j_periodic") && cell / row % (rows - 1) == 0);
    sources.push_back(is_outside ? no_index : source_of(maps, source, cell));
  }
  return {&grids.add(std::move(component)), std::move(sources)};
}

CellSelection inverted(GridStore& grids, const Component& source, const Element& target) {
  IndexMaps maps{consecutive(0, source.total())};
  std::ranges::reverse(maps[0]);
  return {&grids.add(mapped_component(grids, source, target, maps, source.cells)),
          mapped(maps[0], source.cells)};
}

CellSelection row_or_column(const Component& source, const Component& axis, const Element& extraction) {
  const bool is_row = extraction.required<std::string>("direction") == "iDir";
  const std::int64_t row = source.lengths.back();
  const std::int64_t rows = source.total() / row;
  const std::int64_t position =
      integer_within(extraction, "position", std::nullopt, 0, (is_row ? rows : row) - 1);
  if (axis.total() != (is_row ? row : rows))
    throw extraction.error("its axis has ", axis.total(), " points, but the domain has ", is_row ? row : rows,
                           " in that direction");
  CellSelection selection{&axis};
  for (const std::int64_t cell : axis.cells)
    selection.sources.push_back(is_row ? position * row + cell : cell * row + position);
  return selection;
}

}  // namespace

std::optional<CellSelection> select_cells(GridStore& grids, const Component& source, const Element& target,
                                          const Element& transformation) {
  const auto is = [&](std::string_view kind) { return transformation.is(kind); };
  if (is("zoom_domain") || is("extract_domain") || is("zoom_axis") || is("extract_axis"))
    return zoomed(grids, source, target, transformation);
  if (is("reorder_domain") || is("expand_domain")) {
    if (source.lengths.size() != 2)
      throw transformation.error("Sluice supports it only on a rectilinear or curvilinear domain");
    return (is("reorder_domain") ? reordered : expanded)(grids, source, target, transformation);
  }
  if (is("inverse_axis")) return inverted(grids, source, target);
  if (is("extract_domain_to_axis")) return row_or_column(source, grids.component(target), transformation);
  if (!is("extract_axis_to_scalar") && !is("duplicate_scalar_to_axis")) return std::nullopt;
  const Component& result = grids.component(target);
  const std::int64_t cell =
      is("duplicate_scalar_to_axis")
          ? 0
          : integer_within(transformation, "position", std::nullopt, 0, source.total() - 1);
  return CellSelection{&result, Indices(result.count(), cell)};
}

}  // namespace sluice::internal::xios

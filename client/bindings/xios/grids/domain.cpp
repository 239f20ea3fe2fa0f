#include "client/bindings/xios/grids/domain.hpp"

#include <algorithm>
#include <cmath>

#include "protocol/base/limits.hpp"

namespace sluice::internal::xios {
namespace {

using Form = Component::Form;

const Element* generator_of(const Element& domain) {
  for (const Element* each : domain.reference_chain()) {
    const std::vector<Element*> generators = each->members("generate_rectilinear_domain");
    if (!generators.empty()) return generators.front();
  }
  return nullptr;
}

Form form_of(const Element& domain) {
  if (!domain.has("type") && generator_of(domain) != nullptr) return Form::rectilinear;
  const auto type = domain.required<std::string>("type");
  if (type == "rectilinear") return Form::rectilinear;
  return type == "curvilinear" ? Form::curvilinear : Form::unstructured;
}

/// Tells where a domain's cell lies in an array that covers a block of the rank's part.
struct Block {
  std::int64_t i_begin = 0;
  std::int64_t j_begin = 0;
  std::int64_t ni = 0;
  std::int64_t nj = 0;

  [[nodiscard]] std::int64_t position_of(std::int64_t i, std::int64_t j) const {
    const bool is_inside = i >= i_begin && i < i_begin + ni && j >= j_begin && j < j_begin + nj;
    return is_inside ? (j - j_begin) * ni + i - i_begin : no_index;
  }
};

Storage storage_of(const Element& domain, const DomainPart& part) {
  const std::int64_t count = std::ssize(part.cells);
  const bool is_plane = integer_within(domain, "data_dim", 1, 1, 2) == 2;
  // A one-dimensional array sees the part as a single row.
  const Block own{0, 0, is_plane ? part.ni : count, is_plane ? part.nj : 1};
  const Block data{domain.integer("data_ibegin").value_or(0),
                   is_plane ? domain.integer("data_jbegin").value_or(0) : 0,
                   integer_within(domain, "data_ni", own.ni, 0),
                   is_plane ? integer_within(domain, "data_nj", own.nj, 0) : 1};
  Storage storage{{data.ni, data.nj}, Indices(count, no_index)};
  const Array* columns = domain.array("data_i_index");
  if (columns == nullptr) {
    if (domain.has("data_j_index")) throw domain.error("'data_j_index' needs 'data_i_index'");
    for (std::int64_t cell = 0; cell < count; ++cell)
      storage.positions[cell] = data.position_of(cell % own.ni, cell / own.ni);
    return storage;
  }
  storage.shape = {std::ssize(columns->numbers)};
  const Array* rows = array_of_size(domain, "data_j_index", storage.size());
  if (is_plane && rows == nullptr) throw domain.error("with data_dim 2, 'data_i_index' needs 'data_j_index'");
  for (std::int64_t position = 0; position < storage.size(); ++position) {
    const std::int64_t cell =
        own.position_of(std::llround(columns->numbers[position]) + data.i_begin,
                        is_plane ? std::llround(rows->numbers[position]) + data.j_begin : 0);
    if (cell != no_index) storage.positions[cell] = position;
  }
  return storage;
}

std::vector<Storage> tiles_of(const Element& domain, const DomainPart& part) {
  const std::int64_t count = integer_within(domain, "ntiles", 0, 0);
  std::vector<Storage> tiles;
  for (std::int64_t index = 0; index < count; ++index) {
    const auto entry = [&](std::string_view name,
                           std::optional<std::int64_t> otherwise = {}) -> std::int64_t {
      const Array* values = array_of_size(domain, name, count);
      if (values == nullptr && !otherwise) throw domain.error("'ntiles' needs ", quote(name));
      return values != nullptr ? std::llround(values->numbers[index]) : *otherwise;
    };
    const Block tile{entry("tile_ibegin"), entry("tile_jbegin"), entry("tile_ni"), entry("tile_nj")};
    const Block data{tile.i_begin + entry("tile_data_ibegin", 0), tile.j_begin + entry("tile_data_jbegin", 0),
                     entry("tile_data_ni", tile.ni), entry("tile_data_nj", tile.nj)};
    Storage& storage = tiles.emplace_back(Storage{{data.ni, data.nj}});
    for (std::int64_t cell = 0; cell < std::ssize(part.cells); ++cell) {
      const std::int64_t i = cell % part.ni;
      const std::int64_t j = cell / part.ni;
      storage.positions.push_back(tile.position_of(i, j) != no_index ? data.position_of(i, j) : no_index);
    }
  }
  return tiles;
}

/// The value of NAME_1d or of NAME_2d.
std::string given_form(const Element& domain, const std::string& name) {
  if (domain.has(name + "_1d") && domain.has(name + "_2d"))
    throw domain.error("it has both ", quote(name + "_1d"), " and ", quote(name + "_2d"));
  return name + (domain.has(name + "_2d") ? "_2d" : "_1d");
}

CellValues cell_values(const Element& domain, const Peers& peers, const std::string& name, std::int64_t count,
                       std::int64_t width) {
  const Array* array = array_of_size(domain, name, count * width);
  if (!peers.any(array != nullptr)) return {};
  if (array == nullptr && count > 0) throw domain.error("only some ranks give its ", quote(name));
  return {width, array != nullptr ? array->numbers : std::vector<double>{}};
}

/// The two outer values of each cell's corners.
CellValues extremes_of(const CellValues& corners, bool wraps) {
  CellValues extremes{corners.width > 0 ? 2 : 0};
  for (std::size_t at = 0; at < corners.values.size(); at += corners.width) {
    std::vector<double> own(&corners.values[at], &corners.values[at] + corners.width);
    for (double& each : own)
      each -= wraps && std::abs(each - own[0]) < 360 ? 360 * std::round((each - own[0]) / 360) : 0;
    extremes.values.insert(extremes.values.end(), {std::ranges::min(own), std::ranges::max(own)});
  }
  return extremes;
}

/// `dimension` is 0 for the latitudes, and 1 for the longitudes.
void read_rectilinear_axis(Component& domain, const DomainPart& part, const Peers& peers, int dimension) {
  const Element& element = *domain.element;
  const std::string name = given_form(element, dimension == 0 ? "latvalue" : "lonvalue");
  const Array* given = element.array(name);
  const bool is_per_cell = given != nullptr && std::ssize(given->numbers) == domain.count();
  const CellValues listed = cell_values(
      element, peers, name, is_per_cell ? domain.count() : (dimension == 0 ? part.nj : part.ni), 1);
  Indices indices;
  CellValues centres{listed.width};
  for (std::int64_t at = 0; at < domain.count(); ++at) {
    indices.push_back(dimension == 0 ? domain.cells[at] / part.ni_glo : domain.cells[at] % part.ni_glo);
    if (listed.width > 0)
      centres.values.push_back(
          listed.values[is_per_cell ? at : (dimension == 0 ? at / part.ni : at % part.ni)]);
  }
  const std::int64_t length = domain.lengths[dimension];
  domain.coordinates.at(dimension) = whole_axis(peers, length, indices, centres);
  domain.bounds.at(dimension) = whole_axis(
      peers, length, indices,
      extremes_of(dimension == 0 ? domain.latitude_corners : domain.longitude_corners, dimension == 1));
}

/// Spaces the values evenly, unless the domain has them and the generator says nothing about them.
void generate_axis(Component& domain, const Element& generator, int dimension) {
  const std::string axis = dimension == 0 ? "lat" : "lon";
  const auto first = generator.number(axis + "_start");
  const auto last = generator.number(axis + "_end");
  const auto low = generator.number("bounds_" + axis + "_start");
  const auto high = generator.number("bounds_" + axis + "_end");
  std::vector<double>& centres = domain.coordinates.at(dimension);
  if (!centres.empty() && !first && !last && !low && !high) return;
  const auto length = static_cast<double>(domain.lengths[dimension]);
  const double extent = dimension == 0 ? 180 : 360;
  double edge = low.value_or(high ? *high - extent : (dimension == 0 ? -90 : 0));
  double spacing = (high.value_or(edge + extent) - edge) / length;
  if (first && last && length > 1) spacing = (*last - *first) / (length - 1);
  if (first || last) edge = first ? *first - spacing / 2 : *last - (length - 0.5) * spacing;
  centres.clear();
  std::vector<double>& bounds = domain.bounds.at(dimension) = {};
  for (std::int64_t i = 0; i < domain.lengths[dimension]; ++i) {
    const auto at = static_cast<double>(i);
    centres.push_back(edge + (at + 0.5) * spacing);
    for (const double each : {edge + at * spacing, edge + (at + 1) * spacing})
      bounds.push_back(dimension == 0 ? std::clamp(each, -90.0, 90.0) : each);
  }
}

void read_geometry(Component& domain, const DomainPart& part, const Peers& peers) {
  const Element& element = *domain.element;
  const auto values = [&](const std::string& name, std::int64_t width) {
    return cell_values(element, peers, name, domain.count(), width);
  };
  const Array* corners = element.array(given_form(element, "bounds_lon"));
  const std::int64_t width =
      integer_within(element, "nvertex", corners != nullptr ? corners->shape[0] : 4, 0, limits::cell_corners);
  domain.latitude_corners = values(given_form(element, "bounds_lat"), width);
  domain.longitude_corners = values(given_form(element, "bounds_lon"), width);
  if (domain.latitude_corners.width != domain.longitude_corners.width)
    throw element.error("it needs the bounds of both its latitudes and its longitudes");
  domain.areas = values("area", 1);
  if (domain.form != Form::rectilinear) {
    domain.latitudes = values(given_form(element, "latvalue"), 1);
    domain.longitudes = values(given_form(element, "lonvalue"), 1);
    return;
  }
  for (const int dimension : {0, 1}) {
    read_rectilinear_axis(domain, part, peers, dimension);
    if (const Element* generator = generator_of(element)) generate_axis(domain, *generator, dimension);
  }
}

}  // namespace

DomainPart part_of_domain(const Element& element, const Peers& peers) {
  const bool is_list = form_of(element) == Form::unstructured;
  DomainPart part{integer_within(element, "ni_glo", std::nullopt, 1),
                  integer_within(element, "nj_glo", is_list ? std::optional(1) : std::nullopt, 1)};
  const Array* columns = element.array("i_index");
  const bool is_divided =
      generator_of(element) != nullptr && columns == nullptr && !element.has("ni") && !element.has("nj");
  const Range own_columns = is_divided && is_list ? peers.share(part.ni_glo) : Range{0, part.ni_glo};
  const Range own_rows = is_divided && !is_list ? peers.share(part.nj_glo) : Range{0, part.nj_glo};
  const std::int64_t i_begin = element.integer("ibegin").value_or(own_columns.first);
  const std::int64_t j_begin = element.integer("jbegin").value_or(own_rows.first);
  part.nj = integer_within(element, "nj", columns != nullptr ? 1 : own_rows.count, 0);
  part.ni =
      integer_within(element, "ni",
                     columns != nullptr ? std::ssize(columns->numbers) / std::max<std::int64_t>(part.nj, 1)
                                        : own_columns.count,
                     0);
  if (columns == nullptr && (part.ni > part.ni_glo || part.nj > part.nj_glo))
    throw element.error("its part of ", part.ni, " by ", part.nj, " cells is larger than the whole");
  array_of_size(element, "i_index", part.ni * part.nj);
  const Array* rows = array_of_size(element, "j_index", part.ni * part.nj);
  for (std::int64_t at = 0; at < part.ni * part.nj; ++at) {
    const std::int64_t i = columns != nullptr ? std::llround(columns->numbers[at]) : i_begin + at % part.ni;
    const std::int64_t j = rows != nullptr ? std::llround(rows->numbers[at]) : j_begin + at / part.ni;
    if (i < 0 || i >= part.ni_glo || j < 0 || j >= part.nj_glo) {
      throw element.error("rank ", peers.rank(), " has the cell i = ", i, ", j = ", j, ", outside its ",
                          part.ni_glo, " by ", part.nj_glo, " cells. Indices count from 0");
    }
    part.cells.push_back(j * part.ni_glo + i);
  }
  return part;
}

Component make_domain(const Element& element, const Peers& peers) {
  const DomainPart part = part_of_domain(element, peers);
  Component domain{&element,   form_of(element),          {part.nj_glo, part.ni_glo},
                   part.cells, storage_of(element, part), tiles_of(element, part)};
  if (domain.form == Form::unstructured) domain.lengths = {domain.total()};
  if (const Array* mask = array_of_size(element, given_form(element, "mask"), domain.count())) {
    for (std::int64_t cell = 0; cell < domain.count(); ++cell) {
      if (mask->numbers[cell] == 0) domain.storage.positions[cell] = no_index;
    }
  }
  domain.finish(peers);
  read_geometry(domain, part, peers);
  return domain;
}

}  // namespace sluice::internal::xios

#include "client/bindings/xios/files/grid_variables.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "client/bindings/xios/files/mesh_variables.hpp"

namespace sluice::internal::xios {
namespace {

using Form = Component::Form;

/// A domain's names in one file. Each pair is for the latitude, and then for the longitude.
struct DomainNames {
  std::vector<Dimension> dimensions;
  std::array<std::string, 2> centres;
  std::array<std::string, 2> corners;

  DomainNames(const Component& domain, const std::string& suffix) {
    const Element& element = *domain.element;
    const std::array<std::string, 2> axes{"lat", "lon"};
    const std::array<std::string, 2> curvilinear_dimensions{"y", "x"};
    for (std::size_t d = 0; d < 2; ++d) {
      const std::string& axis = axes.at(d);
      const std::string centre =
          element.text(axis + "_name").value_or(domain.form == Form::curvilinear ? "nav_" + axis : axis);
      centres.at(d) = centre + suffix;
      corners.at(d) = element.text("bounds_" + axis + "_name").value_or("bounds_" + centres.at(d));
      if (domain.form == Form::unstructured) continue;
      const std::string usual = domain.form == Form::curvilinear ? curvilinear_dimensions.at(d) : centre;
      dimensions.push_back(
          {element.text(d == 0 ? "dim_j_name" : "dim_i_name").value_or(usual) + suffix, domain.lengths[d]});
    }
    if (dimensions.empty())
      dimensions = {{element.text("dim_i_name").value_or("cell") + suffix, domain.total()}};
  }
};

bool has_nan(const std::vector<double>& values) {
  return std::ranges::any_of(values, [](double each) { return std::isnan(each); });
}

bool are_same(const std::vector<double>& one, const std::vector<double>& other) {
  return std::ranges::equal(std::as_bytes(std::span(one)), std::as_bytes(std::span(other)));
}

/// Whether some pair of angles differs by more than rounding. NaN stands for an unknown one.
bool are_apart(const std::vector<double>& one, const std::vector<double>& other) {
  for (std::size_t i = 0; i < std::min(one.size(), other.size()); ++i) {
    if (std::abs(std::remainder(one[i] - other[i], 360)) > 1e-3) return true;
  }
  return false;
}

/// Collective. Two domains of one name may differ in their halos and masks, but share their coordinates.
bool are_centres_apart(GridStore& grids, const Component& one, const Component& other) {
  if (one.lengths != other.lengths) return false;  // Defining the dimensions reports that.
  bool is_apart = are_apart(one.coordinates[0], other.coordinates[0]) ||
                  are_apart(one.coordinates[1], other.coordinates[1]);
  for (const auto member : {&Component::latitudes, &Component::longitudes}) {
    if ((one.*member).width == 1 && (other.*member).width == 1)
      is_apart =
          are_apart(grids.fetch(one, one.*member, other.cells).values, (other.*member).values) || is_apart;
  }
  return grids.peers().any(is_apart);
}

}  // namespace

GridVariables::GridVariables(FileEnvironment& environment, FileDefinition& definition, const Element& file,
                             const std::vector<const Grid*>& grids)
    : grids_(environment.grids), definition_(definition) {
  std::map<std::string, Components> by_name;
  for (const Grid* grid : grids) {
    for (const Component* each : grid->components) {
      if (!each->is_domain()) continue;
      Components& known = by_name[each->element->output_name()];
      if (std::ranges::count(known, each) == 0) known.push_back(each);
    }
  }
  has_several_domains_ = by_name.size() > 1;
  if (file.text("convention") != "UGRID") return;
  for (auto& [name, parts] : by_name) {
    std::erase_if(parts, [](const Component* each) { return each->form != Form::unstructured; });
    if (!parts.empty()) mesh_parts_.merge(define_mesh(environment, definition, name, parts));
  }
}

GridInFile GridVariables::describe_domain(const Component& domain) {
  const std::string name = domain.element->output_name();
  const std::string suffix = has_several_domains_ ? '_' + name : "";
  const DomainNames names(domain, suffix);
  const bool is_rectilinear = domain.form == Form::rectilinear;
  GridInFile result{names.dimensions};
  for (std::size_t d = 0; d < 2; ++d) {
    if (!is_rectilinear || names.centres.at(d) != names.dimensions[d].name)
      result.coordinates.push_back(names.centres.at(d));
  }
  if (domain.areas.width > 0) result.attributes.text("cell_measures", "area: area" + suffix);
  if (const auto [known, is_new] = domains_.emplace(name, &domain); !is_new) {
    if (known->second == &domain || !are_centres_apart(grids_, *known->second, domain)) return result;
    throw domain.element->error("the file has another domain called ", quote(name),
                                ", with other coordinates; give one another 'name'");
  }

  const Grid& grid = grids_.grid({&domain});
  const Type type = type_in_file(*domain.element);
  const auto define_cells = [&](const std::string& variable, const CellValues& values, bool has_corners,
                                const AttributeList& attributes) {
    if (values.width == 0) return;
    std::vector<Dimension> dimensions = names.dimensions;
    if (has_corners) dimensions.push_back({"nvertex" + suffix, values.width});
    definition_.define_coordinate(
        {variable, type, dimensions, attributes, grids_.layout(grid, names.dimensions)}, values.values,
        grids_.has_holes(grid));
  };
  for (const Dimension& each : std::views::reverse(names.dimensions)) definition_.define_dimension(each);
  for (std::size_t d = 0; d < 2; ++d) {
    AttributeList attributes;
    if (is_rectilinear) attributes.text("axis", d == 0 ? "Y" : "X");
    attributes.text("standard_name", d == 0 ? "latitude" : "longitude")
        .text("long_name", d == 0 ? "Latitude" : "Longitude")
        .text("units", d == 0 ? "degrees_north" : "degrees_east");
    if (domain.latitude_corners.width > 0) attributes.text("bounds", names.corners.at(d));
    if (const std::vector<double>& values = domain.coordinates.at(d); !values.empty())
      definition_.define_coordinate({names.centres.at(d), type, {names.dimensions[d]}, attributes}, values,
                                    has_nan(values));
    define_cells(names.centres.at(d), d == 0 ? domain.latitudes : domain.longitudes, false, attributes);
  }
  define_cells(names.corners[1], domain.longitude_corners, true, {});
  define_cells(names.corners[0], domain.latitude_corners, true, {});
  define_cells("area" + suffix, domain.areas, false,
               AttributeList().text("standard_name", "cell_area").text("units", "m2"));
  return result;
}

/// A scalar is like an axis without a dimension.
GridInFile GridVariables::describe_axis(const Component& axis) {
  const Element& element = *axis.element;
  const bool is_scalar = axis.form == Form::scalar;
  const std::string name = element.output_name();
  std::vector<Dimension> dimensions;
  if (!is_scalar) dimensions = {{element.text("dim_name").value_or(name), axis.total()}};
  GridInFile result{dimensions};
  if (axis.labels.empty() && axis.coordinates[0].empty()) return result;
  if (is_scalar || dimensions[0].name != name) result.coordinates.push_back(name);
  if (const auto [known, is_new] = axes_.emplace(name, &axis); !is_new) {
    if (are_same(known->second->coordinates[0], axis.coordinates[0]) && known->second->labels == axis.labels)
      return result;
    throw element.error("the file has another axis called ", quote(name),
                        ", with other values; give one another 'name'");
  }
  const auto of_axis = [&](std::string_view attribute) {
    return is_scalar ? std::nullopt : element.text(attribute);
  };
  AttributeList attributes;
  attributes.text("name", name)
      .text("standard_name", element.text("standard_name"))
      .text("long_name", element.text("long_name"));
  attributes.text("units", element.text("unit"))
      .text("axis", element.text("axis_type"))
      .text("positive", element.text("positive"));
  attributes.text("formula", of_axis("formula")).text("formula_terms", of_axis("formula_term"));
  if (!axis.labels.empty()) {
    dimensions.push_back({"str_len", 255});
    definition_.define_labels({name, Type::text, dimensions, attributes}, axis.labels);
    return result;
  }
  const std::string bounds = element.text("bounds_name").value_or(name + "_bounds");
  if (!axis.bounds[0].empty()) attributes.text("bounds", bounds);
  definition_.define_coordinate({name, type_in_file(element), dimensions, attributes}, axis.coordinates[0],
                                has_nan(axis.coordinates[0]));
  if (axis.bounds[0].empty()) return result;
  dimensions.push_back({bounds_dimension, 2});
  AttributeList of_bounds;
  of_bounds.text("standard_name", of_axis("standard_name")).text("units", of_axis("unit"));
  of_bounds.text("formula", of_axis("formula_bounds")).text("formula_terms", of_axis("formula_term_bounds"));
  definition_.define_coordinate({bounds, type_in_file(element), dimensions, of_bounds}, axis.bounds[0],
                                has_nan(axis.bounds[0]));
  return result;
}

GridInFile GridVariables::describe(const Grid& grid) {
  // The variables are defined in the grid's order, but its slowest dimension is listed first.
  GridInFile result;
  for (const Component* each : grid.components) {
    const GridInFile own = mesh_parts_.contains(each)
                               ? mesh_parts_.at(each)
                               : (each->is_domain() ? describe_domain(*each) : describe_axis(*each));
    result.dimensions.insert(result.dimensions.begin(), own.dimensions.begin(), own.dimensions.end());
    result.coordinates.insert(result.coordinates.begin(), own.coordinates.begin(), own.coordinates.end());
    if (!own.attributes.attributes().empty()) result.attributes = own.attributes;
  }
  return result;
}

}  // namespace sluice::internal::xios

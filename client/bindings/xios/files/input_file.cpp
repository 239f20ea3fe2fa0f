#include "client/bindings/xios/files/input_file.hpp"

#include <algorithm>

#include "client/bindings/xios/files/file_names.hpp"
#include "client/bindings/xios/grids/domain.hpp"
#include "client/streams/regrid/grid.hpp"
#include "client/streams/run/context_access.hpp"

namespace sluice::internal::xios {
namespace {

/// The element that a model would ask for its sizes.
Element& to_complete(const Element& element) {
  // NOLINTNEXTLINE(*-const-cast): the context's definitions are the caller's to change.
  return const_cast<Element&>(without_alias(element));
}

void set_if_absent(Element& element, std::string_view name, Value value) {
  if (!element.has(name)) element.set(name, std::move(value));
}

}  // namespace

InputFile::InputFile(FileEnvironment& environment, const EnabledFile& file)
    : environment_(environment),
      element_(*file.element),
      path_(path_of({file.element, file.name}, environment.clock.calendar, 0, 0)) {
  if (file.split) throw element_.error("Sluice does not support 'split_freq' in a file that is read");
  header_ =
      placing_errors(element_.place(), [&] { return environment.context.inquire(path_, {.refresh = true}); });
}

const Variable& InputFile::variable_of(const Element& field) const {
  const std::string name = field.output_name();
  if (const Variable* variable = header_.find(name)) return *variable;
  std::vector<std::string> names;
  for (const Variable& each : header_.variables) names.push_back(each.name);
  throw field.error(quote(path_), " has no variable ", quote(name), nearest_name(name, names));
}

std::vector<double> InputFile::read_cells(const Variable& variable, std::size_t rank,
                                          const Indices& cells) const {
  if (cells.empty()) return {};
  const std::span<const Dimension> dimensions = variable.dimensions;
  const std::int64_t row = count_cells(dimensions.first(rank).subspan(1));
  const std::int64_t width = count_cells(dimensions.subspan(rank));
  const std::int64_t first = std::ranges::min(cells) / row;
  const std::int64_t rows = std::ranges::max(cells) / row - first + 1;
  const std::vector<double> block =
      client::ContextReader(environment_.context)
          .values({path_, variable.name, all_records, {{dimensions[0].name, first, rows}}},
                  rows * row * width);
  std::vector<double> values;
  for (const std::int64_t cell : cells)
    std::copy_n(&block[(cell - first * row) * width], width, std::back_inserter(values));
  return values;
}

void InputFile::complete_axis(Element& axis, const Dimension& dimension) const {
  set_if_absent(axis, "n_glo", static_cast<double>(dimension.length));
  const Variable* coordinate = header_.find(dimension.name);
  if (axis.has("value") || axis.integer("n_glo") != dimension.length || coordinate == nullptr ||
      !coordinate->is_coordinate_variable() || coordinate->type == Type::text)
    return;
  const Indices cells = cells_of_axis(axis);
  axis.set("value", Array{{std::ssize(cells)}, read_cells(*coordinate, 1, cells)});
}

void InputFile::complete_domain(Element& domain, const Variable& variable,
                                std::span<const Dimension> dimensions) const {
  using Kind = client::Grid::Kind;
  std::optional<client::Coordinates> found;
  // A file need not say where its cells are.
  attempt([&] {
    found = client::Coordinates::find(variable, [&](const std::string& name) { return header_.find(name); });
  });
  if (found && !std::ranges::equal(found->shape, dimensions)) found.reset();
  const bool is_curvilinear = found && found->kind == Kind::curvilinear;
  set_if_absent(domain, "type",
                dimensions.size() == 1 ? "unstructured" : (is_curvilinear ? "curvilinear" : "rectilinear"));
  set_if_absent(domain, "ni_glo", static_cast<double>(dimensions.back().length));
  set_if_absent(domain, "nj_glo", static_cast<double>(dimensions.size() == 2 ? dimensions[0].length : 1));
  const DomainPart part = part_of_domain(domain, environment_.grids.peers());
  if (!found || domain.has("lonvalue_1d") || domain.has("lonvalue_2d") ||
      part.ni_glo != dimensions.back().length || part.ni_glo * part.nj_glo != count_cells(dimensions))
    return;
  // A block of a rectilinear domain has one value for each row and each column.
  const bool has_axes = domain.text("type") == "rectilinear" && !domain.has("i_index") && !part.cells.empty();
  for (const bool is_latitude : {true, false}) {
    const Variable& centres = is_latitude ? *found->latitude : *found->longitude;
    const Variable* corners = is_latitude ? found->latitude_bounds : found->longitude_bounds;
    Indices cells = part.cells;
    if (has_axes)
      cells = expand({{part.cells[0], is_latitude ? part.ni_glo : 1, is_latitude ? part.nj : part.ni}});
    if (found->kind == Kind::rectilinear) {
      for (std::int64_t& cell : cells)
        cell = centres.dimensions[0] == dimensions[0] ? cell / part.ni_glo : cell % part.ni_glo;
    }
    domain.set(is_latitude ? "latvalue_1d" : "lonvalue_1d",
               Array{{std::ssize(cells)}, read_cells(centres, centres.dimensions.size(), cells)});
    if (found->kind == Kind::rectilinear || found->latitude_bounds == nullptr ||
        found->longitude_bounds == nullptr || corners->dimensions.size() != dimensions.size() + 1)
      continue;
    set_if_absent(domain, is_latitude ? "bounds_lat_1d" : "bounds_lon_1d",
                  Array{{corners->dimensions.back().length, std::ssize(part.cells)},
                        read_cells(*corners, dimensions.size(), part.cells)});
  }
}

void InputFile::complete_grid(const Element& field) const {
  const Variable& variable = variable_of(field);
  const auto grid = GridElements::of_field(field);
  if (!grid) throw field.error("it needs a grid_ref, a domain_ref, an axis_ref or a scalar_ref");
  const auto axes =
      std::ranges::count_if(grid->elements, [](const Element* each) { return each->is("axis"); });
  const bool has_records = !variable.dimensions.empty() && header_.is_unlimited(variable.dimensions[0].name);
  std::span<const Dimension> rest = variable.dimensions;
  for (const Element* each : grid->elements) {
    if (each->is("scalar")) continue;
    std::size_t rank = 1;
    if (each->is("domain") && each->has("type")) {
      rank = each->text("type").value().ends_with("linear") ? 2 : 1;
    } else if (each->is("domain")) {
      rank = std::ssize(variable.dimensions) - axes - (has_records ? 1 : 0) >= 2 ? 2 : 1;
    }
    if (rest.size() < rank)
      throw field.error("its grid has more dimensions than ", variable.name, describe(variable.dimensions),
                        " in ", quote(path_));
    each->is("axis") ? complete_axis(to_complete(*each), rest.back())
                     : complete_domain(to_complete(*each), variable, rest.last(rank));
    rest = rest.first(rest.size() - rank);
  }
}

}  // namespace sluice::internal::xios

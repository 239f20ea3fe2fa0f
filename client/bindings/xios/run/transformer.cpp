#include "client/bindings/xios/run/transformer.hpp"

#include <algorithm>
#include <cmath>

#include "client/bindings/xios/steps/axis_interpolation.hpp"
#include "client/bindings/xios/steps/cell_view.hpp"
#include "client/bindings/xios/steps/domain_interpolation.hpp"
#include "client/streams/steps/redistribute.hpp"
#include "client/streams/steps/space_reduction.hpp"

namespace sluice::internal::xios {
namespace {

/// Sees a rank's elements as [outer][cells][inner], where the cells are those of one component.
Geometry geometry_at(const Grid& grid, std::size_t position) {
  Geometry geometry{.cells = grid.components[position]->count()};
  for (std::size_t i = 0; i < grid.components.size(); ++i) {
    if (i != position) (i < position ? geometry.inner : geometry.outer) *= grid.components[i]->count();
  }
  return geometry;
}

/// The positions among a component's own cells of those with these flat indices. Nothing if one is not there.
std::optional<Indices> own_positions(const Component& component, const Indices& cells) {
  std::unordered_map<std::int64_t, std::int64_t> by_cell{{no_index, no_index}};
  for (std::int64_t at = 0; at < component.count(); ++at) by_cell.emplace(component.cells[at], at);
  Indices positions;
  for (const std::int64_t cell : cells) {
    const auto found = by_cell.find(cell);
    if (found == by_cell.end()) return std::nullopt;
    positions.push_back(found->second);
  }
  return positions;
}

/// The kind of component that a transformation starts from.
std::string source_kind(const Element& transformation) {
  for (const char* kind : {"domain", "axis"}) {
    if (transformation.kind().tag.ends_with(kind)) return kind;
  }
  return "scalar";
}

}  // namespace

const Grid& Transformer::replaced(const Grid& grid, std::size_t position, const Component& component) {
  Components components = grid.components;
  components[position] = &component;
  return grids_.grid(components);
}

FieldValues Transformer::view(FieldValues values, const Grid& grid, std::vector<Stretch> positions) {
  const auto is_gap = [](const Stretch& each) { return each.offset == no_index; };
  if (values.mask || grids_.peers().any(std::ranges::any_of(positions, is_gap))) {
    Mask mask;
    for (const std::int64_t at : expand(positions))
      mask.push_back(at == no_index || (values.mask && (*values.mask)[at] != 0) ? 1 : 0);
    values.mask = std::make_shared<Mask>(std::move(mask));
  }
  values.node = &add_node(graph_, *values.node,
                          std::make_unique<CellView>(local_array(grid.count), std::move(positions)));
  values.grid = &grid;
  return values;
}

FieldValues Transformer::with_mask(FieldValues values, const std::shared_ptr<const Mask>& mask) {
  if (!mask || mask == values.mask) return values;
  return view(values, *values.grid, masked({{0, 1, values.grid->count}}, *mask));
}

Node& Transformer::fetch(Node& whole, const std::vector<Stretch>& indices, const Element& origin) {
  const std::vector<Range> wanted = client::distinct_indices(indices);
  Node& fetched = add_computation<client::Redistribute>(
      graph_, origin, local_array(client::total_count(wanted)), {&whole}, wanted);
  std::vector<Stretch> positions = client::IndexTable(wanted).positions_of(indices);
  const std::int64_t count = client::Sampler(positions).count();
  return add_node(graph_, fetched, std::make_unique<CellView>(local_array(count), std::move(positions)));
}

FieldValues Transformer::select(const FieldValues& values, std::size_t position,
                                const CellSelection& selection, const Element& origin) {
  const Grid& from = *values.grid;
  const Grid& to = replaced(from, position, *selection.target);
  const Component& source = *from.components[position];
  const auto own = own_positions(source, selection.sources);
  const bool is_local = grids_.peers().all(own.has_value());
  std::vector<Indices> indices;
  Indices lengths;
  for (const Component* each : from.components) {
    indices.push_back(is_local ? consecutive(0, each->count()) : each->cells);
    lengths.push_back(is_local ? each->count() : each->total());
  }
  indices[position] = is_local ? own.value() : selection.sources;
  const std::vector<Stretch> chosen = combine(indices, lengths);
  if (is_local) return view(values, to, chosen);

  const ArrayDescription whole = grids_.array(from);
  std::vector<double> flags(from.count);
  if (values.mask) flags.assign(values.mask->begin(), values.mask->end());
  Mask mask;
  for (const double flag : client::gather_elements(grids_.peers(), whole, flags, chosen))
    mask.push_back(flag == 0 ? 0 : 1);
  const bool has_mask = grids_.peers().any(std::ranges::count(mask, 1) > 0);
  return {&fetch(described_as(graph_, *values.node, whole), chosen, origin), &to,
          has_mask ? std::make_shared<Mask>(std::move(mask)) : nullptr, values.is_nan_missing};
}

Node& Transformer::reduce(const Task& task, ArrayDescription input, ArrayDescription result) {
  const FieldValues& values = task.values;
  auto& reduction = add_computation<client::SpaceReduction>(
      graph_, task.transformation, std::move(result), {&described_as(graph_, *values.node, std::move(input))},
      parse_operation(task.transformation.required<std::string>("operation")), false);
  if (!values.is_nan_missing) reduction.keep_nan(values.mask ? *values.mask : Mask{});
  return reduction;
}

/// Each rank reduces the cells that it has of the component.
FieldValues Transformer::reduce_own_cells(const Task& task) {
  const Component& source = task.source();
  const Component* result = &grids_.component(task.target);
  const Geometry around = geometry_at(*task.values.grid, task.position);
  // The shape does not matter to a rank that has no cells.
  const auto dimension = [](const char* name, std::int64_t length) {
    return Dimension{name, std::max<std::int64_t>(length, 1)};
  };
  std::vector shape{dimension("outer", around.outer), dimension("j", 1), dimension("i", around.cells),
                    dimension("inner", around.inner)};
  std::ptrdiff_t reduced = 2;
  if (task.transformation.is("reduce_domain_to_axis")) {
    const auto box = source.box();
    if (!box)
      throw task.transformation.error(
          "Sluice supports 'local' only where each rank has one block of the domain");
    shape[1] = dimension("j", box->count[0]);
    shape[2] = dimension("i", box->count[1]);
    const int kept = task.transformation.text("direction") == "iDir" ? 0 : 1;
    reduced = 2 - kept;
    Component part = *result;
    part.cells = consecutive(box->start[kept], box->count[kept]);
    part.storage = {};
    result = &grids_.add(std::move(part));
  }
  const Grid& grid = replaced(*task.values.grid, task.position, *result);
  std::vector<Dimension> kept_shape = shape;
  kept_shape.erase(kept_shape.begin() + reduced);
  const bool has_gaps = task.values.mask || source.is_distributed;
  return {&reduce(task, local_array(task.values.grid->count, shape), local_array(grid.count, kept_shape)),
          &grid, nullptr, task.values.is_nan_missing || has_gaps};
}

FieldValues Transformer::reduce_over_ranks(const Task& task, const ArrayDescription& input,
                                           const std::vector<Dimension>& kept, bool has_holes) {
  const Grid& grid = replaced(*task.values.grid, task.position, grids_.component(task.target));
  Node& reduced =
      reduce(task, input, client::array_on(Type::f64, kept, client::even_layout(grids_.peers(), kept)));
  return {&fetch(reduced, grid.flat_indices(), task.transformation), &grid, nullptr,
          task.values.is_nan_missing || task.values.mask || has_holes};
}

/// Reduces the values that different ranks have for the same element.
FieldValues Transformer::reduce_copies(const Task& task) {
  const Grid& from = *task.values.grid;
  if (task.source().total() != grids_.component(task.target).total())
    throw task.transformation.error("its axis has another length than the field's");
  const Dimension cell{"cell", count_cells(from.shape())};
  const std::vector shape{{"rank", grids_.peers().size()}, cell};
  Indices indices = expand(from.flat_indices());
  for (std::int64_t& index : indices) index += grids_.peers().rank() * cell.length;
  const client::Layout layout(std::make_shared<client::Cells>(client::Cells::from_indices(shape, indices)),
                              {});
  return reduce_over_ranks(task, {Type::f64, shape, layout, from.count}, {cell}, grids_.has_holes(from));
}

FieldValues Transformer::reduce_component(const Task& task) {
  const Element& reduction = task.transformation;
  const Component& source = task.source();
  const Component& target = grids_.component(task.target);
  std::string kept_dimension;
  if (reduction.is("reduce_domain_to_axis")) {
    const int kept = reduction.required<std::string>("direction") == "iDir" ? 0 : 1;
    if (source.lengths.size() != 2) throw reduction.error("it needs a rectilinear or curvilinear domain");
    if (source.lengths[kept] != target.total())
      throw reduction.error("its axis has ", target.total(), " points, but the reduction leaves ",
                            source.lengths[kept]);
    kept_dimension = cat(task.position, '.', kept);
  }
  if (source.is_domain() && reduction.flag("local")) return reduce_own_cells(task);
  if (!source.is_distributed)
    return select(reduce_own_cells(task), task.position, {&target, target.cells}, reduction);
  std::vector<Dimension> kept = task.values.grid->shape();
  std::erase_if(kept, [&](const Dimension& each) {
    return each.name.starts_with(cat(task.position, '.')) && each.name != kept_dimension;
  });
  return reduce_over_ranks(task, grids_.array(*task.values.grid), kept, grids_.has_holes(*task.values.grid));
}

FieldValues Transformer::interpolate_axis(const Task& task) {
  const Element& interpolation = task.transformation;
  const Component& source = task.source();
  const Component& target = grids_.component(task.target);
  std::vector<FieldValues> operands{task.values};
  if (const auto id = interpolation.text("coordinate")) operands.push_back(lookup_(interpolation, *id));
  if (operands.back().grid->count != task.values.grid->count ||
      operands.back().grid->components.size() != task.values.grid->components.size())
    throw interpolation.error("its coordinate is not on the grid of the field");
  if (target.coordinates[0].empty() || (operands.size() == 1 && source.coordinates[0].empty()))
    throw interpolation.error("it needs the 'value' of both axes");
  std::vector<Node*> inputs;
  for (FieldValues& each : operands) {
    if (source.is_distributed) {
      const Component& whole =
          grids_.add({nullptr, source.form, source.lengths, consecutive(0, source.total())});
      each = select(each, task.position, {&whole, whole.cells}, interpolation);
    }
    inputs.push_back(each.node);
  }
  std::vector<double> targets;
  for (const std::int64_t cell : target.cells) targets.push_back(target.coordinates[0][cell]);
  const Grid& grid = replaced(*task.values.grid, task.position, target);
  Node& node = add_computation<AxisInterpolation>(
      graph_, interpolation, local_array(grid.count), inputs, geometry_at(*operands[0].grid, task.position),
      operands.size() == 1 ? source.coordinates[0] : std::vector<double>{}, targets,
      integer_within(interpolation, "order", 2, 1, 16));
  return {&node, &grid, nullptr, std::ranges::any_of(operands, [](const FieldValues& each) {
            return each.mask || each.is_nan_missing;
          })};
}

FieldValues Transformer::interpolate_domain(const Task& task) {
  const Element& element = task.transformation;
  const Component& source = task.source();
  const Component& target = grids_.component(task.target);
  for (const Component* each : task.values.grid->components) {
    if (each != &source && each->is_distributed)
      throw element.error("Sluice supports it only if every rank has the field's axes whole");
  }
  Interpolation& known = interpolations_[{&source, &task.target, &element}];
  if (known.sources == nullptr) {
    known.weights = compute_domain_weights(grids_, source, target, element, memory_bytes_);
    known.sources = &grids_.add({nullptr, source.form, source.lengths, known.weights.sources});
    known.targets = &grids_.add({nullptr, target.form, target.lengths, known.weights.targets});
  }
  const FieldValues sources =
      select(task.values, task.position, {known.sources, known.weights.sources}, element);
  const Grid& rows = replaced(*task.values.grid, task.position, *known.targets);
  Node& node = add_computation<DomainInterpolation>(graph_, element, local_array(rows.count), {sources.node},
                                                    known.weights, geometry_at(*sources.grid, task.position),
                                                    sources.mask, element);
  return select({&node, &rows, nullptr, true}, task.position, {&target, target.cells}, element);
}

FieldValues Transformer::apply(const Task& task) {
  const Element& transformation = task.transformation;
  transformation.require_supported();
  if (transformation.is("generate_rectilinear_domain")) return task.values;  // It only completes its domain.
  if (!task.source().element->is(source_kind(transformation))) {
    throw transformation.error("it needs a ", source_kind(transformation), " in place ", task.position + 1,
                               " of the field's grid, which has a ", task.source().element->kind().name,
                               " there");
  }
  const auto [entry, is_new] = selections_.try_emplace({&task.source(), &task.target, &transformation});
  if (is_new) entry->second = select_cells(grids_, task.source(), task.target, transformation);
  if (entry->second) return select(task.values, task.position, *entry->second, transformation);
  if (transformation.is("interpolate_axis")) return interpolate_axis(task);
  if (transformation.is("interpolate_domain")) return interpolate_domain(task);
  const bool reduces_copies =
      transformation.is("reduce_scalar_to_scalar") || transformation.is("reduce_axis_to_axis");
  return reduces_copies ? reduce_copies(task) : reduce_component(task);
}

FieldValues Transformer::to_grid(FieldValues values, const GridElements& target, const Element& field) {
  const bool is_alike = values.grid->components.size() == target.elements.size();
  Components components;
  for (std::size_t position = 0; position < target.elements.size(); ++position) {
    const Element& element = without_alias(*target.elements[position]);
    const Element* owner = transforming_element(element);
    const auto changes_cells = [](const Element* each) { return !each->is("generate_rectilinear_domain"); };
    if (owner == nullptr || std::ranges::none_of(owner->children(), changes_cells)) {
      components.push_back(&grids_.component(element));
      continue;
    }
    if (!is_alike) {
      throw field.error("its grid has ", target.elements.size(), " elements, and that of its source has ",
                        values.grid->components.size(), ". A transformation needs as many in both");
    }
    if (transforming_element(*values.grid->components[position]->element) != owner) {
      values.is_nan_missing = values.is_nan_missing || field.flag("detect_missing_value");
      for (const Element* each : owner->children()) values = apply({values, position, element, *each});
    }
    components.push_back(values.grid->components[position]);
  }
  const Grid& grid = grids_.grid(components, target.grid);
  if (grid.count != values.grid->count) {
    throw field.error("on rank ", grids_.peers().rank(), " its grid has ", grid.count,
                      " points, but its source has ", values.grid->count,
                      ", and no transformation leads from one to the other");
  }
  values.grid = &grid;
  return with_mask(values, grid.mask);
}

}  // namespace sluice::internal::xios

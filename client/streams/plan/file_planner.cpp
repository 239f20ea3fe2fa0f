#include "client/streams/plan/file_planner.hpp"

#include <algorithm>
#include <memory>
#include <numeric>

#include "client/streams/plan/cf_references.hpp"

namespace sluice::internal::client {
namespace {

std::vector<Cut> cuts_of(const Field& field, const std::vector<Slice>& slices, const std::string& place) {
  std::vector<Cut> cuts;
  for (const auto& [name, length] : field.variable().record_shape()) {
    const auto slice = std::ranges::find(slices, name, &Slice::dimension);
    Cut& cut = cuts.emplace_back(Cut{0, length});
    if (slice != slices.end()) cut = placing_errors(place + ".select", [&] { return slice->of(cut.count); });
  }
  return cuts;
}

std::string selection_text(const OutputRule& output) {
  std::set<std::string> parts;
  for (const Slice& slice : output.slices) parts.insert(slice.dimension + slice.text());
  return join({parts.begin(), parts.end()}, " ");
}

/// The field as the file describes it, with the entry's attributes.
Variable as_described(const VariablePlan& plan) {
  Variable variable = plan.field->variable();
  for (const Attribute& extra : plan.rule.attributes) set_attribute(variable.attributes, extra);
  return variable;
}

bool has_windows_of(const StreamRule& rule, const Field& field) {
  const auto timing = timing_of(field);
  const bool has_same_edges =
      !rule.timing.start || (rule.timing.every.count == 1 && !rule.timing.every.is_steps());
  return timing && field.derivation->stands_for_windows &&
         timing->windows_text() == rule.timing.windows_text() && has_same_edges;
}

/// If such a field has no horizontal coordinates, a reduction over space has removed them.
bool is_derived_from_a_grid(const Field& field, FieldCatalogue& fields) {
  return field.derivation && std::ranges::any_of(field.derivation->model_fields, [&](const Field* each) {
           return FieldCoordinates::find(each->variable(), fields.lookup_for(*each)).has_value();
         });
}

}  // namespace

FilePlanner::FilePlanner(FieldCatalogue& fields) : fields_(fields) {
  for (const auto& [id, field] : fields.model_fields()) {
    const Variable& own = field.variable();
    if (std::ranges::count(own.dimensions, own.name, &Dimension::name) > 0) axes_.insert(own.name);
    for (std::string& each : named_in(own.attributes, {"bounds", "climatology"})) bounds_.insert(each);
    for (std::string& name : named_in(own.attributes, {"coordinates"})) {
      if (const Field* coordinate = fields.lookup_for(field)(name)) {
        for (std::string& bounds : named_in(coordinate->variable().attributes, {"bounds"}))
          auxiliary_.insert(std::move(bounds));
      }
      auxiliary_.insert(std::move(name));
    }
  }
}

std::vector<VariablePlan> FilePlanner::variables_of(const StreamRule& rule,
                                                    std::span<const OutputRule> outputs,
                                                    bool is_in_ensemble) const {
  const bool share_selection = std::ranges::all_of(
      outputs, [&](const OutputRule& each) { return selection_text(each) == selection_text(outputs[0]); });
  std::vector<VariablePlan> variables;
  std::vector<View> views;
  for (const OutputRule& output : outputs)
    variables.push_back(listed(rule, output, share_selection, views.emplace_back(View{rule.content.slices})));
  add_referred_fields(rule, variables, std::move(views));
  for (std::size_t i = 0; i < variables.size() && is_in_ensemble; ++i) {
    const std::string& name = variables[i].field->variable().name;
    const bool is_coordinate = auxiliary_.contains(name) || axes_.contains(name);
    variables[i].is_per_member = !variables[i].field->is_fixed() || (i < outputs.size() && !is_coordinate);
  }
  return variables;
}

VariablePlan FilePlanner::listed(const StreamRule& rule, const OutputRule& output, bool shares_selection,
                                 View& view) const {
  const Field& field = output.levels ? fields_.on_levels({output.field}, *output.levels, output.place)
                                     : *fields_.find(output.field);
  for (const Slice& slice : output.slices) {
    if (std::ranges::count(field.shape(), slice.dimension, &Dimension::name) == 0) {
      throw Error(Code::invalid, output.place, ".select: ", quote(output.field), describe(field.shape()),
                  " has no fixed dimension ", quote(slice.dimension));
    }
    view.slices.insert(view.slices.begin(), slice);  // The first for a dimension counts.
    if (!shares_selection)
      view.new_dimensions[slice.dimension] = cat(slice.dimension, '_', output.variable());
  }
  view.suffix = '_' + output.variable();
  const Located& grid = output.grid.empty() ? rule.content.grid : output.grid;
  view.grid = grid.empty() ? field.grid : &fields_.grid(grid.text);
  view.companions = field.companions;

  VariablePlan plan = variable(rule, output, field, view);
  add_regridding(plan, view, true);
  if (plan.regridding) {
    for (const auto& [name, companion] : view.grid->companions) view.companions[name] = companion;
  }
  if (!output.weights.empty() && plan.operation) {
    const Field& weights = fields_.weights_for(field, output.weights, output.place);
    plan.weights = std::make_shared<VariablePlan>(variable(rule, {output.place}, weights, view));
  }
  plan.check();
  return plan;
}

VariablePlan FilePlanner::variable(const StreamRule& rule, const OutputRule& output, const Field& field,
                                   const View& view) const {
  VariablePlan plan{&field, output};
  const Variable& own = field.variable();
  if (own.has_records() && own.type != Type::text && (field.derivation || !auxiliary_.contains(own.name)))
    plan.operation = output.operation.value_or(rule.content.operation);
  plan.follows_windows = plan.operation == Operation::instant && has_windows_of(rule, field);
  // A layout may leave cells out. CF allows no _FillValue on a coordinate variable, or on bounds.
  const bool may_lack_cells = own.layout != no_layout && own.type != Type::text &&
                              !axes_.contains(own.name) && !bounds_.contains(own.name);
  plan.needs_fill = plan.operation || field.derivation || (may_lack_cells && !field.is_companion);
  plan.cuts = cuts_of(field, view.slices, output.slices.empty() ? rule.place : output.place);
  plan.new_names = view.new_dimensions;
  return plan;
}

/// A field without a horizontal grid, such as a profile or a global mean, stays as it is.
void FilePlanner::add_regridding(VariablePlan& plan, const View& view, bool is_listed) const {
  const Field& field = *plan.field;
  if (view.grid == nullptr || view.grid == field.grid || field.is_companion ||
      field.variable().type == Type::text)
    return;
  const Variable described = as_described(plan);
  placing_errors(plan.rule.place, [&] {
    const bool is_small = field.shape().empty() ||
                          (field.shape().size() == 1 && field.item->layout.cells()->dimensions.empty());
    if (!FieldCoordinates::find(described, fields_.lookup_for(field)) &&
        (is_small || !is_listed || is_derived_from_a_grid(field, fields_)))
      return;
    plan.regridding =
        std::make_shared<Regridding>(*view.grid, described, fields_.lookup_for(field), plan.rule.place);
    const Range horizontal = plan.regridding->dimensions;
    for (const Slice& slice : view.slices) {
      const auto is_in = [&](std::span<const Dimension> shape) {
        return std::ranges::count(shape, slice.dimension, &Dimension::name) > 0;
      };
      if (!is_in(view.grid->shape) &&
          !is_in(described.record_shape().subspan(horizontal.first, horizontal.count)))
        continue;
      throw Error(Code::invalid, "'select' cannot cut ", quote(slice.dimension),
                  " while 'grid' regrids it; give the grid a 'region'");
    }
  });
  if (!plan.regridding) return;
  plan.needs_fill = true;
  remove_references(plan.rule.attributes, plan.regridding->lost_names);
}

/// Adds whatever the variables refer to, and whatever that refers to.
void FilePlanner::add_referred_fields(const StreamRule& rule, std::vector<VariablePlan>& variables,
                                      std::vector<View> views) const {
  std::map<std::string, const Field*> present;
  for (const VariablePlan& plan : variables) present[plan.name()] = plan.field;
  std::vector<std::size_t> view_of(views.size());
  std::iota(view_of.begin(), view_of.end(), 0);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const VariablePlan plan = variables[i];
    const View& view = views[view_of[i]];
    const Variable described = as_described(plan);
    const auto& regridding = plan.regridding;
    std::vector<std::string> names = referred_names(
        regridding ? regridding->attributes_of(described.attributes, described.type) : described.attributes);
    for (const Dimension& dimension :
         regridding ? regridding->shape_of(plan.field->shape()) : plan.field->shape())
      names.push_back(dimension.name);
    for (const std::string& name : names) {
      const Field* field = view.companions.contains(name) ? view.companions.at(name) : fields_.find(name);
      if (field == nullptr || (!field->is_fixed() && name == field->variable().dimensions[0].name)) continue;
      const bool is_renamed = std::ranges::any_of(
          field->shape(), [&](const Dimension& each) { return view.new_dimensions.contains(each.name); });
      const std::string own_name = is_renamed ? name + view.suffix : name;
      if (is_renamed) variables[i].new_names[name] = own_name;
      const auto [entry, is_new] = present.emplace(own_name, field);
      if (entry->second != field) {
        throw Error(
            Code::invalid, plan.rule.place, ": variable ", quote(plan.name()), " refers to the field ",
            quote(name), ", which would collide with the variable of that name",
            field->is_companion || entry->second->is_companion
                ? ". Fields on different grids or levels need different streams, or {field} in the path"
                : "");
      }
      if (!is_new) continue;
      VariablePlan& added =
          variables.emplace_back(variable(rule, {rule.place, name, own_name}, *field, view));
      view_of.push_back(view_of[i]);
      add_regridding(added, view, false);
      added.check();
    }
  }
}

}  // namespace sluice::internal::client

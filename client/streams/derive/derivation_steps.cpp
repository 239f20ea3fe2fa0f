// The type, the shape and the attributes that each kind of step gives a derived field.
#include <algorithm>
#include <memory>
#include <numbers>
#include <optional>
#include <span>
#include <utility>

#include "client/streams/derive/field_catalogue.hpp"
#include "client/streams/graph/cf_attributes.hpp"
#include "client/streams/plan/cf_references.hpp"
#include "client/streams/steps/time_reduction.hpp"

namespace sluice::internal::client {
namespace {

bool is_distributed(const Field& field) { return !field.item->layout.cells()->dimensions.empty(); }

/// A result with the same type, shape and attributes as the field.
FieldStore::Definition like(const Field& field) {
  return {"", field.variable().type, field.shape(), field.item->layout.plain(), field.variable().attributes};
}

std::size_t position_in(const Field& field, const std::string& dimension, const std::string& place) {
  std::vector<std::string> names;
  for (const Dimension& each : field.shape()) names.push_back(each.name);
  const auto found = std::ranges::find(names, dimension);
  if (found != names.end()) return found - names.begin();
  throw Error(Code::invalid, place, ": ", quote(field.variable().name), " has no fixed dimension ",
              quote(dimension), names.empty() ? "" : suggest(dimension, names));
}

/// Adds the dimensions of an operand that the result lacks, and keeps their order as far as it can. Those
/// that are unrelated to the result's go first if `comes_first`.
void broadcast(FieldStore::Definition& result, const Field& operand, bool comes_first) {
  std::vector<Dimension>& shape = result.shape;
  const std::vector<Dimension> own = operand.shape();
  for (auto each = own.begin(); each != own.end(); ++each) {
    if (const auto known = std::ranges::find(shape, each->name, &Dimension::name); known != shape.end()) {
      if (known->length == each->length) continue;
      throw Error(Code::invalid, "dimension ", quote(each->name), " has length ", each->length, " in ",
                  quote(operand.variable().name), ", but ", known->length, " in another operand");
    }
    auto at =
        each == own.begin() ? std::ranges::find_first_of(shape, own) : std::ranges::find(shape, each[-1]) + 1;
    if (each == own.begin() && at == shape.end() && comes_first) at = shape.begin();
    const auto layout = std::ranges::search(shape, result.layout.cells()->dimensions);
    shape.insert(at > layout.begin() && at < layout.end() ? layout.end() : at, *each);
  }
}

/// What `cell_methods` calls the dimensions that a reduction removes. CF wants standard names for them.
std::string reduced_names(const Field& field, std::vector<Dimension> gone, bool covers_area,
                          const FieldLookup& lookup) {
  std::string names;
  std::optional<FieldCoordinates> coordinates;
  attempt([&] { coordinates = FieldCoordinates::find(field.variable(), lookup); });
  const auto is_gone = [&](const Dimension& each) { return std::ranges::count(gone, each) > 0; };
  if (coordinates && std::ranges::all_of(coordinates->names.shape, is_gone)) {
    names = covers_area ? "area: " : "latitude: longitude: ";
    for (const Dimension& each : coordinates->names.shape) std::erase(gone, each);
  }
  for (const Dimension& dimension : gone) {
    const Field* axis = lookup(dimension.name);
    std::string name = axis != nullptr ? text_of(axis->variable().attributes, "standard_name") : "";
    if (axis != nullptr && is_latitude(axis->variable())) name = "latitude";
    if (axis != nullptr && is_longitude(axis->variable())) name = "longitude";
    names += (name.empty() ? dimension.name : name) + ": ";
  }
  return names;
}

}  // namespace

const Field& FieldCatalogue::unpacked(const Field& field, const std::string& place) {
  const Variable& variable = field.variable();
  const Field*& known = unnamed_["unpacked " + variable.name];
  if (known != nullptr) return *known;
  const auto [scale, offset] = packing_of(variable).value();
  Expression expression = parse_expression("stored * scale + offset");
  expression.substitute("scale", scale);
  expression.substitute("offset", offset);
  Draft draft{like(field), Derivation::ByExpression{expression, {&field}}, {&field}};
  const Attribute* factor = find_attribute(variable.attributes, "scale_factor");
  draft.definition.type = factor != nullptr && factor->type == Type::f32 ? Type::f32 : Type::f64;
  remove_flags(draft.definition.attributes);
  std::erase_if(draft.definition.attributes, [](const Attribute& each) { return affects_values(each.name); });
  return *(known = &add({place, variable.name, {"unpacked " + variable.name}}, std::move(draft)));
}

FieldCatalogue::Draft FieldCatalogue::by_expression(const DerivedRule& rule) {
  Expression expression = rule.parsed_expression();
  if (find(std::string(pi_name)) == nullptr) expression.substitute(pi_name, std::numbers::pi);
  if (expression.operands.empty()) throw Error(Code::invalid, rule.expression.place(), ": it names no field");
  std::vector<const Field*> operands;
  for (const auto& [name, offset] : expression.operands)
    operands.push_back(&operand({name}, rule.expression.place(offset)));
  const auto base = std::ranges::max_element(
      operands, {}, [](const Field* each) { return std::pair(is_distributed(*each), each->shape().size()); });

  FieldStore::Definition result = like(**base);
  const auto has_type = [&](Type type) {
    return std::ranges::any_of(operands, [&](const Field* each) { return each->variable().type == type; });
  };
  result.type = has_type(Type::f32) && !has_type(Type::f64) ? Type::f32 : Type::f64;
  std::erase_if(result.attributes, [](const Attribute& each) {
    return each.name != "grid_mapping" && each.name != "cell_measures";
  });
  set_attribute(result.attributes,
                Attribute::of_text("long_name", join(split_words(rule.expression.text), " ")));
  std::vector<std::string> coordinates;
  for (auto each = operands.begin(); each != operands.end(); ++each) {
    placing_errors(rule.place, [&] { broadcast(result, **each, each < base || is_distributed(**base)); });
    for (const std::string& name : named_in((*each)->variable().attributes, {"coordinates"})) {
      if (std::ranges::count(coordinates, name) == 0) coordinates.push_back(name);
    }
    for (auto other = each + 1; other != operands.end(); ++other)
      require_same_coordinates(**each, **other, rule.place);
  }
  if (!coordinates.empty()) append_words(result.attributes, "coordinates", join(coordinates, " "));
  return {std::move(result),
          Derivation::ByExpression{std::move(expression), operands},
          operands,
          {},
          (*base)->grid};
}

FieldCatalogue::Draft FieldCatalogue::over_time(const DerivedRule& rule) {
  const Field& field = operand(rule.field, rule.place);
  if (field.is_fixed())
    throw Error(Code::invalid, rule.place, ": ", quote(rule.field.text), " has no time dimension");
  const Operation operation = rule.operation.value();
  VariablePlan plan{&field, {rule.place, rule.field.text}, operation, whole_cuts(field.shape())};
  std::vector operands{&field};
  FieldStore::Definition result = like(field);
  if (plan.accumulates()) {
    result.attributes = reduced_attributes(result.attributes, result.type, operation, store_.time());
    result.type = definition_of(operation).result_type(result.type);
    remove_valid_range(result.attributes);  // Rounding could take a mean beyond it, and so make it missing.
  }
  if (!rule.weights.empty()) {
    const Field& weights = *operands.emplace_back(&weights_for(field, rule.weights, rule.place));
    plan.weights = std::make_shared<VariablePlan>(
        VariablePlan{&weights, {rule.place}, std::nullopt, whole_cuts(weights.shape())});
    note_weights(result.attributes, rule.weights.text);
  }
  return {std::move(result), Derivation::OverTime{std::move(plan)}, operands, {}, field.grid};
}

FieldCatalogue::Draft FieldCatalogue::over_space(const DerivedRule& rule) {
  const Field& field = operand(rule.field, rule.place);
  const Field* weights = rule.weights.empty() ? nullptr : &weights_for(field, rule.weights, rule.place);
  const TimeOperation& operation = definition_of(rule.operation.value());
  FieldStore::Definition result = like(field);
  std::vector<Dimension> divided = result.layout.cells()->dimensions;
  std::vector<Dimension> gone;
  for (const std::string& name : rule.over) {
    const Dimension dimension = field.shape()[position_in(field, name, rule.place)];
    if (std::erase(result.shape, dimension) > 0) gone.push_back(dimension);
    std::erase(divided, dimension);
  }
  if (divided != result.layout.cells()->dimensions) result.layout = even_layout(peers_, divided);
  result.type = operation.result_type(field.variable().type);
  describe_new_values(result.attributes, field.variable().type, result.type,
                      operation.result == TimeOperation::Result::one_of_them);
  remove_references(result.attributes, names_along(result.attributes, gone, lookup_for(field)));
  remove_attributes(result.attributes, {"grid_mapping"});
  const bool covers_area = weights != nullptr || operation.result != TimeOperation::Result::between_them;
  append_words(result.attributes, "cell_methods",
               cat(reduced_names(field, gone, covers_area, lookup_for(field)), operation.cell_method));
  if (weights != nullptr) note_weights(result.attributes, rule.weights.text);
  const bool keeps_grid =
      field.grid != nullptr && std::ranges::find_first_of(gone, field.grid->shape) == gone.end();
  return {std::move(result),
          Derivation::OverSpace{&field, weights, rule.operation.value()},
          weights != nullptr ? std::vector{&field, weights} : std::vector{&field},
          {},
          keeps_grid ? field.grid : nullptr};
}

const Field& FieldCatalogue::level_coordinate(const LevelsRule& levels, const Field& coordinate) {
  const std::vector<Attribute>& own = coordinate.variable().attributes;
  const std::string units = text_of(own, "units");
  const bool is_pressure = units.ends_with("Pa") || units.ends_with("bar") || units == "mb";
  const std::string positive = is_pressure ? "down" : text_of(own, "positive");
  const Field*& known = unnamed_[cat("coordinate ", levels.name, ' ', units, ' ', positive, ' ',
                                     stable_hash({reinterpret_cast<const char*>(levels.values.data()),
                                                  levels.values.size() * sizeof(double)}))];
  if (known != nullptr) return *known;
  const std::string long_name = text_of(own, "long_name");
  return *(known = &store_.add_companion(
               {levels.name,
                Type::f64,
                {{levels.name, std::ssize(levels.values)}},
                even_layout(peers_, {}),
                text_attributes({{"standard_name", text_of(own, "standard_name")},
                                 {"long_name", long_name.empty() ? coordinate.variable().name : long_name},
                                 {"units", units},
                                 {"positive", positive},
                                 {"axis", positive.empty() ? "" : "Z"}})},
               std::as_bytes(std::span(levels.values))));
}

FieldCatalogue::Draft FieldCatalogue::to_levels(const DerivedRule& rule) {
  const LevelsRule& levels = rule.levels.value();
  const Field& field = operand(rule.field, rule.place);
  const Field& coordinate = weights_for(field, levels.coordinate, rule.place);
  const std::size_t along = position_in(field, levels.along, rule.place);
  position_in(coordinate, levels.along, rule.place);
  FieldStore::Definition result = like(field);
  const Dimension old = std::exchange(result.shape[along], {levels.name, std::ssize(levels.values)});
  if (std::vector<Dimension> divided = result.layout.cells()->dimensions; std::erase(divided, old) > 0) {
    divided.resize(std::min<std::size_t>(1, divided.size()));
    result.layout = even_layout(peers_, divided);
  }
  if (!is_float(result.type)) result.type = Type::f64;
  describe_new_values(result.attributes, field.variable().type, result.type, false);
  remove_references(result.attributes, names_along(result.attributes, std::span(&old, 1), lookup_for(field)));
  const Derivation::ToLevels step{&field, &coordinate, levels, result.layout, along};
  return {std::move(result),
          step,
          {&field, &coordinate},
          {{levels.name, &level_coordinate(levels, coordinate)}},
          field.grid};
}

FieldCatalogue::Draft FieldCatalogue::to_grid(const DerivedRule& rule) {
  const Field& field = operand(rule.field, rule.place);
  const TargetGrid& target = grid(rule.grid.text);
  const Regridding regridding = placing_errors(
      rule.place, [&] { return Regridding(target, field.variable(), lookup_for(field), rule.place); });
  const Type type = field.variable().type;
  return {{"", target.result_type(type), regridding.shape_of(field.shape()), target.layout,
           regridding.attributes_of(field.variable().attributes, type)},
          Derivation::ToGrid{&field, regridding},
          {&field},
          target.companions,
          &target,
          target.rule.text()};
}

}  // namespace sluice::internal::client

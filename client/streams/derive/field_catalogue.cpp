#include "client/streams/derive/field_catalogue.hpp"

#include <algorithm>
#include <memory>

#include "client/streams/graph/cf_attributes.hpp"

namespace sluice::internal::client {
namespace {

std::string times_of(const Field& field) {
  const auto timing = timing_of(field);
  return timing ? timing->windows_text() : "in the model's steps";
}

void require_same_times(const Field& one, const Field& other, const std::string& place) {
  if (one.is_fixed() || other.is_fixed() || times_of(one) == times_of(other)) return;
  throw Error(Code::invalid, place, ": ", quote(one.variable().name), " has values ", times_of(one), ", but ",
              quote(other.variable().name), ' ', times_of(other),
              "; derive both with the same 'every' and 'offset'");
}

/// Whether a coordinate of the operand still describes a result of this shape.
bool still_applies(const Field& coordinate, const Field& operand, const std::vector<Dimension>& shape) {
  return std::ranges::all_of(coordinate.shape(), [&](const Dimension& each) {
    return std::ranges::count(shape, each) > 0 || std::ranges::count(operand.shape(), each) == 0;
  });
}

}  // namespace

FieldCatalogue::FieldCatalogue(const FieldRules& rules, const Fields& fields, std::string time,
                               const Peers& peers, FileReader& reader)
    : rules_(rules), fields_(fields), peers_(peers), reader_(reader), store_(std::move(time)) {
  for (const auto& [id, field] : fields) by_name_[field.variable().name] = &field;
}

FieldCatalogue::Needs FieldCatalogue::needs_of(std::vector<Located> names) const {
  Needs needs;
  for (Located& name : rules_.model_fields_of(std::move(names))) {
    const bool is_defined = by_name_.contains(name.text);
    if (is_defined || name.text != pi_name || !name.key.ends_with(".expr"))
      (is_defined ? needs.defined : needs.absent).push_back(std::move(name));
  }
  return needs;
}

const Field* FieldCatalogue::find(const std::string& name) {
  const auto known = by_name_.find(name);
  const DerivedRule* rule = find_rule(rules_.derived, name);
  if (known == by_name_.end()) {
    const Located wanted{name};
    if (rule == nullptr || !needs_of(std::vector(1, wanted)).absent.empty()) return nullptr;
    return by_name_[name] = &derive(*rule);
  }
  if (rule != nullptr && !known->second->derivation) {
    throw Error(Code::invalid, rule->place, ": the model has a field ", quote(name),
                " too. Give the derived one another name; a stream's 'as' can give it this one in a file");
  }
  return known->second;
}

FieldLookup FieldCatalogue::lookup_for(const Field& field) {
  return [this, &field](const std::string& name) -> const Field* {
    if (const auto own = field.companions.find(name); own != field.companions.end()) return own->second;
    const auto found = by_name_.find(name);
    return found == by_name_.end() || found->second->derivation ? nullptr : found->second;
  };
}

const Field& FieldCatalogue::operand(const Located& name, const std::string& place) {
  const Field* field = find(name.text);
  if (field == nullptr) throw Error(Code::invalid, place, ": unknown field ", quote(name.text));
  const Variable& variable = field->variable();
  if (variable.type == Type::text)
    throw Error(Code::invalid, place, ": field ", quote(name.text), " is text, and not numbers");
  if (meant_type(variable.type, variable.attributes) != variable.type)
    throw Error(Code::invalid, place, ": field ", quote(name.text),
                " has the attribute _Unsigned; give it an unsigned type instead");
  return packing_of(variable) ? unpacked(*field, place) : *field;
}

const Field& FieldCatalogue::weights_for(const Field& field, const Located& name, const std::string& place) {
  const Field& weights = operand(name, place);
  require_same_times(field, weights, place);
  const std::vector<Dimension> shape = field.shape();
  if (!std::ranges::all_of(weights.shape(),
                           [&](const Dimension& each) { return std::ranges::count(shape, each) > 0; })) {
    throw Error(Code::invalid, place, ": ", quote(name.text), describe(weights.shape()),
                " has a dimension that ", quote(field.variable().name), describe(shape), " lacks");
  }
  require_same_coordinates(field, weights, place);
  return weights;
}

void FieldCatalogue::require_same_coordinates(const Field& one, const Field& other,
                                              const std::string& place) {
  for (const Dimension& dimension : one.shape()) {
    if (std::ranges::count(other.shape(), dimension) == 0 ||
        lookup_for(one)(dimension.name) == lookup_for(other)(dimension.name))
      continue;
    throw Error(Code::invalid, place, ": ", quote(one.variable().name), " and ", quote(other.variable().name),
                " have different coordinates ", quote(dimension.name),
                "; bring both to the same grid or levels first");
  }
}

const Field& FieldCatalogue::on_levels(const Located& field, const LevelsRule& levels,
                                       const std::string& place) {
  const DerivedRule rule{.place = place, .name = field.text, .field = field, .levels = levels};
  const Field*& known = unnamed_[rule.text()];
  return *(known = known != nullptr ? known : &derive(rule));
}

const TargetGrid& FieldCatalogue::grid(const std::string& name) {
  const GridRule& rule = *find_rule(rules_.grids, name);
  return placing_errors(rule.place, [&]() -> const TargetGrid& {
    return grids_.try_emplace(name, rule, peers_, reader_, store_).first->second;
  });
}

const Field& FieldCatalogue::derive(const DerivedRule& rule) {
  if (!rule.expression.empty()) return add(rule, by_expression(rule));
  if (rule.every) return add(rule, over_time(rule));
  if (!rule.over.empty()) return add(rule, over_space(rule));
  return add(rule, rule.levels ? to_levels(rule) : to_grid(rule));
}

const Field& FieldCatalogue::add(const DerivedRule& rule, Draft draft) {
  Derivation derivation{rule.place, std::move(draft.step)};
  std::uint64_t hash =
      stable_hash(cat(rule.text(), join(split_words(rule.expression.text), " "), draft.details));
  std::map<std::string, const Field*> companions;
  const Field* varying = nullptr;
  for (const Field* operand : draft.operands) {
    derivation.model_fields.merge(model_fields_of(*operand));
    for (const auto& [name, companion] : operand->companions) {
      if (still_applies(*companion, *operand, draft.definition.shape)) companions.emplace(name, companion);
    }
    if (operand->derivation) hash = stable_hash(operand->derivation->definition, hash);
    if (operand->is_fixed()) continue;
    if (varying != nullptr) require_same_times(*varying, *operand, rule.place);
    varying = operand;
    derivation.timing = timing_of(*operand);
    derivation.stands_for_windows =
        derivation.stands_for_windows || (operand->derivation && operand->derivation->stands_for_windows);
  }
  if (rule.every) {
    derivation.timing = rule.timing();
    derivation.stands_for_windows = rule.operation != Operation::instant;
  }
  derivation.definition = cat(rule.text().substr(0, 200), " [", std::hex, hash, ']');
  draft.definition.name = rule.name;
  draft.definition.is_fixed = varying == nullptr;
  Field& field = placing_errors(rule.place, [&]() -> Field& {
    for (const Attribute& each : rule.attributes)
      set_attribute(draft.definition.attributes, in_type_of_values(each, draft.definition.type));
    return store_.add(std::move(draft.definition));
  });
  field.derivation = std::make_shared<Derivation>(std::move(derivation));
  field.companions = std::move(draft.companions);
  field.companions.merge(companions);
  field.grid = draft.grid;
  return field;
}

}  // namespace sluice::internal::client

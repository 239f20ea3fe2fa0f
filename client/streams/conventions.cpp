#include "client/streams/conventions.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace sluice::client {
namespace {

bool is_among(const std::string& name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

void append_words(std::vector<Attribute>& attributes, const std::string& name, const std::string& words) {
  set_attribute(attributes, Attribute::of_text(name, trim(text_of(attributes, name) + ' ' + words)));
}

const Attribute* find_numbers(const Variable& field, std::string_view name) {
  const Attribute* found = find_attribute(field.attributes, name);
  return found != nullptr && found->type != Type::text && !found->values.empty() && field.type != Type::text
             ? found
             : nullptr;
}

/// Those of its missing_value that the field's type can hold, and NaN is not.
std::vector<Bytes> missing_values_of(const Variable& field) {
  std::vector<Bytes> values;
  const Attribute* given = find_numbers(field, "missing_value");
  for (std::size_t at = 0; given != nullptr && at < given->values.size(); at += size_of(given->type)) {
    const auto value = converted(given->type, &given->values[at], field.type);
    if (value && !std::isnan(as_double(given->type, &given->values[at]))) values.push_back(*value);
  }
  return values;
}

/// The YAML's numbers are ints and doubles, but CF wants some in the variable's own type.
Attribute in_type_of_values(const Attribute& given, Type type) {
  if (given.type == Type::text || type == Type::text ||
      !is_among(given.name, {fill_attribute, "missing_value", "valid_min", "valid_max", "valid_range",
                             "flag_values", "flag_masks"}))
    return given;
  Attribute result{given.name, type, {}};
  for (std::size_t at = 0; at < given.values.size(); at += size_of(given.type)) {
    const auto value = converted(given.type, &given.values[at], type);
    if (!value)
      throw Error(Code::invalid, "attribute ", quote(given.name), " does not fit the type ", name_of(type));
    result.values.insert(result.values.end(), value->begin(), value->end());
  }
  return result;
}

/// A dimension may stand in cell_methods only once. `label` is its name with the colon.
std::string without_method(const std::string& methods, const std::string& label) {
  std::vector<std::string> kept;
  bool is_in_comment = false;
  bool follows_label = false;
  bool drops = false;
  for (const std::string& word : split_words(methods)) {
    is_in_comment = is_in_comment || word.starts_with('(');
    const bool is_label = !is_in_comment && word.ends_with(':');
    // A method that other dimensions share stays with them.
    if (is_label) drops = word == label && !follows_label;
    if (!drops && word != label) kept.push_back(word);
    follows_label = is_label;
    is_in_comment = is_in_comment && !word.ends_with(')');
  }
  return join(kept, " ");
}

void add_method(std::vector<Attribute>& attributes, const std::string& time, Operation operation) {
  constexpr std::array names{"point", "mean", "minimum", "maximum", "sum"};
  const std::string methods = text_of(attributes, "cell_methods");
  if (std::ranges::count(split_words(methods), time + ':') > 0) {
    if (operation == Operation::instant) return;  // The values are still what the model says they are.
    set_attribute(attributes, Attribute::of_text("cell_methods", without_method(methods, time + ':')));
  }
  append_words(attributes, "cell_methods", cat(time, ": ", names.at(static_cast<std::size_t>(operation))));
}

/// The field's attributes that are still true.
std::vector<Attribute> inherited_by(const VariablePlan& plan) {
  const bool is_blended =
      plan.operation == Operation::mean || plan.operation == Operation::sum || plan.rule.packing;
  std::vector<Attribute> result;
  for (const Attribute& each : plan.field->variable().attributes) {
    const bool is_range = is_among(each.name, {"valid_min", "valid_max", "valid_range"});
    const bool is_flag = is_among(each.name, {"flag_values", "flag_masks", "flag_meanings"});
    if ((plan.is_recast() && (is_range || each.name == "missing_value")) ||
        (is_range && plan.operation == Operation::sum) || (is_flag && is_blended) ||
        (each.name == "actual_range" && (!plan.field->is_fixed() || plan.is_cut || plan.is_recast())))
      continue;
    result.push_back(is_flag && plan.is_recast() ? in_type_of_values(each, plan.type()) : each);
  }
  return result;
}

}  // namespace

Bytes marker_of(const Variable& field) {
  const std::vector<Bytes> missing = missing_values_of(field);
  return missing.empty() || find_attribute(field.attributes, fill_attribute) != nullptr ? field.fill()
                                                                                        : missing.front();
}

std::string obstacle_to(const VariablePlan& plan) {
  const Variable& field = plan.field->variable();
  const Attribute* scale = find_numbers(field, "scale_factor");
  const Attribute* offset = find_numbers(field, "add_offset");
  if (plan.rule.packing && (scale != nullptr || offset != nullptr)) return "is packed already";
  const bool picks = plan.operation == Operation::min || plan.operation == Operation::max;
  if ((plan.operation == Operation::sum && offset != nullptr &&
       as_double(offset->type, offset->values.data()) != 0) ||
      (picks && scale != nullptr && as_double(scale->type, scale->values.data()) < 0))
    return "is packed, so this operation would be wrong; put its true values, and use 'pack'";
  if (!plan.is_reduced() && !plan.is_recast()) return "";
  if (lowercase(text_of(field.attributes, "_Unsigned")) == "true")
    return "has the attribute _Unsigned; give it an unsigned type instead";
  if (std::ranges::any_of(missing_values_of(field), [&](const Bytes& value) { return value != plan.marker; }))
    return "has more than one value for missing cells; give _FillValue and missing_value the same";
  return "";
}

std::vector<Attribute> attributes_of(const VariablePlan& plan, const std::string& time,
                                     const std::string& instant_time) {
  const Variable& source = plan.field->variable();
  const Type type = plan.type();
  const auto& packing = plan.rule.packing;
  std::vector<Attribute> result = inherited_by(plan);
  // CF allows a coordinate no missing values.
  const bool has_marker =
      find_attribute(source.attributes, fill_attribute) != nullptr || plan.marker != source.fill();
  if (type != Type::text && (has_marker || plan.operation)) {
    const bool is_kept = !plan.is_recast() || (has_marker && !packing && is_float(type));
    const auto fill = is_kept ? converted(source.type, plan.marker.data(), type) : std::nullopt;
    set_attribute(result, {std::string(fill_attribute), type, fill.value_or(default_fill(type))});
  }
  if (packing) {
    set_attribute(result, Attribute::of_numbers("scale_factor", Type::f64, std::vector{packing->scale}));
    set_attribute(result, Attribute::of_numbers("add_offset", Type::f64, std::vector{packing->offset}));
  }
  if (plan.operation) add_method(result, time, *plan.operation);
  if (plan.operation == Operation::instant && !instant_time.empty())
    append_words(result, "coordinates", instant_time);
  for (const Attribute& extra : plan.rule.attributes) set_attribute(result, in_type_of_values(extra, type));
  return result;
}

}  // namespace sluice::client

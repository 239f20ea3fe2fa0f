#include "client/streams/plan/variable_plan.hpp"

#include <algorithm>
#include <array>

#include "client/streams/derive/regridding.hpp"
#include "protocol/model/conversion.hpp"
#include "protocol/model/missing_rule.hpp"

namespace sluice::internal::client {
namespace {

constexpr std::array<std::string_view, 2> marker_names{fill_attribute, "missing_value"};
constexpr std::array<std::string_view, 3> range_names{"valid_min", "valid_max", "valid_range"};
constexpr std::array<std::string_view, 3> packing_names{"scale_factor", "add_offset", "_Unsigned"};

std::optional<double> number_of(const Variable& field, std::string_view name) {
  const Attribute* found = find_attribute(field.attributes, name);
  if (found == nullptr || found->type == Type::text || found->values.empty()) return std::nullopt;
  return as_double(found->type, found->values.data());
}

bool changes_sign(const Variable& field) { return meant_type(field.type, field.attributes) != field.type; }

}  // namespace

bool affects_values(std::string_view attribute) {
  return std::ranges::count(marker_names, attribute) + std::ranges::count(range_names, attribute) +
             std::ranges::count(packing_names, attribute) >
         0;
}

std::optional<Packing> packing_of(const Variable& variable) {
  const auto scale = number_of(variable, "scale_factor");
  const auto offset = number_of(variable, "add_offset");
  return scale || offset ? std::optional(Packing{scale.value_or(1), offset.value_or(0)}) : std::nullopt;
}

std::vector<Dimension> VariablePlan::selected_shape() const {
  std::vector<Dimension> result = field->shape();
  for (std::size_t d = 0; d < result.size(); ++d) {
    const auto renamed = new_names.find(result[d].name);
    result[d] = {renamed != new_names.end() ? renamed->second : result[d].name, cuts[d].count};
  }
  return result;
}

std::vector<Dimension> VariablePlan::shape() const {
  return regridding ? regridding->shape_of(selected_shape()) : selected_shape();
}

Type VariablePlan::type() const {
  if (rule.type || rule.packing) return rule.type.value_or(Type::i16);
  const Variable& own = field->variable();
  Type result = operation ? definition_of(*operation).result_type(own.type) : own.type;
  if (regridding) result = regridding->target.result_type(result);
  if (size_of(result) > 1 || result == Type::text || !needs_fill || changes_sign(own)) return result;
  // Unless the user has set one of a byte's 256 values aside, any of them may be data. The fill then needs a
  // wider type.
  const bool has_marker = !MissingRule(result, own.attributes).markers().empty() ||
                          !MissingRule(result, rule.attributes).markers().empty();
  return has_marker ? result : Type::i16;
}

std::vector<Attribute> VariablePlan::marking_attributes() const {
  std::vector<Attribute> result;
  if (rule.packing) return result;  // They are about the packed values then.
  for (const Attribute& each : rule.attributes) {
    const bool is_range = std::ranges::count(range_names, each.name) > 0;
    if (std::ranges::count(marker_names, each.name) > 0 ||
        (is_range && !has_result(TimeOperation::Result::in_their_units) &&
         !has_result(TimeOperation::Result::in_squared_units)))
      result.push_back(each);
  }
  return result;
}

void VariablePlan::check() const {
  const Variable& own = field->variable();
  const auto refuse = [&](const auto&... parts) {
    return Error(Code::invalid, rule.place, ": field ", quote(own.name), ' ', parts...);
  };
  if ((own.type == Type::text) != (type() == Type::text))
    throw refuse("has type ", name_of(own.type), ", and text and numbers do not mix");
  const auto packing = packing_of(own);
  if (rule.packing && packing) throw refuse("is packed already");
  using enum TimeOperation::Result;
  if (packing && (has_result(in_squared_units) || (has_result(in_their_units) && packing->offset != 0) ||
                  (accumulates() && !has_result(between_them) && packing->scale < 0 &&
                   name_of(operation.value()) != "sum")))
    throw refuse("is packed, so this operation would be wrong; put its true values, and use 'pack'");
  const bool is_converted = is_computed() || type() != own.type || rule.packing;
  if (is_converted && lowercase(text_of(own.attributes, "_Unsigned")) == "true")
    throw refuse("has the attribute _Unsigned; give it an unsigned type instead");
}

}  // namespace sluice::internal::client

#include "client/streams/steps/field_source.hpp"

#include <algorithm>

namespace sluice::internal::client {
namespace {

constexpr std::string_view missing_value = "missing_value";

/// The values that one attribute marks as missing, whichever type or text it gives them in.
Bytes markers_in(const Attribute& attribute, Type type) {
  // With a _FillValue, the rule leaves out netCDF's default fill.
  Attribute as_fill = attribute;
  as_fill.name = fill_attribute;
  const MissingRule rule(type, {as_fill});
  Bytes values;
  for (const Bytes& marker : rule.markers()) values.insert(values.end(), marker.begin(), marker.end());
  return values;
}

}  // namespace

FieldSource::FieldSource(const Variable& variable, const Layout& layout, std::vector<Attribute> overrides)
    : Node({variable.type, {variable.record_shape().begin(), variable.record_shape().end()}, layout}),
      variable_(variable),
      overrides_(std::move(overrides)),
      missing_(variable.type, marking_attributes()) {
  const Attribute* given = find_attribute(variable.attributes, missing_value);
  if (given == nullptr || variable.type == Type::text) return;
  Bytes first = markers_in(*given, variable.type);
  if (first.empty() || find_attribute(variable.attributes, fill_attribute) != nullptr) return;
  first.resize(size_of(variable.type));
  fill_ = {std::string(fill_attribute), variable.type, first};
}

/// The YAML's markers are added to the model's. Its valid range takes the place of the model's.
std::vector<Attribute> FieldSource::marking_attributes() const {
  std::vector<Attribute> result = variable_.attributes;
  Attribute markers{std::string(missing_value), variable_.type, {}};
  const auto add = [&](const Attribute& attribute) {
    std::ranges::copy(markers_in(attribute, variable_.type), std::back_inserter(markers.values));
  };
  if (const Attribute* own = find_attribute(result, missing_value)) add(*own);
  for (const Attribute& each : overrides_)
    each.name == fill_attribute || each.name == missing_value ? add(each) : set_attribute(result, each);
  set_attribute(result, std::move(markers));
  return result;
}

void FieldSource::update_missing_cells() { missing_ = MissingCells(variable_.type, marking_attributes()); }

std::vector<Attribute> FieldSource::attributes() const {
  std::vector<Attribute> result = variable_.attributes;
  // Readers know a marker only if it has the variable's own type.
  const Attribute* given = find_attribute(result, missing_value);
  if (given != nullptr && variable_.type != Type::text) {
    if (Bytes values = markers_in(*given, variable_.type); !values.empty())
      set_attribute(result, {std::string(missing_value), variable_.type, std::move(values)});
  }
  if (fill_) set_attribute(result, *fill_);
  return result;
}

void FieldSource::take(std::size_t /*input*/, const Sample& sample) {
  send({sample.data, sample.type, nullptr, &missing_, sample.failure, sample.window});
}

}  // namespace sluice::internal::client

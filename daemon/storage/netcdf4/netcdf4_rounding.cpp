#include "daemon/storage/netcdf4/netcdf4_rounding.hpp"

#include <netcdf.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "protocol/model/conversion.hpp"
#include "protocol/text/text.hpp"

namespace sluice::internal::daemon::netcdf4 {
namespace {

/// Returns the variables that say where or when other values are. CF forbids quantizing them.
std::set<std::string> coordinates_of(const Schema& schema) {
  std::set<std::string> names;
  for (const Dimension& dimension : schema.dimensions) names.insert(dimension.name);
  for (const Variable& variable : schema.variables) {
    for (std::string& name :
         named_in(variable.attributes,
                  {"coordinates", "bounds", "climatology", "grid_mapping", "cell_measures", "formula_terms"}))
      names.insert(std::move(name));
    const std::string units = lowercase(text_of(variable.attributes, "units"));
    const bool is_angle =
        units.starts_with("degree") && (units.ends_with("north") || units.ends_with("east"));
    if (is_angle || units.find(" since ") != std::string::npos ||
        find_attribute(variable.attributes, "axis") != nullptr)
      names.insert(variable.name);
  }
  return names;
}

}  // namespace

std::vector<int> wanted_digits(const Schema& schema) {
  const std::set<std::string> coordinates = coordinates_of(schema);
  std::vector<int> digits;
  for (const Variable& variable : schema.variables) {
    const int asked = variable.encoding.significant_digits.value_or(0);
    const bool is_rounded = is_float(variable.type) && asked <= (variable.type == Type::f32 ? 7 : 15) &&
                            !variable.dimensions.empty() && !coordinates.contains(variable.name);
    digits.push_back(is_rounded ? asked : 0);
  }
  return digits;
}

bool is_rounding_attribute(const Attribute& attribute) {
  return attribute.name == NC_QUANTIZE_GRANULARBR_ATT_NAME ||
         attribute.name == NC_QUANTIZE_BITGROOM_ATT_NAME || attribute.name == NC_QUANTIZE_BITROUND_ATT_NAME;
}

int declared_digits(const std::vector<Attribute>& attributes) {
  const auto found = std::ranges::find_if(attributes, is_rounding_attribute);
  if (found == attributes.end() || std::ssize(found->values) != size_of(found->type)) return 0;
  double number = as_double(found->type, found->values.data());
  // Rounding to d digits moves a value by up to 10^(1-d)/2 of itself, and to b bits by up to 2^-b/2.
  if (found->name == NC_QUANTIZE_BITROUND_ATT_NAME) number = std::ceil(number * std::log10(2)) + 1;
  return number >= 1 && number <= 17 ? static_cast<int>(number) : 0;
}

void keep_rounding_attribute(const std::vector<Attribute>& before, std::vector<Attribute>& after) {
  if (declared_digits(before) == 0) return;
  std::erase_if(after, [&](const Attribute& each) {
    return is_rounding_attribute(each) && find_attribute(before, each.name) == nullptr;
  });
  for (const Attribute& each : before) {
    if (is_rounding_attribute(each)) set_attribute(after, each);
  }
}

std::vector<Attribute> with_rounding_attribute(std::vector<Attribute> attributes, int digits) {
  const int earlier = declared_digits(attributes);
  if (earlier > 0 && earlier < digits) return attributes;
  std::erase_if(attributes, is_rounding_attribute);
  attributes.push_back(
      Attribute::of_numbers(NC_QUANTIZE_GRANULARBR_ATT_NAME, Type::i32, std::vector{digits}));
  return attributes;
}

}  // namespace sluice::internal::daemon::netcdf4

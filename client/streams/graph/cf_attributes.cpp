#include "client/streams/graph/cf_attributes.hpp"

#include <algorithm>

#include "protocol/base/error.hpp"
#include "protocol/model/conversion.hpp"

namespace sluice::internal::client {
namespace {

bool is_among(const std::string& name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

}  // namespace

void remove_attributes(std::vector<Attribute>& attributes, std::initializer_list<std::string_view> names) {
  std::erase_if(attributes, [&](const Attribute& each) { return is_among(each.name, names); });
}

void append_words(std::vector<Attribute>& attributes, const std::string& name, const std::string& words) {
  set_attribute(attributes, Attribute::of_text(name, trim(text_of(attributes, name) + ' ' + words)));
}

void note_weights(std::vector<Attribute>& attributes, const std::string& weights) {
  append_words(attributes, "cell_methods", cat("(weighted by ", weights, ')'));
}

void remove_valid_range(std::vector<Attribute>& attributes) {
  remove_attributes(attributes, {"valid_min", "valid_max", "valid_range"});
}

void remove_flags(std::vector<Attribute>& attributes) {
  remove_attributes(attributes, {"flag_values", "flag_masks", "flag_meanings"});
}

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

void describe_new_values(std::vector<Attribute>& attributes, Type from, Type to, bool is_one_of_them) {
  remove_attributes(attributes, {"actual_range"});
  if (is_one_of_them) return;
  remove_flags(attributes);
  remove_valid_range(attributes);
  if (from != to) change_type(attributes, from, to);
}

void change_type(std::vector<Attribute>& attributes, Type from, Type to) {
  const Attribute* old = find_attribute(attributes, fill_attribute);
  const auto fill = old != nullptr && is_float(to) ? converted(from, old->values.data(), to) : std::nullopt;
  remove_valid_range(attributes);
  remove_attributes(attributes, {fill_attribute, "missing_value", "actual_range"});
  for (Attribute& each : attributes) each = in_type_of_values(each, to);
  if (fill) set_attribute(attributes, {std::string(fill_attribute), to, *fill});
}

}  // namespace sluice::internal::client

#include "client/streams/derive/field_store.hpp"

#include <algorithm>

namespace sluice::internal::client {

Field& FieldStore::add(Definition definition) {
  Collection& collection = collections_.emplace_back(fields_collection, "fields", FileOptions{});
  std::string dimensions = definition.is_fixed ? "" : time_;
  if (!definition.is_fixed) collection.define_dimension({time_, unlimited});
  for (const Dimension& dimension : definition.shape) {
    if (dimension.name == time_ || std::ranges::count(definition.shape, dimension.name, &Dimension::name) > 1)
      throw Error(Code::invalid, quote(definition.name), " would have the dimension ", quote(dimension.name),
                  " twice");
    collection.define_dimension(dimension);
    dimensions += ' ' + dimension.name;
  }
  Collection::Item& item =
      collection.define_variable(definition.name, definition.type, dimensions, definition.layout);
  for (Attribute& attribute : definition.attributes) collection.set_attribute(&item, std::move(attribute));
  return fields_.emplace_back(Field{&item});
}

const Field& FieldStore::add_companion(Definition definition, std::span<const std::byte> values) {
  Field& field = add(std::move(definition));
  field.values.assign(values.begin(), values.end());
  field.put_in_step = 0;
  field.is_companion = true;
  return field;
}

std::vector<Attribute> text_attributes(std::initializer_list<std::pair<std::string, std::string>> pairs) {
  std::vector<Attribute> attributes;
  for (const auto& [name, text] : pairs) {
    if (!text.empty()) attributes.push_back(Attribute::of_text(name, text));
  }
  return attributes;
}

}  // namespace sluice::internal::client

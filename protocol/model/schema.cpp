#include "protocol/model/schema.hpp"

#include <algorithm>
#include <iomanip>
#include <limits>

#include "protocol/base/error.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/text/notation.hpp"

namespace sluice::internal {

Attribute Attribute::of_text(std::string name, std::string_view text) {
  const auto bytes = std::as_bytes(std::span(text));
  return {std::move(name), Type::text, {bytes.begin(), bytes.end()}};
}

std::string_view Attribute::text() const {
  const std::string_view all(reinterpret_cast<const char*>(values.data()),
                             type == Type::text ? values.size() : 0);
  return all.substr(0, all.find_last_not_of('\0') + 1);
}

Geometry Variable::geometry() const {
  Geometry geometry{.element_bytes = size_of(type)};
  for (int d = has_records() ? 1 : 0; d < std::ssize(dimensions); ++d) {
    std::int64_t& part =
        d < layout_first ? geometry.outer : (d < layout_end ? geometry.cells : geometry.inner);
    part *= dimensions[d].length;
  }
  return geometry;
}

Bytes Variable::fill() const {
  const Attribute* attribute = find_attribute(attributes, fill_attribute);
  const bool usable =
      attribute != nullptr && attribute->type == type && std::ssize(attribute->values) == size_of(type);
  return usable ? attribute->values : default_fill(type);
}

bool Schema::has_records() const { return std::ranges::any_of(variables, &Variable::has_records); }

const Attribute* find_attribute(const std::vector<Attribute>& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

void set_attribute(std::vector<Attribute>& attributes, Attribute attribute) {
  const auto old = std::ranges::find(attributes, attribute.name, &Attribute::name);
  (old == attributes.end() ? attributes.emplace_back() : *old) = std::move(attribute);
}

std::string text_of(const std::vector<Attribute>& attributes, std::string_view name) {
  const Attribute* attribute = find_attribute(attributes, name);
  return attribute != nullptr ? std::string(attribute->text()) : "";
}

/// In "crs: x y" every word names a variable, and in "area: cell" only the last. The blank after a colon is
/// often left out.
std::vector<std::string> named_in(const std::vector<Attribute>& attributes,
                                  std::initializer_list<std::string_view> kinds) {
  std::vector<std::string> names;
  for (const std::string_view kind : kinds) {
    for (const std::string& word : split_words(text_of(attributes, kind))) {
      const std::size_t colon = word.find(':');
      if (colon != std::string::npos && colon > 0 && kind == "grid_mapping")
        names.push_back(word.substr(0, colon));
      if (colon != word.size() - 1) names.push_back(word.substr(colon + 1));
    }
  }
  return names;
}

std::string describe_values(const Attribute& attribute) {
  const auto size = static_cast<std::size_t>(size_of(attribute.type));
  if (attribute.type == Type::text) {
    return quote({reinterpret_cast<const char*>(attribute.values.data()), attribute.values.size()});
  }
  std::vector<std::string> values;
  for (std::size_t at = 0; at + size <= attribute.values.size() && values.size() < 16; at += size) {
    values.push_back(visit_type(attribute.type, [&]<class T>(T) {
      return cat(std::setprecision(std::numeric_limits<T>::max_digits10), +load<T>(&attribute.values[at]));
    }));
  }
  return cat(name_of(attribute.type), ' ', join(values, ", "));
}

std::int64_t count_cells(std::span<const Dimension> dimensions) {
  std::int64_t cells = 1;
  for (const Dimension& dimension : dimensions) {
    if (dimension.length < 1) {
      throw Error(Code::invalid, "dimension ", quote(dimension.name), " has length ", dimension.length,
                  "; it must be at least 1");
    }
    if (dimension.length > limits::variable_bytes / cells) {
      throw Error(Code::limit, "the shape ", describe(dimensions),
                  " is too large: its product overflows the ", "limit of 2^46");
    }
    cells *= dimension.length;
  }
  return cells;
}

std::string describe(std::span<const Dimension> dimensions) {
  std::vector<std::string> parts;
  for (const auto& [name, length] : dimensions) {
    parts.push_back(length == unlimited ? printable(name) : cat(printable(name), '=', length));
  }
  return dimension_list(parts);
}

}  // namespace sluice::internal

#include "protocol/schema.hpp"

#include <algorithm>

#include "protocol/error.hpp"
#include "protocol/limits.hpp"

namespace sluice::protocol {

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
  return cat('(', join(parts, ", "), ')');
}

}  // namespace sluice::protocol

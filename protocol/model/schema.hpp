#pragma once

#include <span>
#include <string>
#include <vector>

#include "protocol/model/file_options.hpp"
#include "protocol/model/types.hpp"

namespace sluice::internal {

inline constexpr std::int64_t unlimited = 0;
inline constexpr std::string_view fill_attribute = "_FillValue";
inline constexpr std::string_view member_dimension = "member";

struct Dimension {
  std::string name;
  std::int64_t length = unlimited;
  bool operator==(const Dimension&) const = default;
};

struct Attribute {
  std::string name;
  Type type = Type::text;
  Bytes values;
  bool operator==(const Attribute&) const = default;

  static Attribute of_text(std::string name, std::string_view text);
  template <class T>
  static Attribute of_numbers(std::string name, Type type, const std::vector<T>& numbers) {
    const auto bytes = std::as_bytes(std::span(numbers));
    return {std::move(name), type, {bytes.begin(), bytes.end()}};
  }
  /// Returns the text without the final NULs that some writers add. It is empty if the attribute is not text.
  [[nodiscard]] std::string_view text() const;
};

/// One record of a variable, seen as an array [outer][cells][inner]. `cells` spans the layout's dimensions,
/// and every rank holds the others in full. A plane is one [cells][inner]. A variable without a layout is one
/// cell, which rank 0 holds.
struct Geometry {
  std::int64_t outer = 1;
  std::int64_t cells = 1;
  std::int64_t inner = 1;
  std::int64_t element_bytes = 1;

  [[nodiscard]] std::int64_t plane() const { return cells * inner; }
  [[nodiscard]] std::int64_t plane_bytes() const { return plane() * element_bytes; }
  [[nodiscard]] std::int64_t elements() const { return outer * plane(); }
  [[nodiscard]] std::int64_t size_bytes() const { return elements() * element_bytes; }
};

/// The definition of a variable.
struct Variable {
  std::string name;
  Type type = Type::f32;
  std::vector<Dimension> dimensions;
  Id layout = no_layout;
  std::int32_t layout_first = 0;  ///< The layout's dimensions are [layout_first, layout_end) of `dimensions`.
  std::int32_t layout_end = 0;
  std::vector<Attribute> attributes;
  /// In a group's collection, the position of the member dimension in the file. It is not in `dimensions`.
  std::optional<std::int32_t> member_axis{};
  Encoding encoding{};
  bool operator==(const Variable&) const = default;

  [[nodiscard]] bool has_records() const { return !dimensions.empty() && dimensions[0].length == unlimited; }
  /// Whether it has one dimension, and that dimension's name. CF calls that a coordinate variable.
  [[nodiscard]] bool is_coordinate_variable() const {
    return dimensions.size() == 1 && dimensions[0].name == name;
  }
  /// Returns the dimensions of one record.
  [[nodiscard]] std::span<const Dimension> record_shape() const {
    return std::span(dimensions).subspan(has_records() ? 1 : 0);
  }
  [[nodiscard]] Geometry geometry() const;
  /// Returns the _FillValue, or netCDF's default fill if there is no usable one.
  [[nodiscard]] Bytes fill() const;
};

/// The definitions of a collection, as they will appear in one file.
struct Schema {
  std::string name;
  FileOptions options;
  std::vector<Dimension> dimensions;
  std::vector<Variable> variables;
  std::vector<Attribute> attributes;
  bool operator==(const Schema&) const = default;

  [[nodiscard]] bool has_records() const;
};

const Attribute* find_attribute(const std::vector<Attribute>& attributes, std::string_view name);
/// Replaces the attribute of that name, or adds it.
void set_attribute(std::vector<Attribute>& attributes, Attribute attribute);
/// Returns the text of the named attribute. It is empty if the attribute is absent or is not text.
std::string text_of(const std::vector<Attribute>& attributes, std::string_view name);
/// Returns the names of the variables that the CF attributes `kinds` refer to.
std::vector<std::string> named_in(const std::vector<Attribute>& attributes,
                                  std::initializer_list<std::string_view> kinds);
/// Formats the values for a message, as in "float 1, 2".
std::string describe_values(const Attribute& attribute);
/// Returns the number of cells in `dimensions`, none of which may be unlimited. Throws if it is over the
/// limit.
std::int64_t count_cells(std::span<const Dimension> dimensions);
/// Formats dimensions for a message, as in "(time, y=4, x=5)".
std::string describe(std::span<const Dimension> dimensions);

}  // namespace sluice::internal

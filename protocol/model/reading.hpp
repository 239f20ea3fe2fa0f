#pragma once

#include "protocol/model/hyperslab.hpp"

/// Describes what a read asks for, and finds that part of a file.
namespace sluice::internal {

/// Identifies a read. Collective reads count up from 1, equally on every rank. The reads of one rank alone
/// count down from -1.
using ReadId = std::int64_t;

inline constexpr std::int64_t all_records = -1;

/// The header of any netCDF file. Unlike a Schema, it gives unlimited dimensions their current lengths.
struct Header {
  std::vector<Dimension> dimensions;
  std::vector<Variable> variables;
  std::vector<Attribute> attributes;
  std::vector<std::string> unlimited_dimensions{};
  std::vector<std::string> unreadable_variables{};  ///< Those of compound, opaque or variable-length types.

  static Header of(const Schema& schema, std::int64_t records);
  [[nodiscard]] bool is_unlimited(std::string_view dimension) const;
  /// Returns the variable of that name, or null.
  [[nodiscard]] const Variable* find(std::string_view name) const;
};

/// What a read asks for.
struct ReadTarget {
  std::string path;
  std::optional<std::string> variable{};  ///< Without a variable, the header is read.
  std::int64_t record = all_records;
  std::vector<Selection> selections{};
  std::vector<Dimension> layout_dimensions{};  ///< They have the names that the file uses.
  bool operator==(const ReadTarget&) const = default;
};

/// How the file's values are converted for the caller.
struct Decoding {
  Type type = Type::f32;
  bool unpacks = true;
  std::optional<Bytes> missing{};  ///< The value for missing cells, as one value of `type`.
  bool operator==(const Decoding&) const = default;
};

/// The size of a rank's array, in a form that can be given before the variable's shape is known.
struct ArraySize {
  std::int32_t rank = 0;
  std::int64_t count = 0;
  std::int64_t cells = 0;  ///< The number of elements along the layout's dimensions, halos included.
  std::vector<Dimension> padding{};  ///< The extra elements along the other dimensions.

  /// Whether every variable that fits one of the two fits the other.
  [[nodiscard]] bool is_like(const ArraySize& other) const;
};

/// The part of a variable that a read covers.
struct ReadRegion {
  std::int32_t variable = 0;     ///< Its position in the header.
  Hyperslab hyperslab;           ///< It has an entry for every dimension of the variable.
  std::vector<Dimension> shape;  ///< The hyperslab's lengths, without the dimension that the record indexes.
  std::int32_t layout_first = 0;
  std::int32_t layout_end = 0;
  std::string record_dimension{};  ///< The record dimension's name, if it is in `shape`.

  [[nodiscard]] Geometry geometry(Type type) const;
  /// Throws unless the array has exactly the size for its part of this region.
  void check(const ArraySize& array_size) const;
};

/// Finds the target in the header. If it is not there, the error says what was expected and what was found.
ReadRegion locate(const Header& header, const ReadTarget& target);

/// Describes a read for a message, as in "reading variable 'T', record 3, of file '/a.nc'".
std::string describe(const ReadTarget& target);

}  // namespace sluice::internal

#pragma once

#include "protocol/model/hyperslab.hpp"

/// What a read asks for, and what it turns out to mean in the file.
namespace sluice::internal {

/// Those of a whole context count up from 1 alike on every rank, and a rank's own count down from -1.
using ReadId = std::int64_t;

inline constexpr std::int64_t all_records = -1;

/// What any netCDF file says of itself. Unlike a Schema, it gives unlimited dimensions their true lengths.
struct Header {
  std::vector<Dimension> dimensions;
  std::vector<Variable> variables;
  std::vector<Attribute> attributes;
  std::vector<std::string> unlimited_dimensions{};
  std::vector<std::string> unreadable_variables{};  ///< Of compound, opaque or variable-length types.

  static Header of(const Schema& schema, std::int64_t records);
  [[nodiscard]] bool is_unlimited(std::string_view dimension) const;
};

struct ReadTarget {
  std::string path;
  std::optional<std::string> variable{};  ///< Without one, the header.
  std::int64_t record = all_records;
  std::vector<Selection> selections{};
  std::vector<Dimension> layout_dimensions{};  ///< Under the file's names for them.
  bool operator==(const ReadTarget&) const = default;
};

/// How the file's values become the caller's.
struct Decoding {
  Type type = Type::f32;
  bool unpacks = true;
  std::optional<Bytes> missing{};  ///< One value of `type`.
  bool operator==(const Decoding&) const = default;
};

/// The size of a rank's array, in terms that hold before the variable's shape is known.
struct ArraySize {
  std::int32_t rank = 0;
  std::int64_t count = 0;
  std::int64_t cells = 0;            ///< Along the layout's dimensions, halos included.
  std::vector<Dimension> padding{};  ///< The extra elements along the others.

  /// Whether every variable that fits one of the two fits the other.
  [[nodiscard]] bool is_like(const ArraySize& other) const;
};

/// The part of a variable that a read takes.
struct ReadRegion {
  std::int32_t variable = 0;     ///< Its position in the header.
  Hyperslab hyperslab;           ///< Along all its dimensions.
  std::vector<Dimension> shape;  ///< The same, without the one that `record` indexes.
  std::int32_t layout_first = 0;
  std::int32_t layout_end = 0;
  std::string record_dimension{};  ///< If that is in `shape`.

  [[nodiscard]] Geometry geometry(Type type) const;
  /// Throws unless the array has room for exactly this.
  void check(const ArraySize& array_size) const;
};

/// Throws, with what was expected and what was found, unless the file has it.
ReadRegion locate(const Header& header, const ReadTarget& target);

/// "reading variable 'T', record 3, of file '/a.nc'"
std::string describe(const ReadTarget& target);

}  // namespace sluice::internal

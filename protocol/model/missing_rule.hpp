#pragma once

#include <limits>

#include "protocol/model/schema.hpp"

namespace sluice::internal {

/// Returns the type as which a variable's stored bits are to be read. The classic formats have no unsigned
/// types, and use the attribute _Unsigned to say that one is meant.
Type meant_type(Type type, const std::vector<Attribute>& attributes);

/// Decides which of a variable's stored values are missing, as CF defines it: NaN, the markers, and values
/// outside the valid range. An attribute that cannot be understood is ignored.
class MissingRule {
 public:
  MissingRule(Type type, const std::vector<Attribute>& attributes);
  bool operator==(const MissingRule&) const = default;

  /// The distinct values that mark a missing cell, in the variable's own type and without NaN: _FillValue,
  /// then each missing_value, then netCDF's default fill if there is no _FillValue. Bytes, text and variables
  /// whose sign _Unsigned changes have no default fill.
  [[nodiscard]] const std::vector<Bytes>& markers() const { return markers_; }
  /// Return the inclusive limits of the valid range, which are infinite where there is no limit. They are in
  /// stored units, and must be compared with values of meant_type.
  [[nodiscard]] double lowest() const { return static_cast<double>(lowest_); }
  [[nodiscard]] double highest() const { return static_cast<double>(highest_); }

  [[nodiscard]] bool is_missing(const std::byte* value) const;

  /// Whether NaN counts as missing below. A caller that would only replace NaN with NaN can leave it
  /// unmarked.
  enum class Nan : std::uint8_t { marked, unmarked };
  /// Returns whether any of `count` values is missing. It stores nothing, so it is faster than `mark`.
  [[nodiscard]] bool has_missing(const std::byte* values, std::int64_t count, Nan nan = Nan::marked) const;
  /// Sets each of `count` marks to 1 if its value is missing, and to 0 if not. It is much faster than a loop
  /// over is_missing.
  void mark(const std::byte* values, std::int64_t count, std::uint8_t* marks, Nan nan = Nan::marked) const;

 private:
  void visit_tests(Nan nan, const auto& visit) const;
  void add_marker(Type declared, const Attribute& number);
  void find_range(Type declared, const std::vector<Attribute>& attributes);

  Type type_;  ///< The result of meant_type.
  std::vector<Bytes> markers_;
  // These are long double, because a double cannot hold every 64-bit integer.
  long double lowest_ = -std::numeric_limits<long double>::infinity();
  long double highest_ = std::numeric_limits<long double>::infinity();
};

}  // namespace sluice::internal

#pragma once

#include "protocol/model/cell_map.hpp"

namespace sluice::internal {

/// A range of consecutive indices along a named dimension.
struct Selection {
  std::string dimension;
  std::int64_t start = 0;
  std::int64_t count = 0;
  bool operator==(const Selection&) const = default;
};

/// A rectangular part of an array, as netCDF's calls take it.
struct Hyperslab {
  std::vector<std::int64_t> start;
  std::vector<std::int64_t> count;
  auto operator<=>(const Hyperslab&) const = default;

  /// Makes the hyperslab of `selections`, which spans the full length of the other dimensions. Throws if a
  /// selection lies outside `shape`.
  static Hyperslab of(std::span<const Dimension> shape, std::span<const Selection> selections = {});

  [[nodiscard]] std::int64_t elements() const;
  /// Whether it has at least one element, and all of them lie within `shape`.
  [[nodiscard]] bool fits(std::span<const Dimension> shape) const;
  /// Returns, in order, the hyperslabs that cover a range of this hyperslab's elements. There are at most two
  /// for each dimension.
  [[nodiscard]] std::vector<Hyperslab> boxes(Range range) const;
  /// Returns where each of its rows lies among the elements of `shape`.
  [[nodiscard]] std::vector<Range> rows(std::span<const Dimension> shape) const;
};

/// Removes the elements of `part` from `rest`, whose hyperslabs do not overlap.
void subtract(std::vector<Hyperslab>& rest, const Hyperslab& part);

/// Returns `variable` without its attributes, and with each record reduced to the shape of `part`.
Variable narrowed(const Variable& variable, const Hyperslab& part);

}  // namespace sluice::internal

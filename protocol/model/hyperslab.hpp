#pragma once

#include "protocol/model/cell_map.hpp"

namespace sluice::internal {

/// Some consecutive indices along a dimension, as a caller names them.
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

  /// Whole along the dimensions that are not selected. Throws unless `selections` lie within `shape`.
  static Hyperslab of(std::span<const Dimension> shape, std::span<const Selection> selections = {});

  [[nodiscard]] std::int64_t elements() const;
  /// Whether it has at least one element, and all of them lie within `shape`.
  [[nodiscard]] bool fits(std::span<const Dimension> shape) const;
  /// The hyperslabs, in order, that make up a range of its own elements: two for each dimension at most.
  [[nodiscard]] std::vector<Hyperslab> boxes(Range range) const;
  /// Where each of its rows lies among the elements of `shape`.
  [[nodiscard]] std::vector<Range> rows(std::span<const Dimension> shape) const;
};

/// Takes the elements of `part` out of `rest`, whose hyperslabs do not overlap.
void subtract(std::vector<Hyperslab>& rest, const Hyperslab& part);

/// `variable` with each record cut down to `part`, and without its attributes.
Variable narrowed(const Variable& variable, const Hyperslab& part);

}  // namespace sluice::internal

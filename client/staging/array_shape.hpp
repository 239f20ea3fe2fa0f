#pragma once

#include "protocol/model/schema.hpp"

namespace sluice::internal::client {
/// The lengths of a caller's array, slowest first. A C caller's array is flat.
using Lengths = std::span<const std::int64_t>;

/// Returns the product of the lengths. It is negative if any length is negative, and saturates at the
/// greatest integer.
std::int64_t count_elements(Lengths lengths);

/// The shape that a rank's array has according to its layout, and the rule for which other shapes hold the
/// same elements in the same order.
class ArrayShape {
 public:
  /// Adds the next block in memory. Its dimensions are slowest first, and include their halos.
  void add_block(std::vector<Dimension> dimensions);

  /// Throws unless `lengths` result from this shape by merging neighbouring dimensions, or by splitting some.
  /// Dimensions of length 1 are ignored, and equal blocks count as a slowest dimension. An array of the wrong
  /// size passes here, because the check of its count reports it.
  void check(Lengths lengths) const;
  /// Describes the shape for a message, as in "the shape (y=2, x=3)".
  [[nodiscard]] std::string text() const;

 private:
  std::vector<Dimension> first_block_;
  std::int64_t blocks_ = 0;  ///< The number of blocks that have elements.
  bool are_blocks_equal_ = true;
  std::int64_t count_ = 0;
  /// The sizes of a row, a plane and so on up to a block, in rising order. Only those that all blocks share
  /// are kept.
  std::vector<std::int64_t> strides_;
};

}  // namespace sluice::internal::client

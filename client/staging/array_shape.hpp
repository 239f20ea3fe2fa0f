#pragma once

#include "protocol/model/schema.hpp"

namespace sluice::internal::client {
/// The lengths of a caller's array, slowest first. A C caller's array is flat.
using Lengths = std::span<const std::int64_t>;

/// Their product. It is negative if any of them is, and stops at the greatest integer.
std::int64_t count_elements(Lengths lengths);

/// The shape that a rank's array has according to its layout, and the rule for which other shapes hold the
/// same elements in the same order.
class ArrayShape {
 public:
  /// The dimensions of the next block in memory, slowest first and with their halos.
  void add_block(std::vector<Dimension> dimensions);

  /// Throws unless `lengths` come from this shape by merging neighbouring dimensions, or by splitting some.
  /// Dimensions of length 1 do not count, and equal blocks are a slowest dimension. An array of another size
  /// is left to the check of its count.
  void check(Lengths lengths) const;
  /// As in "the shape (y=2, x=3)", for a message.
  [[nodiscard]] std::string text() const;

 private:
  std::vector<Dimension> first_block_;
  std::int64_t blocks_ = 0;  ///< Those that have elements.
  bool are_blocks_equal_ = true;
  std::int64_t count_ = 0;
  /// The rising sizes of a row, a plane and so on up to a block, as far as all blocks share them.
  std::vector<std::int64_t> strides_;
};

}  // namespace sluice::internal::client

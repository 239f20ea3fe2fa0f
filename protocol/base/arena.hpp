#pragma once

#include <map>
#include <optional>
#include <span>

#include "protocol/base/basics.hpp"

namespace sluice::internal {

/// Hands out the ranges of a buffer. It always takes the lowest range that fits, so a buffer's pages are
/// touched only as far as it is really needed.
class Arena {
 public:
  static constexpr std::int64_t alignment = 64;

  explicit Arena(std::int64_t capacity_bytes);

  /// The extent's size is `size_bytes` rounded up to the alignment.
  std::optional<Extent> allocate(std::int64_t size_bytes, std::int64_t least_offset = 0);
  /// Takes back any aligned part of what was allocated.
  void release(Extent extent);

 private:
  std::map<std::int64_t, std::int64_t> free_;  ///< From a gap's end to its start.
};

/// The fewest extents that cover `pieces` in their order, with nothing between but alignment padding.
/// Both ends of a channel cut a round's payload this way.
std::vector<Extent> coalesce(std::span<const Extent> pieces);

}  // namespace sluice::internal

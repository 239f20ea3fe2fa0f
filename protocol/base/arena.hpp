#pragma once

#include <map>
#include <optional>
#include <span>

#include "protocol/base/basics.hpp"

namespace sluice::internal {

/// Allocates ranges of a buffer. It always takes the lowest range that fits, so that no more of the buffer's
/// pages are touched than necessary.
class Arena {
 public:
  static constexpr std::int64_t alignment = 64;

  explicit Arena(std::int64_t capacity_bytes);

  /// Allocates `size_bytes`, rounded up to the alignment, at `least_offset` or above. Returns nothing if no
  /// gap is large enough.
  std::optional<Extent> allocate(std::int64_t size_bytes, std::int64_t least_offset = 0);
  /// Frees an allocation, or any aligned part of one.
  void release(Extent extent);

 private:
  std::map<std::int64_t, std::int64_t> free_;  ///< Maps the end of each gap to its start.
};

/// Merges consecutive `pieces` that have only alignment padding between them, and keeps their order. Both
/// ends of a channel use this to divide a round's payload into transfers.
std::vector<Extent> coalesce(std::span<const Extent> pieces);

}  // namespace sluice::internal

#include "protocol/base/arena.hpp"

#include <algorithm>

namespace sluice::internal {

Arena::Arena(std::int64_t capacity_bytes) { release({0, round_down(capacity_bytes, alignment)}); }

std::optional<Extent> Arena::allocate(std::int64_t size_bytes, std::int64_t least_offset) {
  if (size_bytes == 0) return Extent{};
  size_bytes = round_up(size_bytes, alignment);
  least_offset = round_up(least_offset, alignment);
  for (auto gap = free_.begin(); gap != free_.end(); ++gap) {
    auto& [end, start] = *gap;
    const Extent taken{std::max(start, least_offset), size_bytes};
    if (taken.end() > end) continue;
    if (taken.offset > start) free_.emplace_hint(gap, taken.offset, start);
    start = taken.end();
    if (start == end) free_.erase(gap);
    return taken;
  }
  return std::nullopt;
}

void Arena::release(Extent extent) {
  if (extent.size == 0) return;
  std::int64_t start = extent.offset;
  if (const auto below = free_.find(start); below != free_.end()) {
    start = below->second;
    free_.erase(below);
  }
  const auto above = free_.upper_bound(extent.end());
  if (above != free_.end() && above->second == extent.end()) {
    above->second = start;
  } else {
    free_.emplace_hint(above, extent.end(), start);
  }
}

std::vector<Extent> coalesce(std::span<const Extent> pieces) {
  std::vector<Extent> spans;
  for (const Extent& piece : pieces) {
    if (piece.size == 0) continue;
    if (!spans.empty() && piece.offset == round_up(spans.back().end(), Arena::alignment)) {
      spans.back().size = piece.end() - spans.back().offset;
    } else {
      spans.push_back(piece);
    }
  }
  return spans;
}

}  // namespace sluice::internal

#include "client/context/staging_buffer.hpp"

#include <algorithm>

namespace sluice::internal::client {

std::optional<Extent> StagingBuffer::allocate(std::int64_t size_bytes, std::int64_t least_offset) {
  const auto extent = arena_.allocate(size_bytes, least_offset);
  if (extent && least_offset == 0) used_bytes_ = std::max(used_bytes_, extent->end());
  return extent;
}

void StagingBuffer::populate(std::int64_t size_bytes) {
  if (size_bytes <= populated_bytes_) return;
  size_bytes = std::min(round_up(size_bytes, 256 * kib), std::ssize(link_.staging_buffer()));
  if (size_bytes > populated_bytes_) link_.populate({populated_bytes_, size_bytes - populated_bytes_});
  populated_bytes_ = size_bytes;
}

}  // namespace sluice::internal::client

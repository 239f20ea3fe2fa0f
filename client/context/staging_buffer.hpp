#pragma once

#include "client/context/link.hpp"
#include "protocol/base/arena.hpp"

namespace sluice::internal::client {

/// Hands out the space of a rank's staging buffer. It never waits.
class StagingBuffer {
 public:
  explicit StagingBuffer(Link& link) : link_(link), arena_(std::ssize(link.staging_buffer())) {}

  /// Gives free space at `least_offset` or above, if there is any.
  std::optional<Extent> allocate(std::int64_t size_bytes, std::int64_t least_offset = 0);
  void release(Extent extent) { arena_.release(extent); }

  /// Takes the page faults of the buffer's first bytes now, so that a later copy does not.
  void populate(std::int64_t size_bytes);
  /// The same for all the space that has been handed out from the start of the buffer.
  void populate_used() { populate(used_bytes_); }

 private:
  Link& link_;
  Arena arena_;
  std::int64_t used_bytes_ = 0;
  std::int64_t populated_bytes_ = 0;
};

}  // namespace sluice::internal::client

#pragma once

#include "client/context/link.hpp"
#include "protocol/base/arena.hpp"

namespace sluice::internal::client {

/// Allocates the space of a rank's staging buffer. It never waits.
class StagingBuffer {
 public:
  explicit StagingBuffer(Link& link) : link_(link), arena_(std::ssize(link.staging_buffer())) {}

  /// Allocates space at `least_offset` or above, if there is enough.
  std::optional<Extent> allocate(std::int64_t size_bytes, std::int64_t least_offset = 0);
  void release(Extent extent) { arena_.release(extent); }

  /// Takes the page faults of the buffer's first bytes now, so that a later copy does not.
  void populate(std::int64_t size_bytes);
  /// Does the same for all the space that has been allocated without a `least_offset`.
  void populate_used() { populate(used_bytes_); }

 private:
  Link& link_;
  Arena arena_;
  std::int64_t used_bytes_ = 0;
  std::int64_t populated_bytes_ = 0;
};

}  // namespace sluice::internal::client

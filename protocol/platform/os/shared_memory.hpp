#pragma once

#include <memory>
#include <span>

#include "protocol/base/basics.hpp"
#include "protocol/platform/os/descriptor.hpp"
#include "protocol/platform/os/handles.hpp"

namespace sluice::internal::os {

/// Memory that processes of one user on one host can share. It has no name in any file system, so however
/// they end, nothing is left behind. A page costs nothing until it is touched.
class SharedMemory {
 public:
  static SharedMemory create(std::int64_t size_bytes);
  /// Creates memory for this process alone. It has no handle, and it uses huge pages if the host has them.
  static SharedMemory create_private(std::int64_t size_bytes);
  /// Maps another process's memory. That process must still hold the memory during this call, but may die
  /// afterwards without harm.
  static SharedMemory attach(const MemoryHandle& handle);

  [[nodiscard]] MemoryHandle handle() const;
  /// Returns the file that holds the bytes. It is not open for private memory.
  [[nodiscard]] const Descriptor& descriptor() const { return descriptor_; }
  [[nodiscard]] std::span<std::byte> bytes() const { return {start_.get(), start_.get_deleter().size_bytes}; }

  /// Takes the page faults of `extent` now, all at once.
  void populate(Extent extent) const;
  /// Like `populate`, but safe while others are writing there. Before Linux 5.14 it does nothing and returns
  /// false.
  bool try_populate(Extent extent, bool for_writing) const;  // NOLINT(modernize-use-nodiscard)
  /// Takes the pages out of this process's resident set. Their content stays.
  void evict() const;
  /// Frees the pages but keeps their addresses mapped for ever, because an abandoned MPI transfer may still
  /// access them.
  void abandon() &&;

 private:
  struct Unmap {
    std::size_t size_bytes;
    void operator()(std::byte* start) const;
  };

  SharedMemory(Descriptor descriptor, std::int64_t size_bytes);

  Descriptor descriptor_;
  std::unique_ptr<std::byte, Unmap> start_;
};

}  // namespace sluice::internal::os

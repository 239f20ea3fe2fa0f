#pragma once

#include "protocol/base/basics.hpp"
#include "protocol/platform/os/handles.hpp"

namespace sluice::internal::daemon {

/// Gives a daemon rank access to the memory of other processes on its host.
class Mapper {
 public:
  Mapper() = default;
  Mapper(const Mapper&) = delete;
  Mapper& operator=(const Mapper&) = delete;
  virtual ~Mapper() = default;

  /// Maps the memory. It stays valid until `unmap` is called for the same context.
  virtual std::byte* map(ContextId context, const MemoryHandle& memory) = 0;
  virtual void unmap(ContextId context) = 0;
  /// Announces that the rank is about to read or write this part of the memory.
  virtual void note_use(ContextId context, const MemoryHandle& memory, Extent extent, bool is_writing) = 0;
};

}  // namespace sluice::internal::daemon

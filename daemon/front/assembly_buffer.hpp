#pragma once

#include <memory>

#include "daemon/front/client.hpp"
#include "protocol/base/arena.hpp"

namespace sluice::internal::daemon {

/// Shared memory in which a front assembles rounds for the backs on its host, while they are busy. All the
/// front's contexts use the same buffer.
class AssemblyBuffer {
 public:
  explicit AssemblyBuffer(Memory memory = {}) : memory_(memory), arena_(std::ssize(memory.bytes)) {}
  AssemblyBuffer(const AssemblyBuffer&) = delete;
  AssemblyBuffer& operator=(const AssemblyBuffer&) = delete;
  ~AssemblyBuffer() = default;

  /// Returns a part of the buffer, which is freed with the pointer, or null if there is no room.
  std::shared_ptr<const Memory> allocate(std::int64_t size_bytes) {
    const auto extent = arena_.allocate(size_bytes);
    if (!extent) return nullptr;
    return {new Memory{memory_.bytes.subspan(extent->offset, extent->size),
                       {memory_.location.memory, extent->offset}},
            [this, taken = *extent](const Memory* part) {
              arena_.release(taken);
              delete part;
            }};
  }
  [[nodiscard]] std::optional<Location> location() const {
    return memory_.bytes.empty() ? std::nullopt : std::optional(memory_.location);
  }

  /// Private scratch space, for a part of a variable that goes to or comes from another host, and for
  /// `assemble`.
  Bytes image;
  Bytes columns;

 private:
  Memory memory_;
  Arena arena_;
};

}  // namespace sluice::internal::daemon

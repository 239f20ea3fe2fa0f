#pragma once

#include "daemon/back/layouts/layout_tables.hpp"
#include "protocol/platform/os/shared_memory.hpp"

namespace sluice::internal::daemon {

/// A back's view of staging buffers and inboxes. The pages belong to others, but those that it has used count
/// in its resident set, so it lets go of them whenever they could exceed `resident_bytes`.
class Mappings final : public Mapper {
 public:
  explicit Mappings(std::int64_t resident_bytes) : most_resident_bytes_(resident_bytes) {}

  std::byte* map(ContextId context, const MemoryHandle& memory) override;
  void unmap(ContextId context) override;
  void note_use(ContextId context, const MemoryHandle& memory, Extent extent, bool is_writing) override;

 private:
  struct Mapping {
    os::SharedMemory memory;
    std::vector<bool> is_resident;  ///< For each block.
  };
  static constexpr std::int64_t block_bytes = 64 * kib;

  std::int64_t most_resident_bytes_;
  std::int64_t resident_bytes_ = 0;
  std::map<std::pair<ContextId, std::uint64_t>, Mapping> mappings_;  ///< By context and inode.
};

}  // namespace sluice::internal::daemon

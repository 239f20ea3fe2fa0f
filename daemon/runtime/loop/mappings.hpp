#pragma once

#include <map>

#include "daemon/core/files/mapper.hpp"
#include "protocol/platform/os/shared_memory.hpp"

namespace sluice::internal::daemon {

/// Maps staging buffers and inboxes for a daemon rank. The pages belong to other processes, but those that
/// the rank has used count in its resident set. So it evicts them whenever they could exceed
/// `resident_bytes`.
class Mappings final : public Mapper {
 public:
  explicit Mappings(std::int64_t resident_bytes) : most_resident_bytes_(resident_bytes) {}

  void limit(std::int64_t resident_bytes) { most_resident_bytes_ = resident_bytes; }

  std::byte* map(ContextId context, const MemoryHandle& memory) override;
  void unmap(ContextId context) override;
  void note_use(ContextId context, const MemoryHandle& memory, Extent extent, bool is_writing) override;

 private:
  struct Mapping {
    os::SharedMemory memory;
    std::vector<bool> is_resident;  ///< There is one flag for each block.
  };
  static constexpr std::int64_t block_bytes = 64 * kib;

  std::int64_t most_resident_bytes_;
  std::int64_t resident_bytes_ = 0;
  std::map<std::pair<ContextId, std::uint64_t>, Mapping> mappings_;  ///< By context and inode.
};

}  // namespace sluice::internal::daemon

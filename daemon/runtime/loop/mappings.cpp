#include "daemon/runtime/loop/mappings.hpp"

#include <algorithm>

namespace sluice::internal::daemon {

std::byte* Mappings::map(ContextId context, const MemoryHandle& memory) {
  auto found = mappings_.find({context, memory.inode});
  if (found == mappings_.end()) {
    Mapping mapping{os::SharedMemory::attach(memory), std::vector<bool>(memory.size_bytes / block_bytes + 1)};
    found = mappings_.emplace(std::pair(context, memory.inode), std::move(mapping)).first;
  }
  return found->second.memory.bytes().data();
}

void Mappings::unmap(ContextId context) {
  std::erase_if(mappings_, [&](const auto& entry) {
    if (entry.first.first != context) return false;
    resident_bytes_ -= std::ranges::count(entry.second.is_resident, true) * block_bytes;
    return true;
  });
}

void Mappings::note_use(ContextId context, const MemoryHandle& memory, Extent extent, bool is_writing) {
  if (resident_bytes_ > most_resident_bytes_) {
    for (auto& [key, mapping] : mappings_) {
      mapping.memory.evict();
      mapping.is_resident.assign(mapping.is_resident.size(), false);
    }
    resident_bytes_ = 0;
  }
  auto& [shared, is_resident] = mappings_.at({context, memory.inode});
  const std::int64_t before_bytes = resident_bytes_;
  for (std::int64_t block = extent.offset / block_bytes; block * block_bytes < extent.end(); ++block) {
    if (!is_resident[block]) resident_bytes_ += block_bytes;
    is_resident[block] = true;
  }
  // One call is cheaper than a fault for each page, and prefetching a page that is not mapped is slow.
  if (resident_bytes_ > before_bytes) shared.try_populate(extent, is_writing);
}

}  // namespace sluice::internal::daemon

#include "daemon/back/read/cache.hpp"

#include <algorithm>

namespace sluice::internal::daemon {

Cache::Buffer Cache::evict(std::list<Block>::iterator block) {
  Buffer buffer = std::move(block->buffer);
  used_bytes_ -= cost_of(buffer.size_bytes);
  index_.erase(block->key);
  blocks_.erase(block);
  return buffer;
}

void Cache::limit(std::int64_t capacity_bytes) {
  capacity_bytes_ = std::max(capacity_bytes, 4 * cost_of(block_bytes_));
  while (used_bytes_ > capacity_bytes_) evict(blocks_.begin());
}

const std::byte* Cache::find(const Key& key) {
  const auto found = index_.find(key);
  if (found == index_.end()) return nullptr;
  blocks_.splice(blocks_.end(), blocks_, found->second);
  return found->second->buffer.bytes.get();
}

const std::byte* Cache::add(const Key& key, std::int64_t size_bytes,
                            const std::function<void(std::byte*)>& read) {
  Buffer buffer;
  while (!buffer.bytes && used_bytes_ + cost_of(size_bytes) > capacity_bytes_) {
    Buffer evicted = evict(blocks_.begin());
    if (evicted.size_bytes >= size_bytes && evicted.size_bytes <= 2 * size_bytes) buffer = std::move(evicted);
  }
  // NOLINTNEXTLINE(*-avoid-c-arrays)
  if (!buffer.bytes) buffer = {std::make_unique_for_overwrite<std::byte[]>(size_bytes), size_bytes};
  read(buffer.bytes.get());
  used_bytes_ += cost_of(buffer.size_bytes);
  index_[key] = blocks_.insert(blocks_.end(), {key, std::move(buffer)});
  return blocks_.back().buffer.bytes.get();
}

void Cache::forget(const FileStamp& file) {
  auto entry = index_.lower_bound({.file_version = {{file.device, file.inode, -1}}});
  while (entry != index_.end() && entry->first.file_version.stamp.is_same_file(file))
    evict((entry++)->second);
}

}  // namespace sluice::internal::daemon

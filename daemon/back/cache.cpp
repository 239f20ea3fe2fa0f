#include "daemon/back/cache.hpp"

#include <algorithm>

namespace sluice::daemon {

Bytes Cache::evict(std::list<Block>::iterator block) {
  Bytes bytes = std::move(block->bytes);
  used_bytes_ -= cost_of(std::ssize(bytes));
  index_.erase(block->key);
  blocks_.erase(block);
  return bytes;
}

void Cache::limit(std::int64_t capacity_bytes) {
  capacity_bytes_ = std::max(capacity_bytes, 4 * cost_of(block_bytes_));
  while (used_bytes_ > capacity_bytes_) evict(blocks_.begin());
}

const std::byte* Cache::find(const Key& key) {
  const auto found = index_.find(key);
  if (found == index_.end()) return nullptr;
  blocks_.splice(blocks_.end(), blocks_, found->second);
  return found->second->bytes.data();
}

const std::byte* Cache::add(const Key& key, std::int64_t size_bytes,
                            const std::function<void(std::byte*)>& read) {
  Bytes bytes;
  while (used_bytes_ + cost_of(size_bytes) > capacity_bytes_) {
    Bytes evicted = evict(blocks_.begin());
    if (std::ssize(evicted) == size_bytes) bytes = std::move(evicted);  // It needs no clearing.
  }
  bytes.resize(size_bytes);
  read(bytes.data());
  used_bytes_ += cost_of(size_bytes);
  index_[key] = blocks_.insert(blocks_.end(), {key, std::move(bytes)});
  return blocks_.back().bytes.data();
}

void Cache::forget(const Stamp& file) {
  auto entry = index_.lower_bound({.edition = {{file.device, file.inode, -1}}});
  while (entry != index_.end() && entry->first.edition.stamp.is_of(file)) evict((entry++)->second);
}

}  // namespace sluice::daemon

#pragma once

#include <list>
#include <map>

#include "daemon/core/files/storage.hpp"

namespace sluice::internal::daemon {

/// Holds the blocks that one back has read recently, in the form in which they are stored. A block always
/// goes to the same back, so equal reads need only one read from the file.
class Cache {
 public:
  struct Key {
    FileVersion file_version;
    std::int32_t variable = 0;
    Hyperslab within;
    std::int64_t block = 0;
    auto operator<=>(const Key&) const = default;
  };

  explicit Cache(std::int64_t block_bytes) : block_bytes_(block_bytes) {}

  [[nodiscard]] std::int64_t block_bytes() const { return block_bytes_; }
  /// Sets the capacity. A few blocks are always kept, because many small slabs may come from one block.
  void limit(std::int64_t capacity_bytes);
  /// Returns the block, or null if it is not cached. The pointer is valid until the next call.
  const std::byte* find(const Key& key);
  /// Adds a block, which `read` fills. If `read` throws, nothing is added.
  const std::byte* add(const Key& key, std::int64_t size_bytes, const std::function<void(std::byte*)>& read);
  /// Drops every block of this file, from all its versions.
  void forget(const FileStamp& file);

 private:
  /// The bytes are not zeroed, because that would cost a tenth of the time of the read.
  struct Buffer {
    std::unique_ptr<std::byte[]> bytes;  // NOLINT(*-avoid-c-arrays)
    std::int64_t size_bytes = 0;
  };
  struct Block {
    Key key;
    Buffer buffer;
  };

  static std::int64_t cost_of(std::int64_t size_bytes) { return size_bytes + 512; }
  Buffer evict(std::list<Block>::iterator block);

  std::int64_t block_bytes_;
  std::int64_t capacity_bytes_ = 4 * cost_of(block_bytes_);
  std::int64_t used_bytes_ = 0;
  std::list<Block> blocks_;  ///< The least recently used comes first.
  std::map<Key, std::list<Block>::iterator> index_;
};

}  // namespace sluice::internal::daemon

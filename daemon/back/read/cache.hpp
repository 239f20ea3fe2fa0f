#pragma once

#include <list>
#include <map>

#include "daemon/core/files/storage.hpp"

namespace sluice::internal::daemon {

/// The blocks that one back has read lately, as they are stored. A block always goes to the same back, so
/// this is what serves equal reads with one.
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
  /// A few blocks are kept in any case, since small slabs come back to one many times.
  void limit(std::int64_t capacity_bytes);
  /// Null if it is not there. Valid until the next call.
  const std::byte* find(const Key& key);
  /// `read` fills the new block. If it throws, nothing is added.
  const std::byte* add(const Key& key, std::int64_t size_bytes, const std::function<void(std::byte*)>& read);
  /// Every block of this file, in whichever state.
  void forget(const FileStamp& file);

 private:
  /// Not cleared, since that would cost a tenth of the read.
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

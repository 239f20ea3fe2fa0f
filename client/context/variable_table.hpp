#pragma once

#include <algorithm>

#include "client/context/collection_writer.hpp"

namespace sluice::internal::client {

/// A variable, and the writer of its collection.
struct VariableRef {
  CollectionWriter* writer = nullptr;
  Collection::Item* item = nullptr;
};

/// Finds a context's variables by their ids. Between two puts the model's own work empties the processor's
/// caches, and models mostly put variables in the order of definition. So each look-up prefetches the next
/// variable into the cache.
class VariableTable {
 public:
  void add(Id id, VariableRef ref) { entries_.insert(place_of(id), {id, ref}); }
  void remove(Id id) {
    std::erase_if(entries_, [&](const Entry& entry) { return entry.id == id; });
  }
  void remove_all_of(const CollectionWriter& writer) {
    std::erase_if(entries_, [&](const Entry& entry) { return entry.ref.writer == &writer; });
  }
  [[nodiscard]] bool contains(Id id) const {
    return std::ranges::binary_search(entries_, id, {}, &Entry::id);
  }

  std::optional<VariableRef> find(Id id) {
    const auto is_next = [&] { return next_ < entries_.size() && entries_[next_].id == id; };
    if (!is_next()) next_ = place_of(id) - entries_.begin();
    if (!is_next()) return std::nullopt;
    const VariableRef found = entries_[next_++].ref;
    if (next_ < entries_.size()) {
      const auto* item = reinterpret_cast<const std::byte*>(entries_[next_].ref.item);
      for (std::size_t line = 0; line < sizeof(Collection::Item); line += 64) __builtin_prefetch(item + line);
    }
    return found;
  }

 private:
  struct Entry {
    Id id;
    VariableRef ref;
  };

  std::vector<Entry>::iterator place_of(Id id) {
    return std::ranges::lower_bound(entries_, id, {}, &Entry::id);
  }

  std::vector<Entry> entries_;  ///< Sorted by id.
  std::size_t next_ = 0;
};

}  // namespace sluice::internal::client

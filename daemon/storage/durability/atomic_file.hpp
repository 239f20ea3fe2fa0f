#pragma once

#include <functional>
#include <map>
#include <span>

#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::daemon {

/// Keeps the old bytes of a file while they are being replaced. By default it keeps nothing, which suits a
/// draft.
struct UndoLog {
  std::function<void(std::string_view)> save = [](std::string_view) {};
  std::function<void()> forget = [] {};
  bool sync = false;  ///< Whether the file must be on the disk before the old bytes are forgotten.
};

/// A file that changes only from one commit to the next, whenever its writer dies.
///
/// Bytes beyond the size at the last commit are written at once, since nothing refers to them yet. Changes to
/// earlier bytes wait in memory. A commit saves their old values in an UndoLog, and only then makes them.
class AtomicFile {
 public:
  explicit AtomicFile(const os::Descriptor& file);

  [[nodiscard]] std::int64_t size_bytes() const { return size_bytes_; }
  /// The size of the changes that wait in memory.
  [[nodiscard]] std::int64_t pending_bytes() const;
  /// Whether a commit has failed halfway, so that the file needs `roll_back`.
  [[nodiscard]] bool is_torn() const { return is_torn_; }

  /// What has never been written reads as zeros.
  void read(std::int64_t offset, std::span<char> out) const;
  void write(std::int64_t offset, std::string_view bytes);
  /// From now on the first `size_bytes` are protected. The file is lengthened to that size if necessary.
  void commit(std::int64_t size_bytes, const UndoLog& log);

 private:
  struct Page {
    std::string old;
    std::string current;
  };

  const os::Descriptor& file_;
  std::int64_t size_bytes_;
  std::int64_t committed_bytes_;
  std::map<std::int64_t, Page> pages_;  ///< By their offsets.
  bool is_torn_ = false;
};

/// Undoes a commit that was interrupted. `saved` is what its UndoLog was given, or is empty.
void roll_back(const os::Descriptor& file, std::string_view saved);

}  // namespace sluice::internal::daemon

#pragma once

#include <filesystem>
#include <memory>

#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::daemon {

/// The part of a journal that names the process that is writing the file. On several shared file systems
/// `flock` succeeds on every node at once, so the lock alone does not keep a second writer away.
///
/// A process on the same host looks the writer up in /proc. For those on other hosts, a thread rewrites the
/// mark every second, and a writer whose mark has not changed for some seconds counts as dead.
class WriterMark {
 public:
  /// The mark's position in the journal.
  static constexpr std::int64_t offset = 128;
  static constexpr std::int64_t size_bytes = 128;

  /// Throws if the journal has a writer that is alive. Finding that out can take some seconds.
  static void require_no_writer(const std::filesystem::path& journal);

  /// Marks the journal that is open as `file`. Throws if another process marks it at the same moment.
  WriterMark(const std::filesystem::path& journal, const os::Descriptor& file, bool is_new);
  WriterMark(const WriterMark&) = delete;
  WriterMark& operator=(const WriterMark&) = delete;
  /// Puts back the mark that was there before.
  ~WriterMark();

  /// Whether the journal's path still leads to a journal with this mark.
  [[nodiscard]] bool is_in_place() const;
  /// Keeps the previous writer's mark from being put back, because the journal now describes our file.
  void forget_previous() { previous_.clear(); }

  struct Entry;

 private:
  std::shared_ptr<Entry> entry_;
  std::string previous_;
};

}  // namespace sluice::internal::daemon

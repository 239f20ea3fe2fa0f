#pragma once

#include "daemon/back/read/cache.hpp"
#include "daemon/back/write/output.hpp"
#include "daemon/core/messages/messages.hpp"

namespace sluice::internal::daemon {

/// Holds the files that one back has open for reading, and its cache of their blocks. All contexts share
/// them. Every back of the crew opens and closes the same files, because all see the same jobs and the same
/// files.
class Inputs {
 public:
  /// Returns what a context has committed to a path, if it is writing that path.
  using OwnFiles = std::function<std::optional<Output::Committed>(const std::string&)>;

  Inputs(Storage& storage, std::int64_t block_bytes) : storage_(storage), cache_(block_bytes) {}

  /// Opens a read's file, and works out which values the read selects. It throws only if the file cannot be
  /// opened, because waiting may fix that. Other failures are in the result.
  ReadLookup find(const Read& read, JobNumber job, const OwnFiles& own_files);
  /// Returns the open file of a slab. Throws if the file had to be closed, and has changed since.
  InputFile& file_of(const ReadSlab& slab, const OwnFiles& own_files);
  Cache& cache() { return cache_; }
  /// Closes all files, because an open file keeps its disk space even after it has been removed.
  void close_all() { open_.clear(); }

 private:
  struct ResolvedFile {
    std::string path;
    FileVersion file_version;
    bool is_fresh = false;
  };
  struct OpenFile {
    FileVersion file_version;
    std::unique_ptr<InputFile> file;
  };

  ResolvedFile resolve(const std::string& path, const OwnFiles& own_files);
  /// Returns the open file with this inode, or null, and marks it as the most recently used.
  OpenFile* find_cached(const FileStamp& stamp);
  InputFile& open(const ResolvedFile& resolved);

  Storage& storage_;
  std::list<OpenFile> open_;  ///< The least recently used comes first.
  Cache cache_;
};

}  // namespace sluice::internal::daemon

#pragma once

#include "daemon/back/read/cache.hpp"
#include "daemon/back/write/output.hpp"
#include "daemon/core/messages/messages.hpp"

namespace sluice::internal::daemon {

/// The files that one back has open for reading, and its cache of them. All contexts share both. Every back
/// of the crew opens and closes alike, since all see the same jobs and the same files.
class Inputs {
 public:
  /// Tells what a context has committed to a path that it is writing.
  using OwnFiles = std::function<std::optional<Output::Committed>(const std::string&)>;

  Inputs(Storage& storage, std::int64_t block_bytes) : storage_(storage), cache_(block_bytes) {}

  /// Throws only if the file cannot be opened, which waiting may mend.
  ReadResult find(const Read& read, JobNumber job, const OwnFiles& own_files);
  /// Throws if the file has had to be closed, and is no longer what it was.
  InputFile& file_of(const ReadSlab& slab, const OwnFiles& own_files);
  Cache& cache() { return cache_; }
  /// An open file keeps its disk space even when it is removed.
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
  /// Makes the open file of that inode, if there is one, the most recently used.
  OpenFile* find_cached(const FileStamp& stamp);
  InputFile& open(const ResolvedFile& resolved);

  Storage& storage_;
  std::list<OpenFile> open_;  ///< The least recently used comes first.
  Cache cache_;
};

}  // namespace sluice::internal::daemon

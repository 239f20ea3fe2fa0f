#pragma once

#include <list>
#include <map>

#include "protocol/model/schema.hpp"
#include "protocol/platform/mpi/communicator.hpp"

namespace sluice::internal::daemon {
/// Keeps a crew's open output files within the limits on memory and descriptors. It closes the least recently
/// used files until they are needed again. Every back of the crew makes the same calls, and so closes the
/// same files.
class OpenFiles {
 public:
  /// A file that can be closed for a while.
  class File {
   public:
    File() = default;
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    /// Closes the file until its next use, which reports any failure to close it. This is collective.
    virtual void suspend() = 0;

   protected:
    ~File() = default;
  };

  /// `crew` must outlive this object.
  explicit OpenFiles(const mpi::Communicator& crew) : crew_(crew) {}

  /// Sets how much of server.memory the open files may take from now on.
  void limit(std::int64_t size_bytes) { room_bytes_ = size_bytes; }
  /// Throws if a file that takes this much memory would not fit even alone.
  void require_room(std::int64_t size_bytes) const;
  /// Makes room for a file that is about to be used, and that takes `size_bytes` while it is open. This is
  /// collective.
  void use(File& file, std::int64_t size_bytes);
  void forget(File& file);

 private:
  struct Entry {
    File* file = nullptr;
    std::int64_t size_bytes = 0;
  };

  const mpi::Communicator& crew_;
  std::int64_t room_bytes_ = 0;
  std::int64_t most_files_ = 0;
  std::int64_t used_bytes_ = 0;
  std::list<Entry> entries_;  ///< The least recently used comes first.
  std::map<const File*, std::list<Entry>::iterator> index_;
};

/// Estimates the memory that the libraries take for an open output file. The numbers are from measurements of
/// PnetCDF 1.14 and netCDF-C 4.10.
struct OpenFileMemory {
  std::int64_t base_bytes = 0;
  /// What each record adds to the index of the chunks, which HDF5 caches.
  std::int64_t record_bytes = 0;

  static OpenFileMemory of(const Schema& header, const std::vector<Hint>& hints);
  /// Returns the estimate after this many frames have been written since the file was opened.
  [[nodiscard]] std::int64_t after(std::int64_t frames) const;
};

/// Returns the user's hints for MPI-IO, preceded by one that keeps ROMIO from allocating 16 MiB for every
/// open file.
std::vector<Hint> with_small_buffer(std::vector<Hint> users);

}  // namespace sluice::internal::daemon

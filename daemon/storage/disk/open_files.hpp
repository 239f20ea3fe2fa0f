#pragma once

#include <list>
#include <map>

#include "protocol/model/schema.hpp"
#include "protocol/platform/mpi/communicator.hpp"

namespace sluice::internal::daemon {
/// Keeps the outputs that a crew has open within its memory and its descriptors, by closing those that were
/// used least recently until they are needed again. Every back of the crew makes the same calls, and so
/// closes the same files.
class OpenFiles {
 public:
  class File {
   public:
    File() = default;
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    /// Collective. A failure is kept for the file's next use.
    virtual void suspend() = 0;

   protected:
    ~File() = default;
  };

  /// `crew` outlives this.
  explicit OpenFiles(const mpi::Communicator& crew) : crew_(crew) {}

  /// What server.memory has room for from now on.
  void limit(std::int64_t size_bytes) { room_bytes_ = size_bytes; }
  /// Throws if a file that takes so much memory would not fit even alone.
  void require_room(std::int64_t size_bytes) const;
  /// Collective. The file is about to be used, and takes so much memory while it is open.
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

/// The memory that the libraries take for an open output, from measurements of PnetCDF 1.14 and
/// netCDF-C 4.10.
struct OpenFileMemory {
  std::int64_t base_bytes = 0;
  std::int64_t record_bytes = 0;  ///< For the index of the chunks, which HDF5 caches.

  static OpenFileMemory of(const Schema& header, const std::vector<Hint>& hints);
  /// After so many frames since it was opened.
  [[nodiscard]] std::int64_t after(std::int64_t frames) const;
};

/// The user's hints for MPI-IO, behind one that keeps ROMIO from allocating 16 MiB for every open file.
std::vector<Hint> with_small_buffer(std::vector<Hint> users);

}  // namespace sluice::internal::daemon

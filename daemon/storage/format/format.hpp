#pragma once

#include <filesystem>

#include "daemon/core/files/storage.hpp"
#include "daemon/storage/durability/atomic_file.hpp"
#include "protocol/platform/mpi/communicator.hpp"

namespace sluice::internal::daemon {

/// A file in one of the netCDF formats, which a whole crew has open. Unless they say otherwise, calls are
/// collective and fail in the same way on every back. It knows nothing about .partial names or about what has
/// been acknowledged. The destructor closes the file, and ignores any failure.
class FormatFile {
 public:
  FormatFile() = default;
  FormatFile(const FormatFile&) = delete;
  FormatFile& operator=(const FormatFile&) = delete;
  virtual ~FormatFile() = default;

  /// Returns the header, with the variables in the file's own order. This is not collective.
  [[nodiscard]] virtual const Schema& schema() const = 0;
  [[nodiscard]] virtual std::int64_t records() const = 0;
  /// Returns the file's size with this many records or, if it is compressed, the size that it may reach. This
  /// is not collective.
  [[nodiscard]] virtual std::int64_t size_bytes(std::int64_t records) const = 0;
  [[nodiscard]] virtual std::int64_t record_bytes() const = 0;
  /// Returns how many bytes `redefine` rewrites at the start of the file.
  [[nodiscard]] virtual std::int64_t header_bytes() const = 0;

  /// Records that the file has been renamed while it is open. This is not collective.
  virtual void note_rename(const std::filesystem::path& path) = 0;
  /// A format that changes bytes in place to add a record keeps their old values in this log. Only the first
  /// back's log is used. This is not collective.
  virtual void use_undo_log(const UndoLog& /*log*/) {}
  /// Whether `redefine` can make this change in place. This is not collective.
  [[nodiscard]] virtual bool has_room_for(const Schema& wanted) const = 0;
  /// Changes the header. `wanted` is `schema()` with other attributes, or with further dimensions and
  /// variables at its end. `has_room_for(wanted)` must be true.
  virtual void redefine(const Schema& wanted) = 0;
  /// See OutputFile::fastest_order.
  [[nodiscard]] virtual ByteOrder fastest_order() const { return ByteOrder::host; }
  virtual void write(std::span<const Write> batch) = 0;
  /// Reads values, like InputFile::read.
  virtual void read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out) = 0;
  /// Makes what has been written outlast a crash of the daemon. With `sync` it also outlasts a loss of power,
  /// and other hosts see it.
  virtual void commit(bool sync) = 0;
  /// After a failure, a format may refuse all changes until this call, which drops those since the last
  /// commit.
  virtual void drop_failed_writes() {}
  /// Calls `drop_failed_writes`, closes the file, and cuts it to this many records.
  virtual void close(std::int64_t records) = 0;
};

enum class Access : std::uint8_t { read, write };

/// Has MPI-IO create the file, since only then do hints such as `striping_factor` apply. It is not
/// collective.
void create_empty_file(const std::filesystem::path& path, const std::vector<Hint>& hints);
/// `create_file` uses the schema's format, and `open_file` detects the format of the file.
std::unique_ptr<FormatFile> create_file(const mpi::Communicator& crew, const std::filesystem::path& path,
                                        const Schema& schema);
std::unique_ptr<FormatFile> open_file(const mpi::Communicator& crew, const std::filesystem::path& path,
                                      Access access, const std::vector<Hint>& hints);

/// The formats CDF-1, CDF-2 and CDF-5, through PnetCDF.
namespace pnetcdf {

std::unique_ptr<FormatFile> create(const mpi::Communicator& crew, const std::filesystem::path& path,
                                   const Schema& schema);
std::unique_ptr<FormatFile> open(const mpi::Communicator& crew, const std::filesystem::path& path,
                                 Access access, const std::vector<Hint>& hints);
/// With `records`, the file is read as if it had that many. Throws if the file is truncated.
std::unique_ptr<InputFile> open_input(const mpi::Communicator& crew, const std::filesystem::path& path,
                                      std::optional<std::int64_t> records);

}  // namespace pnetcdf

/// The format NetCDF-4, through netCDF-C and HDF5. Opening a file throws in a build without them.
namespace netcdf4 {

bool can_read();
bool can_write();
/// Writes the header of a draft, and opens it. The draft is empty, or has the first variables of `wanted`.
std::unique_ptr<FormatFile> define(const mpi::Communicator& crew, const std::filesystem::path& path,
                                   const Schema& wanted);
std::unique_ptr<FormatFile> open(const mpi::Communicator& crew, const std::filesystem::path& path,
                                 Access access);
/// Newer versions of HDF5's format mark a file that is being written, and refuse to open it after a crash.
void clear_writer_flag(const os::Descriptor& file);
/// Each back reads independently of the others.
std::unique_ptr<InputFile> open_input(const mpi::Communicator& crew, const std::filesystem::path& path);

}  // namespace netcdf4

/// Copies the variables of a CDF file, with `records` records, to the first variables of another file.
void copy_values(const mpi::Communicator& crew, const std::filesystem::path& from, FormatFile& to,
                 std::int64_t records);
/// Returns Sluice's default hints for MPI-IO, followed by the user's, which override them.
std::vector<Hint> with_default_hints(const std::vector<Hint>& users);
/// Returns the hyperslab of the whole variable whose elements the write's range counts.
Hyperslab target_of(const Write& write, const Variable& variable);

}  // namespace sluice::internal::daemon

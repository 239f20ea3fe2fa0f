#pragma once

#include <filesystem>

#include "daemon/core/files/storage.hpp"
#include "protocol/platform/mpi/communicator.hpp"

namespace sluice::internal::daemon {

/// A file in some netCDF format, open on a whole crew. Calls are collective, and fail alike on every back,
/// unless they say otherwise. It knows nothing of .partial names or of what has been acknowledged.
/// Destroying it closes it, and ignores any failure.
class FormatFile {
 public:
  FormatFile() = default;
  FormatFile(const FormatFile&) = delete;
  FormatFile& operator=(const FormatFile&) = delete;
  virtual ~FormatFile() = default;

  /// Local. What the header says, with the variables in the file's own order.
  [[nodiscard]] virtual const Schema& schema() const = 0;
  [[nodiscard]] virtual std::int64_t records() const = 0;
  /// Local. How long the file is with so many records or, if it is compressed, how long it may get.
  [[nodiscard]] virtual std::int64_t size_bytes(std::int64_t records) const = 0;
  [[nodiscard]] virtual std::int64_t record_bytes() const = 0;
  /// What `redefine` rewrites at the file's start.
  [[nodiscard]] virtual std::int64_t header_bytes() const = 0;

  /// Local. The file has been renamed while open.
  virtual void note_rename(const std::filesystem::path& path) = 0;
  /// Local. Whether `redefine` would leave all data where it is.
  [[nodiscard]] virtual bool has_room_for(const Schema& wanted) const = 0;
  /// `wanted`, for which there is room, is `schema()` with other attributes, or with further dimensions and
  /// variables at its end.
  virtual void redefine(const Schema& wanted) = 0;
  virtual void write(std::span<const Write> batch) = 0;
  /// As InputFile::read.
  virtual void read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out) = 0;
  virtual void sync() = 0;
  /// Closes it and cuts it to so many records.
  virtual void close(std::int64_t records) = 0;
};

enum class Access : std::uint8_t { read, write };

/// In the schema's format, and in whichever the file has.
std::unique_ptr<FormatFile> create_file(const mpi::Communicator& crew, const std::filesystem::path& path,
                                        const Schema& schema);
std::unique_ptr<FormatFile> open_file(const mpi::Communicator& crew, const std::filesystem::path& path,
                                      Access access, const std::vector<Hint>& hints);

/// CDF-1, CDF-2 and CDF-5, through PnetCDF.
namespace pnetcdf {

std::unique_ptr<FormatFile> create(const mpi::Communicator& crew, const std::filesystem::path& path,
                                   const Schema& schema);
std::unique_ptr<FormatFile> open(const mpi::Communicator& crew, const std::filesystem::path& path,
                                 Access access, const std::vector<Hint>& hints);
/// With `records`, it is read as if it had so many. Throws if it is cut short.
std::unique_ptr<InputFile> open_input(const mpi::Communicator& crew, const std::filesystem::path& path,
                                      std::optional<std::int64_t> records);

}  // namespace pnetcdf

/// Through netCDF-C. In a build without it, or with one that is not parallel, they throw.
namespace netcdf4 {

bool can_read();
bool can_write();
std::unique_ptr<FormatFile> create(const mpi::Communicator& crew, const std::filesystem::path& path,
                                   const Schema& schema);
std::unique_ptr<FormatFile> open(const mpi::Communicator& crew, const std::filesystem::path& path,
                                 Access access, const std::vector<Hint>& hints);
/// Each back reads on its own.
std::unique_ptr<InputFile> open_input(const mpi::Communicator& crew, const std::filesystem::path& path);

}  // namespace netcdf4

/// Copies the variables of a CDF file, in so many records, to the first variables of another file.
void copy_values(const mpi::Communicator& crew, const std::filesystem::path& from, FormatFile& to,
                 std::int64_t records);
/// The user's hints for MPI-IO, behind ours.
std::vector<Hint> with_default_hints(const std::vector<Hint>& users);
/// The hyperslab of the whole variable whose elements a write's range counts.
Hyperslab target_of(const Write& write, const Variable& variable);

}  // namespace sluice::internal::daemon

#pragma once

#include <filesystem>

#include "daemon/back/storage.hpp"
#include "protocol/mpi/communicator.hpp"

namespace sluice::daemon {

/// A file in some netCDF format, open on a whole crew. Calls are collective, and fail alike on every back,
/// unless they say otherwise. It knows nothing of .partial names or of what has been acknowledged.
/// Destroying it closes it, and ignores any failure.
class FormatFile : public InputFile {
 public:
  /// Local. What the header says, with the variables in the file's own order.
  [[nodiscard]] virtual const Schema& schema() const = 0;
  [[nodiscard]] virtual std::int64_t records() const = 0;
  /// Local. How long the file is with so many records.
  [[nodiscard]] virtual std::int64_t size_bytes(std::int64_t records) const = 0;
  /// The same, but up to the last value alone: a file without records need not reach to where they start.
  [[nodiscard]] virtual std::int64_t data_end_bytes(std::int64_t records) const = 0;
  [[nodiscard]] virtual std::int64_t header_bytes() const = 0;

  /// Local. The file has been renamed while open.
  virtual void note_rename(const std::filesystem::path& path) = 0;
  /// Local. Whether `set_attributes` would leave all data where it is.
  [[nodiscard]] virtual bool has_room_for(const Schema& wanted) const = 0;
  /// `wanted` is `schema()` with other attributes.
  virtual void set_attributes(const Schema& wanted) = 0;
  virtual void write(std::span<const Write> batch) = 0;
  virtual void sync() = 0;
  /// Closes it and cuts it to so many records.
  virtual void close(std::int64_t records) = 0;
};

enum class Access : std::uint8_t { read, write };

std::unique_ptr<FormatFile> create_file(const mpi::Communicator& crew, const std::filesystem::path& path,
                                        const Schema& schema);
std::unique_ptr<FormatFile> open_file(const mpi::Communicator& crew, const std::filesystem::path& path,
                                      Access access, const std::vector<Hint>& hints);
/// Whether this build has netCDF-C.
bool has_netcdf4();
/// Read through netCDF-C, by each back on its own.
std::unique_ptr<InputFile> open_netcdf4(const mpi::Communicator& crew, const std::filesystem::path& path);

}  // namespace sluice::daemon

#pragma once

#include "daemon/storage/netcdf4/hdf5_driver.hpp"
#include "daemon/storage/netcdf4/netcdf4_strings.hpp"

namespace sluice::internal::daemon::netcdf4 {

/// Writes values and attributes to a NetCDF-4 file that has its header, through HDF5 and on this rank alone.
///
/// After a crash, and after the destructor, the file is as it was at the last commit. Once a change has
/// failed, every later one fails too, until `drop_failed_writes`.
class Hdf5Writer {
 public:
  /// `schema` is the file's header. It and `log` must outlive this object.
  Hdf5Writer(const std::filesystem::path& path, const Schema& schema, const UndoLog& log);
  Hdf5Writer(const Hdf5Writer&) = delete;
  Hdf5Writer& operator=(const Hdf5Writer&) = delete;
  ~Hdf5Writer();

  [[nodiscard]] std::int64_t size_bytes() const;
  [[nodiscard]] std::vector<ChunkFormat> chunk_formats() const;

  void write(std::int32_t variable, const Hyperslab& box, const std::byte* values);
  void write_chunk(std::int32_t variable, const Hyperslab& box, std::span<const std::byte> chunk);
  void read(std::int32_t variable, const Hyperslab& box, std::byte* out);
  /// `wanted` differs from the schema only in its attributes.
  void change_attributes(const Schema& wanted);
  void commit();
  /// After a failure, this goes back to the last commit, unless that commit itself has failed halfway.
  void drop_failed_writes();
  /// Cuts the file to this many records, and commits.
  void close(std::int64_t records);

 private:
  void open();
  void abandon();
  void close_and_commit();
  void change(const std::function<void()>& action);
  void change_values(std::int32_t variable, const std::function<void()>& action);

  os::Descriptor descriptor_;
  const Schema& schema_;
  const UndoLog& log_;
  StringCharacters strings_;
  std::optional<DriverTarget> target_;
  Handle file_;
  std::vector<Dataset> datasets_;
};

}  // namespace sluice::internal::daemon::netcdf4

#pragma once

#include "daemon/storage/netcdf4/chunk_encoder.hpp"
#include "daemon/storage/netcdf4/hdf5_handle.hpp"
#include "protocol/model/schema.hpp"

namespace sluice::internal::daemon::netcdf4 {

/// One variable of an open NetCDF-4 file. It grows when a box reaches beyond its last record.
class Dataset {
 public:
  Dataset(const Handle& file, const Variable& variable);

  [[nodiscard]] const Handle& handle() const { return dataset_; }
  [[nodiscard]] bool holds_strings() const { return holds_strings_; }
  [[nodiscard]] ChunkFormat chunk_format() const;

  /// This does nothing to a fixed variable.
  void set_records(std::int64_t records);
  /// For strings, the last dimension of `box` counts characters, and must cover whole strings.
  void write(const Hyperslab& box, const std::byte* values);
  void read(const Hyperslab& box, std::byte* out);
  /// Stores what a ChunkEncoder has made of `box`.
  void write_chunk(const Hyperslab& box, std::span<const std::byte> chunk);

 private:
  struct Spaces {
    Handle memory;
    Handle file;
  };

  void reach(const Hyperslab& box);
  Spaces select(const Hyperslab& box);
  void write_stored(const Hyperslab& box, const void* values);
  void read_stored(const Hyperslab& box, void* out);

  std::string name_;  ///< For messages.
  bool has_records_;
  Handle dataset_;
  Handle type_;  ///< That of the values in memory.
  bool holds_strings_;
  std::vector<hsize_t> lengths_;
};

}  // namespace sluice::internal::daemon::netcdf4

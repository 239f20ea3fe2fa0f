#pragma once

#include "daemon/storage/durability/atomic_file.hpp"
#include "daemon/storage/netcdf4/hdf5_handle.hpp"

namespace sluice::internal::daemon::netcdf4 {

/// What HDF5 reads and writes through Sluice's own file driver.
struct DriverTarget {
  AtomicFile file;
  std::int64_t allocated_bytes = 0;  ///< How much of the file HDF5 uses.
  /// Once this is set, writes are dropped. HDF5 is never told, because it cannot close a file whose writes
  /// fail.
  std::optional<Failure> failure{};
  /// HDF5 gives up its own reference to the driver before it calls the driver to close the file.
  Handle driver{};
};

/// Opens the file for writing. `target` must outlive the handle. HDF5 keeps no chunks in a cache, since that
/// would take memory outside the limits, and each chunk is written only once.
Handle open_with_driver(DriverTarget& target);

}  // namespace sluice::internal::daemon::netcdf4

#pragma once

#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::daemon {
/// Whether the file is NetCDF-4, rather than of a CDF format. Throws if it is neither, or if it is NetCDF-4
/// and has been cut short.
bool is_netcdf4(const os::Descriptor& file);
/// Whether it is an HDF5 file, whatever state it is in.
bool has_hdf5_signature(const os::Descriptor& file);
/// PnetCDF reads past a file's end without complaint, and HDF5 complains without the sizes.
void require_size(const os::Descriptor& file, std::int64_t expected_bytes);

}  // namespace sluice::internal::daemon

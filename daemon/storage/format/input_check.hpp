#pragma once

#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::daemon {
/// Whether the file is NetCDF-4, and not in a CDF format. Throws if it is neither, or if it is NetCDF-4 and
/// truncated.
bool is_netcdf4(const os::Descriptor& file);
/// Whether it is an HDF5 file, whatever state it is in.
bool has_hdf5_signature(const os::Descriptor& file);
/// Throws if the file is shorter than expected. PnetCDF would read past its end without an error, and HDF5's
/// error does not give the sizes.
void require_size(const os::Descriptor& file, std::int64_t expected_bytes);

}  // namespace sluice::internal::daemon

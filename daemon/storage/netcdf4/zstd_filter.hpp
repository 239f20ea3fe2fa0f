#pragma once

namespace sluice::internal::daemon::netcdf4 {

/// Zstandard's number in HDF5's registry of filters. Its one parameter is the level.
inline constexpr unsigned zstd_filter = 32015;

/// Registers that filter with HDF5. netCDF-C expects it as a plug-in, which neither conda-forge nor Debian
/// ships.
void register_zstd_filter();

}  // namespace sluice::internal::daemon::netcdf4

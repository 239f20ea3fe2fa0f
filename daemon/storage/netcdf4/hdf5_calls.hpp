#pragma once

#include "protocol/model/schema.hpp"
#include "protocol/platform/os/descriptor.hpp"

/// What netCDF-C has no call for. Each works on this rank alone, on a NetCDF-4 file that no rank is writing.
namespace sluice::internal::daemon::netcdf4 {
void resize_records(const os::Descriptor& descriptor, const Schema& schema, std::int64_t records);

/// A serial program's variables get their chunks when those are first written. Parallel HDF5 can do that only
/// for compressed variables: with others its ranks disagree on the file, and hang.
bool can_be_written_in_parallel(const os::Descriptor& descriptor);

}  // namespace sluice::internal::daemon::netcdf4

#pragma once

#include "protocol/model/schema.hpp"
#include "protocol/platform/os/descriptor.hpp"

/// Operations for which netCDF-C has no call. Each works on this rank alone, on a NetCDF-4 file that no rank
/// is writing.
namespace sluice::internal::daemon::netcdf4 {
/// Sets the number of records of every record variable.
void resize_records(const os::Descriptor& descriptor, const Schema& schema, std::int64_t records);

/// In a file from a serial program, chunks are allocated when they are first written. Parallel HDF5 can do
/// that only for compressed variables. With other variables its ranks disagree about the file, and hang.
bool can_be_written_in_parallel(const os::Descriptor& descriptor);

}  // namespace sluice::internal::daemon::netcdf4

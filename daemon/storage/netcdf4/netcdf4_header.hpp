#pragma once

#include "protocol/model/schema.hpp"
#include "protocol/platform/os/descriptor.hpp"

/// Reads the header of a NetCDF-4 file that is not open for writing, through netCDF-C and on this rank alone.
namespace sluice::internal::daemon::netcdf4 {

struct FileHeader {
  Schema schema;
  std::int64_t records = 0;
};

/// Throws if Sluice cannot append to such a file.
FileHeader read_header(const os::Descriptor& file);

/// Returns the attribute that records the last dimension of a variable of strings.
Attribute string_dimension_attribute(const Variable& variable);
/// Returns, for each variable, whether it holds strings whose last dimension in `schema` is not the one that
/// a reader would work out from them.
std::vector<bool> find_unusual_string_dimensions(const os::Descriptor& file, const Schema& schema);

}  // namespace sluice::internal::daemon::netcdf4

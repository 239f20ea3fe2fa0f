#pragma once

#include "daemon/storage/netcdf4/hdf5_handle.hpp"
#include "protocol/model/schema.hpp"

namespace sluice::internal::daemon::netcdf4 {

/// Changes the attributes of a dataset or a group from `from` to `to`, and stores them as netCDF-C does.
void change_attributes(const Handle& object, const std::vector<Attribute>& from,
                       const std::vector<Attribute>& to);

}  // namespace sluice::internal::daemon::netcdf4

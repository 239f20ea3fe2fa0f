#pragma once

#include "protocol/model/schema.hpp"
#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::daemon::netcdf4 {

/// Gives a file the header `wanted`, through netCDF-C and on this rank alone. The file is empty, or has the
/// first of those variables. A crash would ruin it, so it must be a draft.
void write_header(os::Descriptor file, const Schema& wanted);

/// Whether only `write_header` can make this change. Other changes concern ordinary attributes.
bool needs_netcdf(const Schema& from, const Schema& to);

/// Returns a variable's attributes before and after a change, without those that the file does not store.
std::pair<std::vector<Attribute>, std::vector<Attribute>> stored_change(std::vector<Attribute> from,
                                                                        std::vector<Attribute> to,
                                                                        bool holds_strings);

}  // namespace sluice::internal::daemon::netcdf4

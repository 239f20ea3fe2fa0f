#pragma once

#include "protocol/model/schema.hpp"

/// Between a Schema and the header of a file that PnetCDF has open. All throw Error, on this rank alone.
namespace sluice::internal::daemon::pnetcdf {
void check(int status, std::string_view what);

Schema read_header(int file);
/// In define mode. `to` has other attributes, or further dimensions and variables at its end.
void change_header(int file, const Schema& from, const Schema& to);
/// What all the attributes take in the header.
std::int64_t attribute_bytes(const Schema& schema);

}  // namespace sluice::internal::daemon::pnetcdf

#pragma once

#include "protocol/model/schema.hpp"

/// Converts between a Schema and the header of a file that PnetCDF has open. These functions throw Error on
/// this rank alone.
namespace sluice::internal::daemon::pnetcdf {

Schema read_header(int file);
/// Changes the header, in define mode. `to` may have other attributes, and further dimensions and variables
/// at its end.
void change_header(int file, const Schema& from, const Schema& to);
/// Returns the space that all the attributes take in the header.
std::int64_t attribute_bytes(const Schema& schema);

}  // namespace sluice::internal::daemon::pnetcdf

#pragma once

#include "protocol/reading.hpp"

/// The header of a file that netCDF-C has open. All throw Error, on this rank alone.
namespace sluice::daemon::netcdf4 {
using namespace protocol;

void check(int status, std::string_view what);

struct Contents {
  Header header;
  std::vector<std::pair<int, int>> ids;  ///< For each variable, its group's and its own.
};
Contents read_contents(int file);

}  // namespace sluice::daemon::netcdf4

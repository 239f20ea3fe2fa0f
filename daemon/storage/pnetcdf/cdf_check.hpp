#pragma once

#include <filesystem>

namespace sluice::internal::daemon {

/// Throws unless the file starts with a well-formed CDF-1, CDF-2 or CDF-5 header. PnetCDF trusts the counts
/// in a header, and a damaged header can crash it or make it allocate gigabytes.
void check_cdf_header(const std::filesystem::path& path);

}  // namespace sluice::internal::daemon

#pragma once

#include "protocol/netcdf/header.hpp"
#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::netcdf {

/// A file that this rank has open on its own. netCDF-C gets it by a descriptor, since it would take some
/// paths for URLs, and a backslash for a slash.
class File {
 public:
  /// `mode` is NC_NOWRITE or NC_WRITE.
  File(os::Descriptor descriptor, int mode);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int id() const { return id_; }
  /// Unlike the destructor, it reports a failure.
  void close();

 private:
  os::Descriptor descriptor_;
  int id_ = -1;
};

/// Reads `box` of the header's variable at `position`, as it is stored. Strings are padded with NULs.
void read_values(const Contents& contents, std::size_t position, const Hyperslab& box, std::byte* out);

/// The last dimension that a variable of strings has if its writer declared none. It is just long enough for
/// them all, and named as in "string12". This reads them.
Dimension fitting_dimension(const Contents& contents, std::size_t position);
/// Gives a variable of strings its last dimension in the header, unless it has it. Others stay as they are.
void measure_strings(Contents& contents, std::size_t position);
void measure_strings(Contents& contents);

}  // namespace sluice::internal::netcdf

#pragma once

#include "protocol/netcdf/header.hpp"
#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::netcdf {

/// A file that this rank alone has open. netCDF-C opens it through a file descriptor, because it would
/// mistake some paths for URLs, and a backslash for a slash.
class File {
 public:
  /// `mode` is NC_NOWRITE or NC_WRITE, or NC_NETCDF4 to create such a file.
  File(os::Descriptor descriptor, int mode);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int id() const { return id_; }
  /// Closes the file. Unlike the destructor, it reports a failure.
  void close();

 private:
  os::Descriptor descriptor_;
  int id_ = -1;
};

/// Sets the size of a variable's chunk cache, where netCDF-C can do so safely. Returns netCDF-C's status.
int set_chunk_cache(int group, int variable, std::size_t size_bytes, std::size_t slots);

/// Reads `box` of the header's variable at `position`, as it is stored. Strings are padded with NULs.
void read_values(const Contents& contents, std::size_t position, const Hyperslab& box, std::byte* out);

/// Returns the last dimension for a variable of strings whose writer declared none. It is just long enough
/// for all the strings, and is named as in "string12". This reads all the strings.
Dimension fitting_dimension(const Contents& contents, std::size_t position);
/// Sets the last dimension of a variable of strings in the header, unless it is set already. Other variables
/// are not changed.
void measure_strings(Contents& contents, std::size_t position);
void measure_strings(Contents& contents);

}  // namespace sluice::internal::netcdf

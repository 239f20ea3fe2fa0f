#pragma once

#include <filesystem>
#include <map>

#include "protocol/netcdf/values.hpp"

namespace sluice::internal::daemon::netcdf4 {
/// Parallel HDF5 cannot write strings. So one back keeps their characters on disk while the file is open, and
/// writes them when the crew has closed it.
class PendingStrings {
 public:
  /// Stores the characters of `box`, in a nameless file in the folder of `path`. The last dimension of `box`
  /// counts characters, so it may hold parts of strings.
  void add(const std::filesystem::path& path, std::int32_t position, const Variable& variable,
           const Hyperslab& box, const std::byte* characters);
  /// Returns the characters of `box` from the file, with the pending ones written over them.
  [[nodiscard]] Bytes read(const netcdf::Contents& contents, std::int32_t position, const Variable& variable,
                           const Hyperslab& box) const;
  /// Writes the pending strings to `file`, whose header is `schema`. It also records each string dimension
  /// that a reader could not work out.
  void write(const netcdf::File& file, const Schema& schema) const;

 private:
  struct Characters {
    /// It has two bytes for each character: a flag that says whether it has been written, and the character.
    os::Descriptor file;
    std::int64_t first = 0;
    std::int64_t end = 0;
  };

  std::map<std::int32_t, Characters> variables_;
};

/// Stores the last dimension of a string variable in an attribute.
void declare_string_dimension(int file, int variable, const Dimension& dimension);

}  // namespace sluice::internal::daemon::netcdf4

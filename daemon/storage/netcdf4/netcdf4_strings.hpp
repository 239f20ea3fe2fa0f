#pragma once

#include <filesystem>
#include <map>

#include "protocol/netcdf/values.hpp"

namespace sluice::internal::daemon::netcdf4 {
/// Parallel HDF5 cannot write strings. So one back keeps their characters on disk while the file is open, and
/// writes them when the crew has closed it.
class PendingStrings {
 public:
  /// `box` is along the variable's dimensions as characters, and may hold parts of strings. They are kept in
  /// a file without a name, in the folder of `path`.
  void add(const std::filesystem::path& path, std::int32_t position, const Variable& variable,
           const Hyperslab& box, const std::byte* characters);
  /// The characters of `box` as the file has them, with the pending ones in their places.
  [[nodiscard]] Bytes read(const netcdf::Contents& contents, std::int32_t position, const Variable& variable,
                           const Hyperslab& box) const;
  /// Writes them to `file`, whose header is `schema`, and notes the last dimensions that readers could not
  /// work out.
  void write(const netcdf::File& file, const Schema& schema) const;

 private:
  struct Characters {
    os::Descriptor file;  ///< Two bytes for each: whether it has been written, and the character.
    std::int64_t first = 0;
    std::int64_t end = 0;
  };

  std::map<std::int32_t, Characters> variables_;
};

/// Keeps the last dimension of a variable of strings in an attribute.
void declare_string_dimension(int file, int variable, const Dimension& dimension);

}  // namespace sluice::internal::daemon::netcdf4

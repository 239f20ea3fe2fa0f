#pragma once

#include <filesystem>
#include <map>

#include "daemon/storage/netcdf4/hdf5_dataset.hpp"
#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::daemon::netcdf4 {

/// A string may arrive in parts and in any order, but HDF5 stores only whole strings, without their padding.
/// So this also keeps the characters as they were written, in nameless files, while the file is open.
///
/// The last dimension of a box counts characters, so it may hold parts of strings.
class StringCharacters {
 public:
  /// The nameless files are in the folder of `beside`.
  explicit StringCharacters(std::filesystem::path beside) : beside_(std::move(beside)) {}

  void write(Dataset& dataset, const Variable& variable, const Hyperslab& box, const std::byte* characters);
  [[nodiscard]] Bytes read(Dataset& dataset, const Variable& variable, const Hyperslab& box) const;
  void clear() { files_.clear(); }

 private:
  std::filesystem::path beside_;
  /// By the variable's name. Each has two bytes for each character: a flag that says whether it has been
  /// written, and the character.
  std::map<std::string, os::Descriptor> files_;
};

}  // namespace sluice::internal::daemon::netcdf4

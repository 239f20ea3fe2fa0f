#pragma once

#include <algorithm>
#include <vector>

#include "protocol/model/reading.hpp"

namespace sluice::internal::client {

/// Reads parts of a netCDF file for one rank alone.
class FileReader {
 public:
  FileReader() = default;
  FileReader(const FileReader&) = delete;
  FileReader& operator=(const FileReader&) = delete;
  virtual ~FileReader() = default;

  virtual Header header(const std::string& path) = 0;
  /// Gives `count` unpacked values, with NaN for those that are missing.
  virtual std::vector<double> values(const ReadTarget& target, std::int64_t count) = 0;
};

}  // namespace sluice::internal::client

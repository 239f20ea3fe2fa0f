#pragma once

#include "daemon/core/files/storage.hpp"
#include "protocol/base/error.hpp"

/// Reads and checks the times of a file's records.
namespace sluice::internal::daemon {

/// The positions in a schema of the unlimited dimension's coordinate variable, and of its bounds.
struct TimeAxis {
  std::int32_t time = 0;
  std::optional<std::int32_t> bounds{};

  /// Returns nothing unless there is such a coordinate, with units like "days since ...".
  static std::optional<TimeAxis> of(const Schema& schema);
};

/// Converts one record of a small variable to numbers. The result is empty if any of them is fill or NaN.
std::vector<double> numbers_in(const Variable& variable, const Bytes& values);
/// Reads one record of a small variable on every back. This is collective.
Bytes read_record(OutputFile& file, const Schema& schema, std::int32_t variable, std::int64_t record);

/// Time must always rise in a file. This returns a failure if writing the time `value` at `record` would
/// break that rule among the file's first `records` records. It is collective.
std::optional<Failure> check_time_rises(OutputFile& file, const Schema& schema, std::int32_t time,
                                        const Bytes& value, std::int64_t record, std::int64_t records);

}  // namespace sluice::internal::daemon

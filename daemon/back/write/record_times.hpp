#pragma once

#include "daemon/core/files/storage.hpp"

/// The times of a file's records.
namespace sluice::internal::daemon {

/// The positions in a schema of the unlimited dimension's coordinate, and of its bounds.
struct TimeAxis {
  std::int32_t time = 0;
  std::optional<std::int32_t> bounds{};

  /// Nothing unless there is such a coordinate, and its units are like "days since ...".
  static std::optional<TimeAxis> of(const Schema& schema);
};

/// One record of a small variable as numbers. Empty if any of them is fill.
std::vector<double> numbers_in(const Variable& variable, const Bytes& values);
/// Collective. One record of a small variable, on every back.
Bytes read_record(OutputFile& file, const Schema& schema, std::int32_t variable, std::int64_t record);

/// Collective. Time always rises in a file: this gives the refusal if the time `value` at `record` would
/// break that among the file's first `records`.
std::optional<Failure> check_time_rises(OutputFile& file, const Schema& schema, std::int32_t time,
                                        const Bytes& value, std::int64_t record, std::int64_t records);

}  // namespace sluice::internal::daemon

#pragma once

#include "daemon/core/files/storage.hpp"
#include "protocol/base/error.hpp"

namespace sluice::internal::daemon::pnetcdf {

/// PnetCDF's two data modes.
enum class DataMode : std::uint8_t { collective, independent };

/// One back's share of a crew's reads, or of its writes. The back must call `finish` even if one of them
/// fails.
class Batch {
 public:
  enum class Direction : std::uint8_t { read, write };

  Batch(int file, const Schema& schema, DataMode mode, Direction direction);

  void read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out);
  /// It may be called only once. Swapped values need the collective mode, and SkippedSwaps.
  void write(std::span<const Write> writes);
  /// Completes the reads or writes, and returns this back's first failure. It is collective in collective
  /// mode.
  std::optional<Failure> finish();

 private:
  template <class Calls, class Byte>
  void add(const Calls& calls, std::int32_t variable, const Hyperslab& within, Range range, Byte* data);
  void write_swapped(const Write& write);
  /// Returns the status of a failure that PnetCDF has not reported, or NC_NOERR.
  [[nodiscard]] int unreported_status() const;
  [[nodiscard]] std::int64_t moved_bytes() const;
  [[nodiscard]] std::string_view activity() const {
    return direction_ == Direction::write ? "writing" : "reading";
  }
  void record_status(int status, std::int32_t variable);

  int file_;
  const Schema& schema_;
  DataMode mode_;
  Direction direction_;
  std::int64_t expected_bytes_;  ///< What `moved_bytes` should return once everything is done.
  bool has_buffer_ = false;
  std::vector<int> requests_;
  std::vector<std::int32_t> owners_;  ///< The variable of each request.
  std::optional<Failure> failure_;
};

}  // namespace sluice::internal::daemon::pnetcdf

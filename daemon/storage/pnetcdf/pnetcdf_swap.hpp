#pragma once

#include <cstdint>

namespace sluice::internal::daemon::pnetcdf {

/// While this exists, PnetCDF swaps no bytes on this thread. It has that effect only if `is_possible`.
class SkippedSwaps {
 public:
  /// Whether PnetCDF has been seen to swap bytes through the engine's function.
  static bool is_possible();

  SkippedSwaps();
  SkippedSwaps(const SkippedSwaps&) = delete;
  SkippedSwaps& operator=(const SkippedSwaps&) = delete;
  ~SkippedSwaps();

  /// The bytes that PnetCDF has meant to swap so far.
  [[nodiscard]] std::int64_t size_bytes() const { return size_bytes_; }

 private:
  std::int64_t size_bytes_ = 0;
};

}  // namespace sluice::internal::daemon::pnetcdf

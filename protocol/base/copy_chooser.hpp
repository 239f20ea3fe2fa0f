#pragma once

#include <array>

#include "protocol/base/basics.hpp"

namespace sluice::internal {

/// Finds the fastest of a few ways to copy, by timing the real copies. No rule about processors would do,
/// because the answer also depends on the C library and on what the other cores are doing.
///
/// In a trial, each method copies a run of samples, and the lowest median wins. The trial is repeated now and
/// then, so an unlucky result does not last.
class CopyChooser {
 public:
  enum class Method : std::uint8_t { stream, stream_four_pages, memcpy };
  static constexpr std::int64_t sample_bytes = 256 * kib;  ///< The largest size of a sample.
  static constexpr std::int64_t bytes_between_trials = 2 * gib;

  [[nodiscard]] Method method() const { return method_; }
  [[nodiscard]] bool is_in_trial() const { return bytes_until_trial_ <= 0; }
  /// Counts a copy outside a trial.
  void note_copy(std::int64_t size_bytes);
  /// Counts a copy in a trial.
  void note_sample(std::int64_t size_bytes, Duration time);

 private:
  Method method_ = Method::stream;
  Method best_ = Method::stream;
  double best_seconds_per_byte_ = 0;
  std::int64_t bytes_until_trial_ = 0;
  std::array<double, 25> seconds_per_byte_{};
  std::size_t samples_ = 0;
};

}  // namespace sluice::internal

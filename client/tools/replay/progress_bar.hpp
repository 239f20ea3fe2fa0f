#pragma once

#include <cstdint>

namespace sluice::replay {

/// Shows progress on the user's terminal. Without a terminal it shows nothing, so logs stay clean.
class ProgressBar {
 public:
  /// Only one rank should pass true for `is_shown`.
  ProgressBar(bool is_shown, std::int64_t total_bytes);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void advance(std::int64_t size_bytes);

 private:
  bool is_shown_;
  std::int64_t total_bytes_;
  std::int64_t done_bytes_ = 0;
  std::int64_t shown_percent_ = -1;
};

}  // namespace sluice::replay

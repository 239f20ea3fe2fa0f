#include "protocol/base/copy_chooser.hpp"

#include <algorithm>

namespace sluice::internal {

void CopyChooser::note_copy(std::int64_t size_bytes) {
  bytes_until_trial_ -= size_bytes;
  if (is_in_trial()) method_ = Method::stream;
}

void CopyChooser::note_sample(std::int64_t size_bytes, Duration time) {
  seconds_per_byte_.at(samples_++) = in_seconds(time) / static_cast<double>(size_bytes);
  if (samples_ < seconds_per_byte_.size()) return;
  samples_ = 0;
  std::ranges::sort(seconds_per_byte_);
  // memcpy reads the source and the target now, and leaves the third transfer, which writes the target back
  // from the cache, for later.
  const double later_cost = method_ == Method::memcpy ? 1.5 : 1;
  const double median = later_cost * seconds_per_byte_.at(seconds_per_byte_.size() / 2);
  if (method_ == Method::stream || median < best_seconds_per_byte_) {
    best_ = method_;
    best_seconds_per_byte_ = median;
  }
  if (method_ == Method::memcpy) {
    method_ = best_;
    bytes_until_trial_ = bytes_between_trials;
  } else {
    method_ = method_ == Method::stream ? Method::stream_four_pages : Method::memcpy;
  }
}

}  // namespace sluice::internal

#pragma once

#include "client/streams/graph/node.hpp"

namespace sluice::internal::client {

/// A node's own copy of a sample, for use after the sender has moved on.
class SampleCopy {
 public:
  explicit SampleCopy(std::int64_t count) : cells_(count) {}

  /// Copies the cells that count, and no others.
  void keep(const Sample& sample) {
    if (sample.failure != nullptr) {
      failure_ = *sample.failure;
      sample_ = {.failure = &failure_};
    } else {
      sample.cells->copy(sample.data, sample.type, values_);
      sample_ = {values_.data(), sample.type, &cells_, sample.missing};
    }
  }
  void clear() { sample_.reset(); }
  [[nodiscard]] const std::optional<Sample>& sample() const { return sample_; }

 private:
  Sampler cells_;
  Bytes values_;
  Failure failure_;
  std::optional<Sample> sample_;
};

}  // namespace sluice::internal::client

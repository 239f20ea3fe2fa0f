#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "client/streams/graph/computation.hpp"
#include "client/streams/parallel/gather.hpp"

namespace sluice::internal::client {

/// Brings each rank chosen elements of an array, wherever they are. Its own array is just those elements.
class Redistribute final : public Computation {
 public:
  /// `wanted` lists flat indices of the whole input, in rising order.
  Redistribute(Setup setup, std::vector<Range> wanted)
      : Computation(std::move(setup), Reach::all_ranks), wanted_(std::move(wanted)) {}

 private:
  Sample compute() override {
    if (!gather_) gather_.emplace(peers(), input_array(), std::exchange(wanted_, {}));
    gather_->fetch(values_of(input(0), input_array().count, own_), results_);
    return result(results_.data());
  }

  std::vector<Range> wanted_;
  std::optional<Gather> gather_;
  std::vector<double> own_;
  std::vector<double> results_;
};

}  // namespace sluice::internal::client

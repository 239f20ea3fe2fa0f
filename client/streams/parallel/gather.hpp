#pragma once

#include <span>
#include <vector>

#include "client/streams/parallel/array_index.hpp"

namespace sluice::internal::client {

/// Fetches chosen elements of a distributed array from the ranks that have them. No rank learns the whole
/// decomposition: each keeps the directory for one share of the array, and only while the plan is made.
class Gather {
 public:
  /// Collective. `wanted` lists flat indices of the whole array, in rising order.
  Gather(const Peers& peers, const ArrayDescription& array, const std::vector<Range>& wanted);

  /// Collective. `own` is this rank's part of the array. An element that no rank has becomes NaN.
  void fetch(std::span<const double> own, std::vector<double>& wanted) const;

 private:
  const Peers& peers_;
  std::int64_t count_;
  bool has_gaps_ = false;                     ///< No rank has some of the wanted elements.
  std::vector<std::vector<Range>> sends_;     ///< For each rank, the positions in `own` of what it gets.
  std::vector<std::vector<Range>> receives_;  ///< For each rank, the positions in `wanted` of what it sends.
};

/// Collective. Fetches the elements with these flat indices once, in the order given. `no_index` gives NaN.
std::vector<double> gather_elements(const Peers& peers, const ArrayDescription& array,
                                    std::span<const double> own, const std::vector<Stretch>& indices);

}  // namespace sluice::internal::client

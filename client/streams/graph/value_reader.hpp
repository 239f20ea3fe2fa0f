#pragma once

#include <optional>
#include <span>
#include <vector>

#include "client/streams/graph/node.hpp"

namespace sluice::internal::client {

/// Reads a sample's cells one after another as doubles, with NaN for those that are missing.
class ValueReader {
 public:
  /// The sample outlives the reader. If it has no data, all its cells are missing.
  explicit ValueReader(const Sample& sample);

  /// Fills `values` with the next cells.
  void read(std::span<double> values);

 private:
  const Sample& sample_;
  std::optional<MissingInterval> missing_;
  std::size_t stretch_ = 0;
  std::int64_t done_ = 0;  ///< Of that stretch.
};

/// All `count` cells of a sample. They are put into `storage`, unless the sample has them in that form
/// already.
std::span<const double> values_of(const Sample& sample, std::int64_t count, std::vector<double>& storage);

}  // namespace sluice::internal::client

#pragma once

#include "protocol/model/schema.hpp"

namespace sluice::internal {

/// Describes how one record of a variable is divided into NetCDF-4 chunks. Each chunk is a range of
/// consecutive elements in file order. Slabs and stripes can therefore end where chunks do, and each chunk is
/// compressed once, by one back.
class Chunking {
 public:
  explicit Chunking(const Variable& variable);

  /// Returns a chunk's lengths along the dimensions of one record.
  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }
  /// Returns the index of the chunk that holds this element.
  [[nodiscard]] std::int64_t index_of(std::int64_t element) const {
    return element / period_ * divide_up(period_, step_) + element % period_ / step_;
  }
  /// Returns the first element of a chunk.
  [[nodiscard]] std::int64_t start_of(std::int64_t chunk) const {
    return chunk / divide_up(period_, step_) * period_ + chunk % divide_up(period_, step_) * step_;
  }

 private:
  std::vector<std::int64_t> shape_;
  std::int64_t step_ = 1;  ///< The number of elements in a full chunk.
  /// The number of elements in the whole of the dimension that is divided. Its last chunk may be shorter.
  std::int64_t period_ = 1;
};

}  // namespace sluice::internal

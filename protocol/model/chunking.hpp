#pragma once

#include "protocol/model/schema.hpp"

namespace sluice::internal {

/// How one record of a variable is cut into NetCDF-4 chunks. Each is a range of its elements in file order,
/// so slabs and stripes can end where chunks do, and each chunk is compressed once, by one back.
class Chunking {
 public:
  explicit Chunking(const Variable& variable);

  /// Along the dimensions of one record.
  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }
  /// Of the chunk that holds this element.
  [[nodiscard]] std::int64_t index_of(std::int64_t element) const {
    return element / period_ * divide_up(period_, step_) + element % period_ / step_;
  }
  [[nodiscard]] std::int64_t start_of(std::int64_t chunk) const {
    return chunk / divide_up(period_, step_) * period_ + chunk % divide_up(period_, step_) * step_;
  }

 private:
  std::vector<std::int64_t> shape_;
  std::int64_t step_ = 1;    ///< The elements of a whole chunk.
  std::int64_t period_ = 1;  ///< Those of the dimension that is cut, whose last chunk may be shorter.
};

}  // namespace sluice::internal

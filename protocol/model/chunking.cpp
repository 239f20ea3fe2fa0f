#include "protocol/model/chunking.hpp"

namespace sluice::internal {

Chunking::Chunking(const Variable& variable) : shape_(variable.record_shape().size(), 1) {
  // A chunk is large enough to compress well, and small enough for a back's cache and for a reader of one
  // level.
  const std::int64_t most_elements = mib / size_of(variable.type);
  for (std::size_t d = shape_.size(); d-- > 0 && step_ == period_;) {
    const std::int64_t length = variable.record_shape()[d].length;
    shape_[d] = divide_up(length, divide_up(length, most_elements / step_));
    period_ *= length;
    step_ *= shape_[d];
  }
}

}  // namespace sluice::internal

#include "client/streams/steps/arithmetic.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "protocol/reduction/vector_loop.hpp"

namespace sluice::internal::client {
namespace {

template <class T>
struct StoreFinite {
  [[gnu::always_inline]] static void run(const double* __restrict from, std::size_t count,
                                         std::byte* __restrict to) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto value = static_cast<T>(from[i]);
      const T stored =
          std::abs(value) <= std::numeric_limits<T>::max() ? value : std::numeric_limits<T>::quiet_NaN();
      std::memcpy(to + i * sizeof(T), &stored, sizeof(T));
    }
  }
};

}  // namespace

Sample Arithmetic::compute() {
  const auto total = static_cast<std::size_t>(array().count);
  results_.resize(total * size_of(precision_));
  std::vector<ValueReader> readers;
  readers.reserve(operands_);
  for (std::size_t i = 0; i < operands_; ++i) readers.emplace_back(input(i));
  for (std::size_t done = 0; done < total; done += Evaluator::batch) {
    const std::size_t count = std::min(Evaluator::batch, total - done);
    for (std::size_t i = 0; i < operands_; ++i) readers[i].read(evaluator_.operand(i).first(count));
    std::byte* const to = &results_[done * size_of(precision_)];
    precision_ == Type::f32 ? run_vectorised<StoreFinite<float>>(evaluator_.evaluate(), count, to)
                            : run_vectorised<StoreFinite<double>>(evaluator_.evaluate(), count, to);
  }
  return result(results_.data(), precision_);
}

}  // namespace sluice::internal::client

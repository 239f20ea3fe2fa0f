#include "client/streams/steps/arithmetic.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "protocol/reduction/vector_loop.hpp"

namespace sluice::internal::client {
namespace {

template <class T>
struct StoreUpTo {
  [[gnu::always_inline]] static void run(const double* __restrict from, std::size_t count, T largest,
                                         std::byte* __restrict to) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto value = static_cast<T>(from[i]);
      const T stored = std::abs(value) <= largest ? value : std::numeric_limits<T>::quiet_NaN();
      std::memcpy(to + i * sizeof(T), &stored, sizeof(T));
    }
  }
};

template <class T>
void store(const double* from, std::size_t count, Arithmetic::Infinity infinity, std::byte* to) {
  using Limits = std::numeric_limits<T>;
  run_vectorised<StoreUpTo<T>>(
      from, count, infinity == Arithmetic::Infinity::kept ? Limits::infinity() : Limits::max(), to);
}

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
    precision_ == Type::f32 ? store<float>(evaluator_.evaluate(), count, infinity_, to)
                            : store<double>(evaluator_.evaluate(), count, infinity_, to);
  }
  return result(results_.data(), precision_);
}

}  // namespace sluice::internal::client

#pragma once

#include <cstdint>
#include <random>
#include <stdexcept>
#include <vector>

#include "protocol/text/text.hpp"

namespace sluice::internal::simulation {

/// Gives the same numbers from the same seed with every standard library. The standard's distributions do not
/// guarantee that.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// Returns a number from `low` to `high`, both included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }
  bool one_in(std::int64_t odds) { return between(1, odds) == 1; }

  template <class T>
  void shuffle(std::vector<T>& values) {
    for (std::int64_t i = std::ssize(values) - 1; i > 0; --i) std::swap(values[i], values[between(0, i)]);
  }

 private:
  std::mt19937_64 engine_;
};

/// Throws if an invariant is broken. The exception is not an Error, so the code under test does not catch it.
template <class... Parts>
void expect_that(bool condition, const Parts&... parts) {
  if (!condition) throw std::logic_error(cat(parts...));
}

}  // namespace sluice::internal::simulation

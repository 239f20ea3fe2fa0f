#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

#include "protocol/text/text.hpp"

namespace sluice::internal::simulation {

/// Gives the same numbers from the same seed with every standard library. The standard's distributions do not
/// guarantee that.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// Returns a number from `low` to `high`, both included. They must be less than 2^32 apart.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>((next() >> 32) * static_cast<std::uint64_t>(high - low + 1) >> 32);
  }
  bool one_in(std::int64_t odds) { return between(1, odds) == 1; }

  template <class T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[between(0, std::ssize(values) - 1)];
  }

  template <class T>
  void shuffle(std::vector<T>& values) {
    for (std::int64_t i = std::ssize(values) - 1; i > 0; --i) std::swap(values[i], values[between(0, i)]);
  }

 private:
  /// This is the SplitMix64 generator, which costs nothing to start.
  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  std::uint64_t state_;
};

template <class... Parts>
[[noreturn, gnu::noinline]] void fail_with(const Parts&... parts) {
  throw std::logic_error(cat(parts...));
}

/// Throws if an invariant is broken. The exception is not an Error, so the code under test does not catch it.
template <class... Parts>
void expect_that(bool condition, const Parts&... parts) {
  if (!condition) fail_with(std::decay_t<const Parts>(parts)...);
}

}  // namespace sluice::internal::simulation

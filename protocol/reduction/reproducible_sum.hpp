#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

namespace sluice::internal {

/// A sum of doubles whose result does not depend on their order, or on how they are grouped.
///
/// The range of doubles is cut into fixed bins of 28 bits, and each value adds its bits in each bin to an
/// integer. Only the four highest bins that any value has reached are kept. They hold at least 84 bits below
/// the largest value, and take 2^35 values without overflow. The idea is Demmel and Nguyen's (2013).
class ReproducibleSum {
 public:
  void add(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const auto exponent = static_cast<int>((bits >> 52U) & 0x7ffU);
    if (exponent == 0x7ff) {
      infinite_ += value;
      return;
    }
    // The value is mantissa * 2^(position - 1075).
    const std::uint64_t mantissa = (bits & ((1ULL << 52U) - 1)) | (exponent > 0 ? 1ULL << 52U : 0);
    const int position = std::max(exponent, 1);
    const int bin = position / bin_bits;
    const unsigned shift = position % bin_bits;
    const std::int64_t sign = value < 0 ? -1 : 1;
    raise_to(bin + 2);
    add_to(bin, sign * static_cast<std::int64_t>((mantissa << shift) & bin_mask));
    add_to(bin + 1, sign * static_cast<std::int64_t>((mantissa >> (bin_bits - shift)) & bin_mask));
    add_to(bin + 2, sign * static_cast<std::int64_t>(mantissa >> (2 * bin_bits - shift)));
  }

  void add(const ReproducibleSum& other) {
    infinite_ += other.infinite_;
    raise_to(other.top_);
    for (int i = 0; i < kept_bins; ++i) add_to(other.top_ - i, other.bins_[i]);
  }

  [[nodiscard]] double value() const {
    long double sum = 0;
    for (const std::int64_t bin : bins_) sum = sum * (1U << bin_bits) + static_cast<long double>(bin);
    return infinite_ +
           static_cast<double>(std::ldexp(sum, (static_cast<int>(top_) - kept_bins + 1) * bin_bits - 1075));
  }

 private:
  static constexpr int bin_bits = 28;
  static constexpr std::uint64_t bin_mask = (1U << bin_bits) - 1;
  static constexpr int kept_bins = 4;

  void raise_to(std::int64_t top) {
    if (top <= top_) return;
    const std::int64_t rise = top - std::exchange(top_, top);
    for (int i = kept_bins; i-- > 0;) bins_[i] = i >= rise ? bins_[i - rise] : 0;
  }

  void add_to(std::int64_t bin, std::int64_t amount) {
    if (top_ - bin < kept_bins) bins_[top_ - bin] += amount;
  }

  std::array<std::int64_t, kept_bins> bins_{};  ///< The highest comes first.
  std::int64_t top_ = 0;                        ///< The number of the highest.
  double infinite_ = 0;                         ///< The sum of the values that are not finite.
};

}  // namespace sluice::internal

#include "daemon/core/files/rounding.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "protocol/base/vectorised.hpp"
#include "protocol/model/missing_rule.hpp"

namespace sluice::internal::daemon {
namespace {

// Both functions are exact for every exponent that a double can have.
constexpr int floor_log10_of_power_of_two(int exponent) { return (exponent * 315653) >> 20; }
constexpr int floor_log2_of_power_of_ten(int exponent) { return (exponent * 1741647) >> 19; }

template <class T>
struct FloatFormat {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
  static constexpr Bits infinity = Bits{2 * bias + 1} << fraction_bits;

  /// Returns, for each biased exponent, the least value that has one more decimal digit than that power of
  /// two.
  static const auto& next_decades() {
    static const auto table = [] {
      std::array<Bits, std::size_t{2} * (bias + 1)> decades{};
      for (int biased = 0; biased < std::ssize(decades); ++biased) {
        const long double exact = std::pow(10.0L, floor_log10_of_power_of_two(biased - bias) + 1);
        const auto nearest = static_cast<T>(std::min<long double>(exact, std::numeric_limits<T>::max()));
        decades.at(biased) = std::bit_cast<Bits>(nearest) + (nearest < exact ? 1 : 0);
      }
      return decades;
    }();
    return table;
  }
};

/// This works on the bits and has no branch, so that the compiler can vectorise it. The table is read in a
/// loop of its own, because compilers do not vectorise that.
template <class T>
struct RoundToDigits {
  using Float = FloatFormat<T>;
  using Bits = Float::Bits;

  /// Returns the spacing of the rounded values, in units of the last bit.
  [[gnu::always_inline]] static Bits step_of(Bits magnitude, Bits next_decade, int digits) {
    const int exponent = static_cast<int>(magnitude >> Float::fraction_bits) - Float::bias;
    const int decade = floor_log10_of_power_of_two(exponent) + (magnitude >= next_decade ? 1 : 0);
    return Bits{1} << std::max(
               0, floor_log2_of_power_of_ten(decade + 1 - digits) - exponent + Float::fraction_bits);
  }

  [[gnu::always_inline]] static void round(const std::byte* value, Bits step, std::byte* out) {
    const Bits bits = load<Bits>(value);
    const Bits magnitude = bits & ~Float::sign;
    const Bits nearest = (magnitude + step / 2) & ~(step - 1);
    const bool is_rounded = (magnitude >> Float::fraction_bits) > 0 && nearest < Float::infinity;
    const Bits result = is_rounded ? nearest | (bits & Float::sign) : bits;
    std::memcpy(out, &result, sizeof result);
  }

  [[gnu::always_inline]] static void run(int digits, const std::byte* __restrict values, std::int64_t count,
                                         std::byte* __restrict out) {
    constexpr std::int64_t batch = 256;
    const Bits* const table = Float::next_decades().data();
    std::array<Bits, batch> next_decades{};
    for (; count > 0; count -= batch, values += batch * sizeof(T), out += batch * sizeof(T)) {
      const std::int64_t length = std::min(count, batch);
      const auto magnitude = [&](std::int64_t i) {
        return load<Bits>(values + i * sizeof(T)) & ~Float::sign;
      };
      // In a smooth field, neighbours mostly have the same power of two and of ten, and so the same step.
      const Bits first = magnitude(0);
      const Bits next_decade = table[first >> Float::fraction_bits];
      Bits differences = 0;
      for (std::int64_t i = 0; i < length; ++i) {
        differences |= (magnitude(i) ^ first) >> Float::fraction_bits;
        differences |= ((magnitude(i) - next_decade) ^ (first - next_decade)) & Float::sign;
      }
      if (differences == 0) {
        const Bits step = step_of(first, next_decade, digits);
        for (std::int64_t i = 0; i < length; ++i) round(values + i * sizeof(T), step, out + i * sizeof(T));
        continue;
      }
      for (std::int64_t i = 0; i < length; ++i) next_decades[i] = table[magnitude(i) >> Float::fraction_bits];
      for (std::int64_t i = 0; i < length; ++i)
        round(values + i * sizeof(T), step_of(magnitude(i), next_decades[i], digits), out + i * sizeof(T));
    }
  }
};

}  // namespace

void round_values(const Variable& variable, int significant_digits, const std::byte* values,
                  std::int64_t count, std::byte* out) {
  const std::int64_t size = size_of(variable.type);
  const MissingRule rule(variable.type, variable.attributes);
  // A block stays in the cache for all its passes.
  std::array<std::uint8_t, 4 * kib> is_missing{};
  for (std::int64_t length = 0; count > 0; count -= length, values += length * size, out += length * size) {
    length = std::min(count, std::ssize(is_missing));
    variable.type == Type::f32
        ? run_vectorised<RoundToDigits<float>>(significant_digits, values, length, out)
        : run_vectorised<RoundToDigits<double>>(significant_digits, values, length, out);
    for (const std::byte* tested : {static_cast<const std::byte*>(out), values}) {
      if (!rule.has_missing(tested, length, MissingRule::Nan::unmarked)) continue;
      rule.mark(tested, length, is_missing.data(), MissingRule::Nan::unmarked);
      for (std::int64_t i = 0; i < length; ++i) {
        if (is_missing[i] != 0) std::copy_n(values + i * size, size, out + i * size);
      }
    }
  }
}

}  // namespace sluice::internal::daemon

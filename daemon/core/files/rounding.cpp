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

  [[gnu::always_inline]] static Bits round(Bits bits, Bits next_decade, int digits) {
    const Bits magnitude = bits & ~Float::sign;
    const auto biased = static_cast<int>(magnitude >> Float::fraction_bits);
    const int exponent = biased - Float::bias;
    const int decade = floor_log10_of_power_of_two(exponent) + (magnitude >= next_decade ? 1 : 0);
    const int dropped_bits =
        std::max(0, floor_log2_of_power_of_ten(decade + 1 - digits) - exponent + Float::fraction_bits);
    const Bits step = Bits{1} << dropped_bits;
    const Bits nearest = (magnitude + step / 2) & ~(step - 1);
    return biased > 0 && nearest < Float::infinity ? nearest | (bits & Float::sign) : bits;
  }

  [[gnu::always_inline]] static void run(int digits, const std::byte* __restrict values, std::int64_t count,
                                         std::byte* __restrict out) {
    constexpr std::int64_t batch = 512;
    const Bits* const table = Float::next_decades().data();
    std::array<Bits, batch> next_decades{};
    for (; count > 0; count -= batch, values += batch * sizeof(T), out += batch * sizeof(T)) {
      const std::int64_t length = std::min(count, batch);
      for (std::int64_t i = 0; i < length; ++i)
        next_decades[i] = table[(load<Bits>(values + i * sizeof(T)) & ~Float::sign) >> Float::fraction_bits];
      for (std::int64_t i = 0; i < length; ++i) {
        const Bits result = round(load<Bits>(values + i * sizeof(T)), next_decades[i], digits);
        std::memcpy(out + i * sizeof(T), &result, sizeof result);
      }
    }
  }
};

}  // namespace

Bytes rounded(const Variable& variable, int significant_digits, const std::byte* values, std::int64_t count) {
  const std::int64_t size = size_of(variable.type);
  Bytes result(count * size);
  variable.type == Type::f32
      ? run_vectorised<RoundToDigits<float>>(significant_digits, values, count, result.data())
      : run_vectorised<RoundToDigits<double>>(significant_digits, values, count, result.data());
  const MissingRule rule(variable.type, variable.attributes);
  std::vector<std::uint8_t> is_missing(count);
  for (const std::byte* tested : {static_cast<const std::byte*>(result.data()), values}) {
    if (!rule.has_missing(tested, count, MissingRule::Nan::unmarked)) continue;
    rule.mark(tested, count, is_missing.data(), MissingRule::Nan::unmarked);
    for (std::int64_t i = 0; i < count; ++i) {
      if (is_missing[i] != 0) std::copy_n(values + i * size, size, &result[i * size]);
    }
  }
  return result;
}

}  // namespace sluice::internal::daemon

// Rounding to significant digits, over every exponent of both float types.
#include <cmath>
#include <random>

#include "daemon/core/files/rounding.hpp"
#include "tests/unit/checks.hpp"

using namespace sluice::internal;

namespace {

template <class T>
std::vector<T> after_rounding(const std::vector<T>& values, int digits,
                              const std::vector<Attribute>& attributes = {}) {
  const Variable variable{.type = sizeof(T) == 4 ? Type::f32 : Type::f64, .attributes = attributes};
  std::vector<T> result(values.size());
  daemon::round_values(variable, digits, reinterpret_cast<const std::byte*>(values.data()),
                       std::ssize(values), reinterpret_cast<std::byte*>(result.data()));
  return result;
}

/// Each power of two and of ten with its neighbours, and values between the powers of two.
template <class T>
std::vector<T> hard_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values;
  const auto add_around = [&](T value) {
    values.insert(values.end(), {value, -std::nextafter(value, T{0}), std::nextafter(value, Limits::max())});
  };
  std::mt19937_64 random(sizeof(T));  // NOLINT(bugprone-random-generator-seed): the test is to be repeatable.
  for (int exponent = Limits::min_exponent; exponent < Limits::max_exponent; ++exponent) {
    add_around(std::ldexp(T{1}, exponent));
    for (int i = 0; i < 3; ++i)
      values.push_back(std::ldexp(std::uniform_real_distribution<T>(1, 1.999)(random), exponent));
  }
  for (int exponent = Limits::min_exponent10; exponent <= Limits::max_exponent10; ++exponent)
    add_around(static_cast<T>(std::pow(10.0L, exponent)));
  return values;
}

template <class T>
void check_every_exponent(int most_digits) {
  const std::vector<T> values = hard_values<T>();
  for (int digits = 1; digits <= most_digits; ++digits) {
    const std::vector<T> results = after_rounding(values, digits, {Attribute::of_text("_FillValue", "nan")});
    for (std::size_t i = 0; i < values.size(); ++i) {
      const long double size = std::abs(values[i]);
      long double decade = std::floor(std::log10(size));
      if (std::pow(10.0L, decade) > size) --decade;
      if (std::pow(10.0L, decade + 1) <= size) ++decade;
      const long double unit = std::pow(10.0L, decade + 1 - digits);
      const long double step = std::ldexp(1.0L, std::ilogb(unit));
      const long double nearest = std::round(values[i] / step) * step;
      const long double expected = std::abs(nearest) > std::numeric_limits<T>::max() ? values[i] : nearest;
      if (results[i] != expected || std::abs(expected - values[i]) > unit / 2)
        FAIL(values[i] << " became " << results[i] << " with " << digits << " digits");
    }
  }
}

}  // namespace

TEST_CASE("rounding keeps its digits, and drops every bit that it can") {
  check_every_exponent<float>(7);
  check_every_exponent<double>(15);
}

TEST_CASE("a value is rounded alike whatever its neighbours are") {
  std::vector<float> smooth(20'000);
  for (std::size_t i = 0; i < smooth.size(); ++i) smooth[i] = 63.F + 0.0037F * static_cast<float>(i);
  std::vector<float> rough;
  for (const float value : smooth) rough.insert(rough.end(), {value, 1e-9F});
  for (int digits = 1; digits <= 7; ++digits) {
    const std::vector<float> expected = after_rounding(rough, digits);
    std::size_t next = 0;
    CHECK(std::ranges::all_of(after_rounding(smooth, digits),
                              [&](float each) { return each == expected[2 * next++]; }));
  }
}

TEST_CASE("rounding leaves special values alone") {
  const auto check = []<class T>(T) {
    using Limits = std::numeric_limits<T>;
    const std::vector<T> values{0,
                                -T{0},
                                Limits::infinity(),
                                -Limits::infinity(),
                                Limits::quiet_NaN(),
                                Limits::max(),
                                Limits::lowest(),
                                12345 * Limits::denorm_min(),
                                static_cast<T>(9.969209968386869e36)};
    for (int digits = 1; digits <= Limits::digits10; ++digits)
      CHECK(std::ranges::equal(std::as_bytes(std::span<const T>(after_rounding(values, digits))),
                               std::as_bytes(std::span(values))));
  };
  check(float{});
  check(double{});
}

TEST_CASE("rounding changes no cell from missing to valid, or the reverse") {
  using Values = std::vector<float>;
  const std::vector<Attribute> attributes{Attribute::of_numbers("_FillValue", Type::f32, Values{-99.9F}),
                                          Attribute::of_text("missing_value", "64 -7.77"),
                                          Attribute::of_numbers("valid_max", Type::f32, Values{95.5F}),
                                          Attribute::of_numbers("valid_min", Type::f32, Values{-200.5F})};
  const Values kept{-99.9F, -7.77F, 64.2F, 95.4F, -200.7F};
  CHECK(after_rounding(kept, 1, attributes) == kept);
  CHECK(after_rounding(Values{30.7F, -7.7F}, 1, attributes) == Values{32, -8});
}

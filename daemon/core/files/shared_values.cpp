#include "daemon/core/files/shared_values.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace sluice::internal::daemon {
namespace {

template <class T>
bool is_same(T one, T other) {
  if constexpr (std::is_floating_point_v<T>) return one == other || (std::isnan(one) && std::isnan(other));
  return one == other;
}

template <class T>
bool is_close(T one, T other, double rounding, double slack) {
  if constexpr (std::is_floating_point_v<T>) {
    // Two programs that compute the same grid or the same time seldom get the same last bits.
    const double noise = std::max(1e-13, 4.0 * std::numeric_limits<T>::epsilon());
    const double size = std::max(std::abs(one), std::abs(other));
    if (std::isfinite(size) && std::abs(double{one} - double{other}) <= (noise + rounding) * size + slack)
      return true;
  }
  return is_same(one, other);
}

}  // namespace

Comparison compare_values(const Variable& variable, double rounding, std::span<const std::byte> ours,
                          std::span<const std::byte> theirs, Tolerance tolerance) {
  return visit_type(variable.type, [&]<class T>(T) {
    const T fill = load<T>(variable.fill().data());
    double largest = 0;
    for (std::size_t at = 0; at < ours.size() && tolerance == Tolerance::of_coordinates; at += sizeof(T)) {
      const T own = load<T>(&ours[at]);
      if (!is_same(own, fill)) largest = std::max(largest, std::abs(static_cast<double>(own)));
    }
    Comparison result;
    for (std::size_t at = 0; at < ours.size() && !result.conflict; at += sizeof(T)) {
      const T own = load<T>(&ours[at]);
      const T other = load<T>(&theirs[at]);
      if (is_same(other, fill)) {
        result.adds_values = result.adds_values || !is_same(own, fill);
        continue;
      }
      result.finds_values = true;
      if (is_same(own, fill) || is_close(own, other, rounding, 1e-6 * largest)) continue;
      result.conflict = Comparison::Conflict{describe_value(variable.type, &ours[at]),
                                             describe_value(variable.type, &theirs[at])};
    }
    return result;
  });
}

void merge_values(const Variable& variable, std::span<const std::byte> ours, std::span<std::byte> theirs) {
  visit_type(variable.type, [&]<class T>(T) {
    const T fill = load<T>(variable.fill().data());
    for (std::size_t at = 0; at < ours.size(); at += sizeof(T)) {
      if (is_same(load<T>(&theirs[at]), fill)) std::copy_n(&ours[at], sizeof(T), &theirs[at]);
    }
  });
}

std::string describe_value(Type type, const std::byte* value) {
  return visit_type(type, [&]<class T>(T) {
    std::array<char, 32> text{};
    char* const end = text.data() + text.size();
    const T number = load<T>(value);
    if constexpr (std::is_floating_point_v<T>) {
      if (std::abs(number) >= 1 && std::abs(number) < 1e15)
        return std::string(text.data(),
                           std::to_chars(text.data(), end, number, std::chars_format::fixed).ptr);
    }
    return std::string(text.data(), std::to_chars(text.data(), end, number).ptr);
  });
}

}  // namespace sluice::internal::daemon

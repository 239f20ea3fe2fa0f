#pragma once

#include <cstddef>
#include <tuple>

namespace sluice::internal {

/// Converts to anything, to count how many initialisers a struct takes.
struct AnyField {
  template <class T>
  operator T() const;  // NOLINT(google-explicit-constructor)
};

template <class Struct, class... Taken>
consteval std::size_t count_fields() {
  if constexpr (requires { Struct{Taken{}..., AnyField{}}; }) {
    return count_fields<Struct, Taken..., AnyField>();
  } else {
    return sizeof...(Taken);
  }
}

/// References to the fields of a plain struct, in order. Its definition is thus the only list of them.
template <class Struct>
auto fields_of(Struct& value) {
  constexpr std::size_t count = count_fields<std::remove_const_t<Struct>>();
  static_assert(count <= 9, "group some of this message's fields into a struct");
  // clang-format off
  if constexpr (count == 0) { return std::tie(); }
  if constexpr (count == 1) { auto& [a] = value; return std::tie(a); }
  if constexpr (count == 2) { auto& [a, b] = value; return std::tie(a, b); }
  if constexpr (count == 3) { auto& [a, b, c] = value; return std::tie(a, b, c); }
  if constexpr (count == 4) { auto& [a, b, c, d] = value; return std::tie(a, b, c, d); }
  if constexpr (count == 5) { auto& [a, b, c, d, e] = value; return std::tie(a, b, c, d, e); }
  if constexpr (count == 6) { auto& [a, b, c, d, e, f] = value; return std::tie(a, b, c, d, e, f); }
  if constexpr (count == 7) { auto& [a, b, c, d, e, f, g] = value; return std::tie(a, b, c, d, e, f, g); }
  if constexpr (count == 8) { auto& [a, b, c, d, e, f, g, h] = value; return std::tie(a, b, c, d, e, f, g, h); }
  if constexpr (count == 9) { auto& [a, b, c, d, e, f, g, h, i] = value; return std::tie(a, b, c, d, e, f, g, h, i); }
  // clang-format on
}

}  // namespace sluice::internal

#include "protocol/model/types.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "protocol/base/error.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal {
namespace {

template <class T>
constexpr T netcdf_fill() {
  using Limits = std::numeric_limits<T>;
  constexpr int wide = sizeof(T) == 8 ? 1 : 0;
  if constexpr (std::is_same_v<T, char>) {
    return 0;
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(9.9692099683868690e+36);
  } else if constexpr (std::is_signed_v<T>) {
    return Limits::min() + 1 + wide;
  } else {
    return Limits::max() - wide;
  }
}

}  // namespace

Type type_from_code(int code) {
  if (code < static_cast<int>(Type::i8) || code > static_cast<int>(Type::u64)) {
    throw Error(Code::invalid, code, " is not a type; use SLUICE_FLOAT, SLUICE_DOUBLE, SLUICE_INT and so on");
  }
  return static_cast<Type>(code);
}

std::string_view name_of(Type type) {
  constexpr std::array<std::string_view, 11> names{"byte",  "char",   "short", "int",   "float", "double",
                                                   "ubyte", "ushort", "uint",  "int64", "uint64"};
  return names.at(static_cast<std::size_t>(type) - 1);
}

Type parse_type(std::string_view text) {
  const std::vector<std::string> aliases{"int8",    "text",  "int16",  "int32", "float32",
                                         "float64", "uint8", "uint16", "uint32"};
  const auto alias = std::ranges::find(aliases, lowercase(trim(text)));
  if (alias != aliases.end()) return static_cast<Type>(alias - aliases.begin() + 1);
  std::vector<std::string> names;
  for (int code = 1; code <= static_cast<int>(Type::u64); ++code)
    names.emplace_back(name_of(static_cast<Type>(code)));
  return static_cast<Type>(parse_choice(text, names) + 1);
}

Bytes default_fill(Type type) {
  return visit_type(type, []<class T>(T) {
    const T value = netcdf_fill<T>();
    Bytes bytes(sizeof value);
    std::memcpy(bytes.data(), &value, sizeof value);
    return bytes;
  });
}

void repeat(const Bytes& value, std::int64_t count, std::byte* out) {
  if (count == 0) return;
  const std::int64_t total = count * std::ssize(value);
  std::memcpy(out, value.data(), value.size());
  for (std::int64_t done = std::ssize(value); done < total;) {
    const std::int64_t step = std::min({done, total - done, 16 * kib});
    std::memcpy(out + done, out, step);
    done += step;
  }
}

}  // namespace sluice::internal

#pragma once

#include <cstring>
#include <string_view>

#include "protocol/base/basics.hpp"

namespace sluice::internal {

/// The type of a value. The numbers are netCDF's nc_type codes.
enum class Type : std::uint8_t { i8 = 1, text, i16, i32, f32, f64, u8, u16, u32, i64, u64 };
constexpr bool is_valid(Type type) { return type >= Type::i8 && type <= Type::u64; }

/// Throws unless `code` is one of the eleven types.
Type type_from_code(int code);
std::string_view name_of(Type type);
/// Accepts netCDF's names and those of numpy.
Type parse_type(std::string_view text);
constexpr bool is_float(Type type) { return type == Type::f32 || type == Type::f64; }
/// Returns netCDF's default fill value, in native byte order.
Bytes default_fill(Type type);

/// Calls `visitor` with a value of the C++ type that stands for `type`.
template <class Visitor>
constexpr auto visit_type(Type type, const Visitor& visitor) {
  switch (type) {
    case Type::i8: return visitor(std::int8_t{});
    case Type::text: return visitor(char{});
    case Type::i16: return visitor(std::int16_t{});
    case Type::i32: return visitor(std::int32_t{});
    case Type::f32: return visitor(float{});
    case Type::f64: return visitor(double{});
    case Type::u8: return visitor(std::uint8_t{});
    case Type::u16: return visitor(std::uint16_t{});
    case Type::u32: return visitor(std::uint32_t{});
    case Type::i64: return visitor(std::int64_t{});
    case Type::u64: break;
  }
  return visitor(std::uint64_t{});
}

constexpr std::int64_t size_of(Type type) {
  return visit_type(type, [](auto value) { return std::int64_t{sizeof value}; });
}

/// Reads a value from memory that need not be aligned.
template <class T>
T load(const std::byte* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

/// Writes `count` copies of the one element `value`.
void repeat(const Bytes& value, std::int64_t count, std::byte* out);

}  // namespace sluice::internal

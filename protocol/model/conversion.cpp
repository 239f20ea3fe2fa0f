#include "protocol/model/conversion.hpp"

#include <charconv>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <limits>
#include <utility>

#include "protocol/base/bulk_copy.hpp"
#include "protocol/base/error.hpp"
#include "protocol/base/simd.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal {
namespace {

/// Sets `out`, and returns whether the value was in range. It has no early exit, so that a loop over it can
/// be vectorised.
template <class From, class To>
bool convert_one(From value, To fill, To& out) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_floating_point_v<To>) {
    out = static_cast<To>(value);
    if constexpr (std::is_same_v<From, double>) {
      return (std::abs(out) == Limits::infinity()) ==
             (std::abs(value) == std::numeric_limits<From>::infinity());
    }
    return true;
  } else if constexpr (std::is_floating_point_v<From>) {
    constexpr To half = Limits::max() / 2 + 1;
    constexpr double beyond = 2 * static_cast<double>(half);  // Unlike the maximum itself, this is exact.
    const double rounded = std::rint(double{value});
    const bool fits = rounded >= static_cast<double>(Limits::min()) && rounded < beyond;
    out = fits ? static_cast<To>(rounded) : fill;
    return fits || std::isnan(value);
  } else {
    out = static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): it is a number.
    return std::in_range<To>(value);
  }
}

[[noreturn]] void throw_out_of_range(Type from, const std::byte* at, Type to) {
  const std::string value = visit_type(from, [&]<class T>(T) {
    return cat(std::setprecision(std::numeric_limits<T>::digits10), +load<T>(at));
  });
  throw Error(Code::range, "the value ", value, " is out of range for type ", name_of(to));
}

}  // namespace

template <class From, class To>
void Conversion::convert(const std::byte* from, std::int64_t stride, std::int64_t count, std::byte* to,
                         const Conversion& self) {
  constexpr std::int64_t to_bytes = sizeof(To);
  constexpr std::int64_t from_bytes = sizeof(From);
  if constexpr (std::is_same_v<From, To>) {
    if (stride == 1 && count > 1) return bulk_copy(to, from, count * to_bytes);
    for (std::int64_t i = 0; i < count; ++i)
      std::memcpy(to + i * to_bytes, from + i * stride * to_bytes, to_bytes);
  } else if constexpr (!std::is_same_v<From, char> && !std::is_same_v<To, char>) {
    if constexpr (std::is_same_v<From, double> && std::is_same_v<To, float>) {
      // The loops below tell a value that is too large from one that is infinite.
      if (stride == 1 && count >= 16 && simd::narrow(to, from, count)) return;
    }
    const auto fill = load<To>(self.fill_);
    To converted{};
    unsigned out_of_range = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      out_of_range |= convert_one(load<From>(from + i * stride * from_bytes), fill, converted) ? 0U : 1U;
      std::memcpy(to + i * to_bytes, &converted, to_bytes);
    }
    for (std::int64_t i = 0; out_of_range != 0 && i < count; ++i) {
      const std::byte* at = from + i * stride * from_bytes;
      if (!convert_one(load<From>(at), fill, converted)) throw_out_of_range(self.from_, at, self.to_);
    }
  }
}

Conversion::Conversion(Type from, Type to, const std::byte* fill)
    : from_(from), to_(to), fill_(fill), kernel_(visit_type(from, [&]<class From>(From) {
        return visit_type(to, []<class To>(To) { return &convert<From, To>; });
      })) {
  if ((from == Type::text) != (to == Type::text)) {
    throw Error(Code::invalid, "cannot convert ", name_of(from), " to ", name_of(to),
                ": text and numbers do not mix");
  }
}

double as_double(Type type, const std::byte* value) {
  return visit_type(type, [&]<class T>(T) { return static_cast<double>(load<T>(value)); });
}

std::optional<Bytes> converted(Type from, const std::byte* value, Type to) {
  const double number = as_double(from, value);
  if (!is_float(to) && number != std::rint(number)) return std::nullopt;
  const Bytes fill = default_fill(to);
  Bytes result = fill;
  if (attempt([&] { Conversion(from, to, fill.data())(value, 1, 1, result.data()); })) return std::nullopt;
  return result;
}

Bytes parse_value(std::string_view text, Type type) {
  const Bytes fill = default_fill(type);
  Bytes value = fill;
  const auto convert_from = [&](Type from, auto number) {
    Conversion(from, type, fill.data())(reinterpret_cast<const std::byte*>(&number), 1, 1, value.data());
    return value;
  };
  // A double cannot hold every 64-bit integer.
  const std::string_view digits = trim(text);
  const auto is_whole = [&](auto& number) {
    const char* const last = std::to_address(digits.end());
    const auto [end, error] = std::from_chars(std::to_address(digits.begin()), last, number);
    return error == std::errc{} && end == last;
  };
  if (std::int64_t number = 0; is_whole(number)) return convert_from(Type::i64, number);
  if (std::uint64_t number = 0; is_whole(number)) return convert_from(Type::u64, number);
  return convert_from(Type::f64, parse_number(text));
}

}  // namespace sluice::internal

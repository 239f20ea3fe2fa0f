#pragma once

#include <optional>

#include "protocol/model/types.hpp"

namespace sluice::internal {

/// Copies values from one type to another. Floats become integers by rounding to the nearest, NaN becomes
/// the integer's fill, and a value out of range is an Error.
class Conversion {
 public:
  /// `fill` is one value of type `to`, and must outlive the conversion.
  Conversion(Type from, Type to, const std::byte* fill);

  [[nodiscard]] bool is_copy() const { return from_ == to_; }
  [[nodiscard]] Type from() const { return from_; }
  [[nodiscard]] std::int64_t from_bytes() const { return size_of(from_); }
  [[nodiscard]] std::int64_t to_bytes() const { return size_of(to_); }

  /// Converts `count` values that lie `stride` values apart into consecutive ones.
  void operator()(const std::byte* from, std::int64_t stride, std::int64_t count, std::byte* to) const {
    kernel_(from, stride, count, to, *this);
  }

 private:
  template <class From, class To>
  static void convert(const std::byte* from, std::int64_t stride, std::int64_t count, std::byte* to,
                      const Conversion& self);

  Type from_;
  Type to_;
  const std::byte* fill_;
  void (*kernel_)(const std::byte*, std::int64_t, std::int64_t, std::byte*, const Conversion&);
};

double as_double(Type type, const std::byte* value);
/// Converts one value to another type. Returns nothing if the value is out of range, or if `to` is an integer
/// type that cannot hold it exactly.
std::optional<Bytes> converted(Type from, const std::byte* value, Type to);

/// Reads one value of a numeric type from text, and converts it as a put would.
Bytes parse_value(std::string_view text, Type type);

}  // namespace sluice::internal

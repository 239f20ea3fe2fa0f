#pragma once

#include <bit>
#include <boost/pfr/core.hpp>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "protocol/base/basics.hpp"
#include "protocol/base/error.hpp"

/// The encoding of every message. Numbers are little-endian at their own width, a string or vector has a
/// 32-bit count, an optional or variant has a one-byte tag, and a struct is its fields in order.
namespace sluice::internal {

static_assert(std::endian::native == std::endian::little);

template <class T>
concept Verbatim = (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) || std::is_same_v<T, std::byte>;

template <class T>
concept Sequence = requires(T sequence) { sequence.resize(0); };

/// Encodes values one after another into bytes.
class Encoder {
 public:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      append(&value, sizeof value);
    } else if constexpr (Sequence<T>) {
      put(static_cast<std::uint32_t>(value.size()));
      if constexpr (Verbatim<typename T::value_type>) {
        append(value.data(), value.size() * sizeof(typename T::value_type));
      } else {
        for (const auto& element : value) put(element);
      }
    } else {
      boost::pfr::for_each_field(value, [&](const auto& field) { put(field); });
    }
  }

  void put(Duration duration) { put(std::int64_t{duration.count()}); }

  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  template <class... Alternatives>
  void put(const std::variant<Alternatives...>& value) {
    put(static_cast<std::uint8_t>(value.index()));
    std::visit([&](const auto& alternative) { put(alternative); }, value);
  }

  Bytes take() { return std::move(bytes_); }

 private:
  void append(const void* data, std::size_t size_bytes);

  Bytes bytes_;
};

/// Decodes values from bytes that need not be trusted. Malformed input throws an Error, and no memory is
/// allocated for a count that the input is too short to hold.
class Decoder {
 public:
  explicit Decoder(std::span<const std::byte> bytes) : rest_(bytes) {}

  template <class T>
  void get(T& value) {
    if constexpr (Verbatim<T>) {
      std::memcpy(&value, take(sizeof value), sizeof value);
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(next<std::underlying_type_t<T>>());
      require(is_valid(value));
    } else if constexpr (Sequence<T>) {
      get_sequence(value);
    } else {
      boost::pfr::for_each_field(value, [&](auto& field) { get(field); });
    }
  }

  void get(bool& flag) {
    const auto byte = next<std::uint8_t>();
    require(byte <= 1);
    flag = byte == 1;
  }

  void get(Duration& duration) { duration = Duration(next<std::int64_t>()); }

  template <class T>
  void get(std::optional<T>& value) {
    if (next<bool>()) value = next<T>();
  }

  template <class... Alternatives>
  void get(std::variant<Alternatives...>& value) {
    const std::size_t tag = next<std::uint8_t>();
    require(tag < sizeof...(Alternatives));
    std::size_t index = 0;
    ((index++ == tag ? get(value.template emplace<Alternatives>()) : void()), ...);
  }

  template <class T>
  T next() {
    T value{};  // NOLINT(bugprone-invalid-enum-default-initialization): it is set next.
    get(value);
    return value;
  }

  [[nodiscard]] bool is_done() const { return rest_.empty(); }
  /// Throws if any bytes are left over.
  void finish() const { require(is_done()); }

 private:
  template <class T>
  void get_sequence(T& sequence) {
    using Element = typename T::value_type;
    const std::size_t count = next<std::uint32_t>();
    require(count <= rest_.size());
    if constexpr (Verbatim<Element>) {
      const std::byte* data = take(count * sizeof(Element));
      sequence.resize(count);
      if (count > 0) std::memcpy(sequence.data(), data, count * sizeof(Element));
    } else {
      for (std::size_t i = 0; i < count; ++i) get(sequence.emplace_back());
    }
  }

  static void require(bool condition);
  const std::byte* take(std::size_t size_bytes);

  std::span<const std::byte> rest_;
};

template <class T>
Bytes encode(const T& value) {
  Encoder encoder;
  encoder.put(value);
  return encoder.take();
}

template <class T>
T decode(std::span<const std::byte> bytes) {
  Decoder decoder(bytes);
  T value = decoder.next<T>();
  decoder.finish();
  return value;
}

}  // namespace sluice::internal

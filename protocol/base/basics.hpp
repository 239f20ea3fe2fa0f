#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace sluice::internal {

using Bytes = std::vector<std::byte>;
using Id = std::int32_t;         ///< Identifies a layout, collection or variable within one context.
using ContextId = std::int64_t;  ///< A daemon never uses the same one twice.

inline constexpr Id no_layout = -1;
inline constexpr Id fields_collection = 0;
inline constexpr std::int64_t next_record = -2;
/// The record of a frame that has only fixed variables. sluice-replay uses it to copy a file that has no
/// records.
inline constexpr std::int64_t no_record = INT64_MIN;

inline constexpr std::int64_t kib = 1024;
inline constexpr std::int64_t mib = 1024 * kib;
inline constexpr std::int64_t gib = 1024 * mib;

using Duration = std::chrono::nanoseconds;
using Time = std::chrono::steady_clock::time_point;
/// The logic reads time through this, so that a simulation can supply its own.
using Clock = std::function<Time()>;

inline Time now() { return std::chrono::steady_clock::now(); }
inline double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

/// A range of bytes in a staging buffer or an inbox.
struct Extent {
  std::int64_t offset = 0;
  std::int64_t size = 0;

  [[nodiscard]] std::int64_t end() const { return offset + size; }
  [[nodiscard]] bool lies_within(std::int64_t buffer_bytes) const {
    return offset >= 0 && size >= 0 && offset <= buffer_bytes && size <= buffer_bytes - offset;
  }
};

constexpr std::int64_t round_down(std::int64_t value, std::int64_t unit) { return value / unit * unit; }
constexpr std::int64_t round_up(std::int64_t value, std::int64_t unit) {
  return round_down(value + unit - 1, unit);
}

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t by) { return (value + by - 1) / by; }

/// Lets std::visit take one lambda for each alternative.
template <class... Handlers>  // NOLINTNEXTLINE(misc-multiple-inheritance)
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

/// A handler for `Overloaded` that does nothing with these alternatives. Unlike a generic lambda, it does not
/// accept one that is added later.
template <class... Alternatives>
struct Ignore {
  template <class T>
    requires(std::is_same_v<T, Alternatives> || ...)
  void operator()(const T& /*alternative*/) const {}
};

}  // namespace sluice::internal

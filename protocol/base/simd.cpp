// Highway includes this file again for each instruction set, so it cannot be part of a unity build.
#include "protocol/base/simd.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <tuple>

// AVX-512 gains nothing in loops that wait for memory, and it lowers the clock of some processors.
#define HWY_DISABLED_TARGETS ((HWY_AVX2 - 1) | HWY_SSE4)
#define HWY_TARGET_INCLUDE "protocol/base/simd.cpp"
#include <hwy/foreach_target.h>
// The other headers must follow that one.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sluice::internal::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::int64_t line_bytes = 64;
constexpr std::int64_t step_bytes = 2 * line_bytes;
constexpr std::int64_t page_bytes = 4096;

template <class T, class Byte>
auto* as(Byte* bytes) {
  return reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const T, T>*>(bytes);
}

template <class Tag>
std::int64_t lanes_of(Tag tag) {
  return static_cast<std::int64_t>(hn::Lanes(tag));
}

/// Copies two cache lines. The loads come first, because a load waits for an earlier store whose address
/// differs only by whole pages.
HWY_INLINE void stream_step(std::byte* to, const std::byte* from, std::int64_t ahead_bytes) {
  const hn::CappedTag<std::uint64_t, 4> tag;
  const std::int64_t lanes = lanes_of(tag);
  hwy::Prefetch(from + ahead_bytes);
  hwy::Prefetch(from + ahead_bytes + line_bytes);
  for (std::int64_t at = 0; at < step_bytes; at += 32 * lanes) {
    const auto* const source = as<std::uint64_t>(from + at);
    auto* const target = as<std::uint64_t>(to + at);
    const auto first = hn::LoadU(tag, source);
    const auto second = hn::LoadU(tag, source + lanes);
    const auto third = hn::LoadU(tag, source + 2 * lanes);
    const auto fourth = hn::LoadU(tag, source + 3 * lanes);
    hn::Stream(first, tag, target);
    hn::Stream(second, tag, target + lanes);
    hn::Stream(third, tag, target + 2 * lanes);
    hn::Stream(fourth, tag, target + 3 * lanes);
  }
}

void stream(std::byte* to, const std::byte* from, std::int64_t size_bytes, std::int64_t pages) {
  std::int64_t at =
      std::min(size_bytes, static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(to) % line_bytes));
  std::memcpy(to, from, at);
  const std::int64_t block_bytes = pages * page_bytes;
  for (; pages > 1 && at + block_bytes <= size_bytes; at += block_bytes) {
    for (std::int64_t first = at; first < at + page_bytes; first += step_bytes) {
      for (std::int64_t step = first; step < first + block_bytes; step += page_bytes)
        stream_step(to + step, from + step, block_bytes);
    }
  }
  for (; at + step_bytes <= size_bytes; at += step_bytes) stream_step(to + at, from + at, 4 * step_bytes);
  hwy::FlushStream();
  std::memcpy(to + at, from + at, size_bytes - at);
}

/// Converts a whole number of vectors.
template <class Wide>
bool narrow_vectors(Wide wide, std::byte* floats, const std::byte* doubles, std::int64_t count) {
  const hn::Rebind<float, Wide> tag;
  const auto largest = hn::Set(wide, std::numeric_limits<float>::max());
  auto is_beyond = hn::FirstN(wide, 0);
  for (std::int64_t i = 0; i < count; i += lanes_of(wide)) {
    const auto values = hn::LoadU(wide, as<double>(doubles) + i);
    is_beyond = hn::Or(is_beyond, hn::Gt(hn::Abs(values), largest));
    hn::StoreU(hn::DemoteTo(tag, values), tag, as<float>(floats) + i);
  }
  return hn::AllFalse(wide, is_beyond);
}

bool narrow(std::byte* floats, const std::byte* doubles, std::int64_t count) {
  const hn::ScalableTag<double> wide;
  const std::int64_t most = count - count % lanes_of(wide);
  const bool all_fit = narrow_vectors(wide, floats, doubles, most);
  return narrow_vectors(hn::CappedTag<double, 1>(), floats + 4 * most, doubles + 8 * most, count - most) &&
         all_fit;
}

void copy_swapped(std::byte* to, const std::byte* from, std::int64_t count, std::int64_t value_bytes) {
  const std::int64_t size_bytes = count * value_bytes;
  std::int64_t at = 0;
#if HWY_TARGET != HWY_SCALAR
  const auto swap_vector = [&](auto tag, auto indices, std::int64_t offset) HWY_ATTR {
    hn::StoreU(hn::TableLookupBytes(hn::LoadU(tag, as<std::uint8_t>(from + offset)), indices), tag,
               as<std::uint8_t>(to + offset));
  };
  const hn::CappedTag<std::uint8_t, line_bytes> wide;
  const hn::CappedTag<std::uint8_t, 16> narrow;
  const auto order = [&](auto tag) HWY_ATTR {
    return hn::Xor(hn::And(hn::Iota(tag, 0), hn::Set(tag, 15)),
                   hn::Set(tag, static_cast<std::uint8_t>(value_bytes - 1)));
  };
  const auto indices = order(wide);
  for (; at + line_bytes <= size_bytes; at += line_bytes) {
    // The processor's own prefetching stops at the end of each page.
    hwy::Prefetch(from + at + page_bytes / 4);
    for (std::int64_t part = 0; part < line_bytes; part += lanes_of(wide))
      swap_vector(wide, indices, at + part);
  }
  for (; at + lanes_of(narrow) <= size_bytes; at += lanes_of(narrow)) swap_vector(narrow, order(narrow), at);
#endif
  for (; at < size_bytes; at += value_bytes) {
    for (std::int64_t low = at, high = at + value_bytes - 1; low <= high; ++low, --high)
      std::tie(to[low], to[high]) = std::pair(from[high], from[low]);
  }
}

template <class Tag, class T>
HWY_INLINE void join(Tag tag, T* columns, const T* planes, std::int64_t cells) {
  hn::StoreInterleaved4(hn::LoadU(tag, planes), hn::LoadU(tag, planes + cells),
                        hn::LoadU(tag, planes + 2 * cells), hn::LoadU(tag, planes + 3 * cells), tag, columns);
}

template <class T>
void scatter_columns_of(T* columns, const T* planes, std::span<const std::int32_t> cells, ByteOrder order) {
  constexpr std::int64_t block_cells = 64;
  const hn::CappedTag<T, 16> tag;
  const std::int64_t count = std::ssize(cells);
  std::array<T, column_planes * block_cells> block;
  for (std::int64_t first = 0; first < count; first += block_cells) {
    const std::int64_t length = std::min(block_cells, count - first);
    for (std::int64_t plane = 0; plane < column_planes; ++plane) {
      for (std::int64_t ahead = 0; ahead < block_cells; ahead += line_bytes / std::int64_t{sizeof(T)})
        hwy::Prefetch(planes + plane * count + first + 3 * block_cells + ahead);
    }
    std::int64_t i = 0;
    for (; i + lanes_of(tag) <= length; i += lanes_of(tag))
      join(tag, &block[column_planes * i], planes + first + i, count);
    for (; i < length; ++i) join(hn::CappedTag<T, 1>(), &block[column_planes * i], planes + first + i, count);
    if (auto* const bytes = as<std::byte>(block.data()); order == ByteOrder::swapped)
      copy_swapped(bytes, bytes, column_planes * length, sizeof(T));
    for (i = 0; i < length; ++i) {
      if (const std::int64_t cell = cells[first + i]; cell >= 0)
        std::memcpy(columns + column_planes * cell, &block[column_planes * i], column_planes * sizeof(T));
    }
  }
}

void scatter_columns(std::byte* columns, const std::byte* planes, std::span<const std::int32_t> cells,
                     std::int64_t value_bytes, ByteOrder order) {
  value_bytes == 4 ? scatter_columns_of(as<std::uint32_t>(columns), as<std::uint32_t>(planes), cells, order)
                   : scatter_columns_of(as<std::uint64_t>(columns), as<std::uint64_t>(planes), cells, order);
}

template <class Tag, class T>
HWY_INLINE void split(Tag tag, T* planes, const T* columns, std::int64_t cells) {
  hn::Vec<Tag> first;
  hn::Vec<Tag> second;
  hn::Vec<Tag> third;
  hn::Vec<Tag> fourth;
  hn::LoadInterleaved4(tag, columns, first, second, third, fourth);
  hn::StoreU(first, tag, planes);
  hn::StoreU(second, tag, planes + cells);
  hn::StoreU(third, tag, planes + 2 * cells);
  hn::StoreU(fourth, tag, planes + 3 * cells);
}

template <class T>
void split_columns_of(T* planes, const T* columns, std::int64_t cells) {
  const hn::ScalableTag<T> tag;
  std::int64_t i = 0;
  for (; i + lanes_of(tag) <= cells; i += lanes_of(tag)) {
    const auto* const ahead = as<std::byte>(columns + column_planes * i) + page_bytes / 4;
    hwy::Prefetch(ahead);
    hwy::Prefetch(ahead + line_bytes);
    split(tag, planes + i, columns + column_planes * i, cells);
  }
  for (; i < cells; ++i) split(hn::CappedTag<T, 1>(), planes + i, columns + column_planes * i, cells);
}

void split_columns(std::byte* planes, const std::byte* columns, std::int64_t cells,
                   std::int64_t value_bytes) {
  if (value_bytes == 1) return split_columns_of(as<std::uint8_t>(planes), as<std::uint8_t>(columns), cells);
  value_bytes == 4 ? split_columns_of(as<std::uint32_t>(planes), as<std::uint32_t>(columns), cells)
                   : split_columns_of(as<std::uint64_t>(planes), as<std::uint64_t>(columns), cells);
}

}  // namespace
}  // namespace sluice::internal::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::internal::simd {

HWY_EXPORT(stream);
HWY_EXPORT(narrow);
HWY_EXPORT(copy_swapped);
HWY_EXPORT(scatter_columns);
HWY_EXPORT(split_columns);

void stream(std::byte* to, const std::byte* from, std::int64_t size_bytes, std::int64_t pages) {
  HWY_DYNAMIC_DISPATCH(stream)(to, from, size_bytes, pages);
}

bool narrow(std::byte* floats, const std::byte* doubles, std::int64_t count) {
  return HWY_DYNAMIC_DISPATCH(narrow)(floats, doubles, count);
}

void copy_swapped(std::byte* to, const std::byte* from, std::int64_t count, std::int64_t value_bytes) {
  HWY_DYNAMIC_DISPATCH(copy_swapped)(to, from, count, value_bytes);
}

void scatter_columns(std::byte* columns, const std::byte* planes, std::span<const std::int32_t> cells,
                     std::int64_t value_bytes, ByteOrder order) {
  HWY_DYNAMIC_DISPATCH(scatter_columns)(columns, planes, cells, value_bytes, order);
}

void split_columns(std::byte* planes, const std::byte* columns, std::int64_t cells,
                   std::int64_t value_bytes) {
  HWY_DYNAMIC_DISPATCH(split_columns)(planes, columns, cells, value_bytes);
}

}  // namespace sluice::internal::simd
#endif

#include "protocol/model/cell_map.hpp"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "protocol/base/bulk_copy.hpp"
#include "protocol/base/error.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/base/simd.hpp"

namespace sluice::internal {
namespace {

/// Scattered layouts copy one element at a time, where a call to memcpy would cost more than the copy.
inline void copy_bytes(std::byte* to, const std::byte* from, std::int64_t size_bytes) {
  if (size_bytes == 4) {
    std::memcpy(to, from, 4);
  } else if (size_bytes == 8) {
    std::memcpy(to, from, 8);
  } else {
    std::memcpy(to, from, size_bytes);
  }
}

template <std::size_t Size, ByteOrder order>
void copy_value(std::byte* to, const std::byte* from) {
  auto bits = load<std::conditional_t<Size == 4, std::uint32_t, std::uint64_t>>(from);
  if constexpr (order == ByteOrder::swapped && Size == 4) bits = __builtin_bswap32(bits);
  if constexpr (order == ByteOrder::swapped && Size == 8) bits = __builtin_bswap64(bits);
  std::memcpy(to, &bits, Size);
}

inline void copy_values(std::byte* to, const std::byte* from, std::int64_t size_bytes,
                        std::int64_t value_bytes, ByteOrder order) {
  if (order == ByteOrder::host || value_bytes == 1) return copy_bytes(to, from, size_bytes);
  if (size_bytes == value_bytes && size_bytes == 4) return copy_value<4, ByteOrder::swapped>(to, from);
  if (size_bytes == value_bytes && size_bytes == 8) return copy_value<8, ByteOrder::swapped>(to, from);
  simd::copy_swapped(to, from, size_bytes / value_bytes, value_bytes);
}

/// Reorders one plane of single elements. The reads are scattered, which defeats the processor's own
/// prefetching, so this loads the next plane, `ahead`, into the cache meanwhile. If `cells` is null, the
/// writes are consecutive.
template <std::size_t Size, ByteOrder order = ByteOrder::host>
void gather(std::span<const std::int32_t> slots, const std::int32_t* cells, const std::byte* plane,
            const std::byte* ahead, std::byte* out) {
  constexpr std::size_t line = 64 / Size;
  const std::int32_t* const slot = slots.data();
  const auto move = [&](std::size_t i, std::size_t to) {
    copy_value<Size, order>(out + to * Size, plane + slot[i] * Size);
  };
  const std::int32_t origin = cells == nullptr ? 0 : cells[0];
  std::size_t i = 0;
  for (; i + line <= slots.size(); i += line) {
    __builtin_prefetch(ahead + i * Size, 0, 2);
    if (cells == nullptr) {
#pragma GCC unroll 16
      for (std::size_t j = 0; j < line; ++j) move(i + j, i + j);
    } else {
#pragma GCC unroll 16
      for (std::size_t j = 0; j < line; ++j) move(i + j, cells[i + j] - origin);
    }
  }
  for (; i < slots.size(); ++i) move(i, cells == nullptr ? i : cells[i] - origin);
}

}  // namespace

void append_run(std::vector<Run>& runs, Run run) {
  if (!runs.empty() && runs.back().end() == run.cell) {
    runs.back().length += run.length;
  } else {
    runs.push_back(run);
  }
}

void unite_run(std::vector<Run>& runs, Run run) {
  const std::int64_t first = runs.empty() ? run.cell : std::max(run.cell, runs.back().end());
  if (first < run.end()) append_run(runs, {first, run.end() - first});
}

CellMap::CellMap(HeldCells held_cells, std::int64_t cells)
    : held_cells_(std::move(held_cells)), cells_(cells) {
  held_before_.reserve(held_cells_.runs.size() + 1);
  held_before_.push_back(0);
  std::int64_t previous = 0;
  for (const Run& run : held_cells_.runs) {
    if (run.cell < previous || run.length < 1 || run.length > cells - run.cell ||
        held() > limits::variable_bytes) {
      throw Error(Code::invalid, "a layout's runs are out of order or out of range");
    }
    previous = run.cell;
    held_before_.push_back(held() + run.length);
  }
  const auto is_outside = [&](std::int32_t cell) { return cell < -1 || cell >= cells; };
  if (std::ssize(held_cells_.list) > cells || std::ranges::any_of(held_cells_.list, is_outside)) {
    throw Error(Code::invalid, "a layout's index list is out of range");
  }
  // Each cell is sorted together with its slot, as looking it up in a long list would miss the cache.
  std::vector<std::int64_t> pairs;
  pairs.reserve(held_cells_.list.size());
  for (std::int64_t slot = 0; slot < std::ssize(held_cells_.list); ++slot) {
    if (held_cells_.list[slot] >= 0) pairs.push_back((std::int64_t{held_cells_.list[slot]} << 32) + slot);
  }
  std::ranges::sort(pairs);
  sorted_cells_.reserve(pairs.size());
  sorted_slots_.reserve(pairs.size());
  for (const std::int64_t pair : pairs) {
    sorted_cells_.push_back(static_cast<std::int32_t>(pair >> 32));
    sorted_slots_.push_back(static_cast<std::int32_t>(pair));
  }
}

CellMap CellMap::whole(bool is_holder) { return {is_holder ? HeldCells{{{0, 1}}, {}} : HeldCells{}, 1}; }

CellMap CellMap::merged(const std::vector<const CellMap*>& maps, std::int64_t cells) {
  std::vector<Run> all;
  for (const CellMap* map : maps)
    all.insert(all.end(), map->held_cells_.runs.begin(), map->held_cells_.runs.end());
  std::ranges::sort(all, {}, &Run::cell);
  HeldCells held_cells;
  for (const Run& run : all) unite_run(held_cells.runs, run);
  return {std::move(held_cells), cells};
}

bool CellMap::overlaps() const {
  const auto collide = [](const Run& run, const Run& next) { return run.end() > next.cell; };
  return std::ranges::adjacent_find(held_cells_.runs, collide) != held_cells_.runs.end();
}

bool CellMap::is_listed(const Geometry& geometry, Range slab) const {
  return !held_cells_.list.empty() && slab.first % geometry.plane() == 0 &&
         slab.count % geometry.plane() == 0;
}

std::size_t CellMap::first_run_beyond(std::int64_t cell) const {
  const auto& runs = held_cells_.runs;
  return std::ranges::partition_point(runs, [&](const Run& run) { return run.end() <= cell; }) - runs.begin();
}

std::int64_t CellMap::held_before(const Geometry& geometry, std::int64_t element) const {
  const std::int64_t within = element % geometry.plane();
  const std::size_t run = first_run_beyond(within / geometry.inner);
  const std::int64_t before = (element / geometry.plane() * held() + held_before_[run]) * geometry.inner;
  if (run == held_cells_.runs.size()) return before;
  return before + std::max<std::int64_t>(0, within - held_cells_.runs[run].cell * geometry.inner);
}

Range CellMap::piece(const Geometry& geometry, Range slab) const {
  if (is_listed(geometry, slab)) {
    const std::int64_t staged_plane = std::ssize(held_cells_.list) * geometry.inner;
    return {slab.first / geometry.plane() * staged_plane, slab.count / geometry.plane() * staged_plane};
  }
  const std::int64_t first = held_before(geometry, slab.first);
  return {first, held_before(geometry, slab.end()) - first};
}

/// Visits the held parts of `range` in order, as (bytes from the start of `range`, size in bytes).
template <class Visitor>
void CellMap::for_each_held(const Geometry& geometry, Range range, const Visitor& visitor) const {
  const std::int64_t size = geometry.element_bytes;
  const std::int64_t inner = geometry.inner;
  if (held() == 0) return;
  if (held() == cells_) return visitor(0, range.count * size);
  for (std::int64_t base = round_down(range.first, geometry.plane()); base < range.end();
       base += geometry.plane()) {
    const std::int64_t low = range.first - base;
    const std::int64_t high = range.end() - base;
    for (const Run& run : std::span(held_cells_.runs).subspan(low <= 0 ? 0 : first_run_beyond(low / inner))) {
      const std::int64_t first = std::max(run.cell * inner, low);
      if (first >= high) break;
      visitor((first - low) * size, (std::min(run.end() * inner, high) - first) * size);
    }
  }
}

void CellMap::place(const Geometry& geometry, Range slab, const std::byte* piece, Range part, std::byte* out,
                    ByteOrder order) const {
  const std::int64_t size = geometry.element_bytes;
  if (!is_listed(geometry, slab)) {
    piece += (held_before(geometry, part.first) - held_before(geometry, slab.first)) * size;
    for_each_held(geometry, part, [&](std::int64_t offset, std::int64_t size_bytes) {
      copy_values(out + offset, piece, size_bytes, size, order);
      piece += size_bytes;
    });
    return;
  }
  const std::int64_t plane = geometry.plane();
  const std::int64_t staged_plane_bytes = std::ssize(held_cells_.list) * geometry.inner * size;
  for (std::int64_t base = round_down(part.first, plane); base < part.end(); base += plane) {
    const std::int64_t first = std::max(base, part.first);
    const std::byte* staged = piece + (base - slab.first) / plane * staged_plane_bytes;
    // The next slab usually follows a slab's last plane in memory. Prefetching anything else does no harm.
    place_listed(geometry, staged, staged + staged_plane_bytes,
                 {first - base, std::min(base + plane, part.end()) - first},
                 out + (first - part.first) * size, order);
  }
}

std::pair<std::size_t, std::size_t> CellMap::listed_within(const Geometry& geometry, Range part) const {
  return {std::ranges::lower_bound(sorted_cells_, part.first / geometry.inner) - sorted_cells_.begin(),
          std::ranges::upper_bound(sorted_cells_, (part.end() - 1) / geometry.inner) - sorted_cells_.begin()};
}

/// `part` counts from the plane's start.
void CellMap::place_listed(const Geometry& geometry, const std::byte* plane, const std::byte* ahead,
                           Range part, std::byte* out, ByteOrder order) const {
  const std::int64_t size = geometry.element_bytes;
  const std::int64_t inner = geometry.inner;
  const auto [first, end] = listed_within(geometry, part);
  if (first < end && inner == 1 && (size == 4 || size == 8)) {
    const bool is_dense = std::cmp_equal(sorted_cells_[end - 1] - sorted_cells_[first], end - 1 - first);
    const auto in_host_order = size == 4 ? gather<4> : gather<8>;
    const auto swapped = size == 4 ? gather<4, ByteOrder::swapped> : gather<8, ByteOrder::swapped>;
    return (order == ByteOrder::host ? in_host_order : swapped)(
        std::span(sorted_slots_).subspan(first, end - first), is_dense ? nullptr : &sorted_cells_[first],
        plane, ahead, out + (sorted_cells_[first] - part.first) * size);
  }
  for (std::size_t i = first; i < end; ++i) {
    const std::int64_t start = sorted_cells_[i] * inner;
    const std::int64_t low = std::max(start, part.first);
    copy_values(out + (low - part.first) * size, plane + (sorted_slots_[i] * inner + low - start) * size,
                (std::min(start + inner, part.end()) - low) * size, size, order);
  }
}

void CellMap::extract(const Geometry& geometry, Range slab, const std::byte* in, Range part,
                      std::byte* piece) const {
  const std::int64_t size = geometry.element_bytes;
  if (!is_listed(geometry, slab)) {
    piece += (held_before(geometry, part.first) - held_before(geometry, slab.first)) * size;
    for_each_held(geometry, part, [&](std::int64_t offset, std::int64_t size_bytes) {
      (size_bytes <= 8 ? copy_bytes : bulk_copy)(piece, in + offset, size_bytes);
      piece += size_bytes;
    });
    return;
  }
  const std::int64_t plane = geometry.plane();
  const std::int64_t staged_plane_bytes = std::ssize(held_cells_.list) * geometry.inner * size;
  for (std::int64_t base = round_down(part.first, plane); base < part.end(); base += plane) {
    const std::int64_t first = std::max(base, part.first);
    extract_listed(geometry, in + (first - part.first) * size,
                   {first - base, std::min(base + plane, part.end()) - first},
                   piece + (base - slab.first) / plane * staged_plane_bytes);
  }
}

/// `part` counts from the plane's start.
void CellMap::extract_listed(const Geometry& geometry, const std::byte* in, Range part,
                             std::byte* plane) const {
  const std::int64_t size = geometry.element_bytes;
  const std::int64_t inner = geometry.inner;
  if (inner == 1 && part.count == cells_ && std::ssize(held_cells_.list) == std::ssize(sorted_slots_)) {
    if (size == 4) return gather<4>(held_cells_.list, nullptr, in, in, plane);
    if (size == 8) return gather<8>(held_cells_.list, nullptr, in, in, plane);
  }
  const auto [first, end] = listed_within(geometry, part);
  for (std::size_t i = first; i < end; ++i) {
    const std::int64_t start = sorted_cells_[i] * inner;
    const std::int64_t low = std::max(start, part.first);
    copy_bytes(plane + (sorted_slots_[i] * inner + low - start) * size, in + (low - part.first) * size,
               (std::min(start + inner, part.end()) - low) * size);
  }
}

}  // namespace sluice::internal

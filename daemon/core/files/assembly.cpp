#include "daemon/core/files/assembly.hpp"

#include <algorithm>
#include <bit>

#include "protocol/base/simd.hpp"

namespace sluice::internal::daemon {
namespace {

/// The columns of a larger plane would not stay in the cache.
constexpr std::int64_t most_column_bytes = mib;

bool can_sort_as_columns(const Geometry& geometry, std::span<const Source> sources, Range range) {
  const auto is_listed = [&](const Source& source) { return source.map->is_listed(geometry, source.covers); };
  return geometry.inner == 1 && (geometry.element_bytes == 4 || geometry.element_bytes == 8) &&
         range.count >= simd::column_planes * geometry.plane() && range.first % geometry.plane() == 0 &&
         simd::column_planes * geometry.plane_bytes() <= most_column_bytes &&
         std::ranges::all_of(sources, is_listed);
}

}  // namespace

bool is_in_file_order(const Geometry& geometry, std::span<const Source> sources) {
  return sources.size() == 1 && sources[0].map->held() == geometry.cells &&
         !sources[0].map->is_listed(geometry, sources[0].covers);
}

ByteOrder assembled_order(const Schema& schema) {
  const bool is_own_cdf_file = schema.options.format != Format::netcdf4 && schema.options.group.empty();
  return is_own_cdf_file && std::endian::native == std::endian::little ? ByteOrder::swapped : ByteOrder::host;
}

void assemble(const Variable& variable, const Geometry& geometry, std::span<const Source> sources,
              Range range, std::byte* out, ByteOrder order, Bytes& scratch) {
  const std::int64_t size = geometry.element_bytes;
  std::int64_t held = 0;
  for (const Source& source : sources) held += source.map->held();
  const bool has_holes = held < geometry.cells;
  Bytes fill = has_holes ? variable.fill() : Bytes();
  if (order == ByteOrder::swapped) std::ranges::reverse(fill);

  // Sorting a plane costs one random access for each value. Sorting several together costs one for each cell.
  if (can_sort_as_columns(geometry, sources, range)) {
    const std::int64_t count = simd::column_planes * geometry.plane();
    scratch.resize(std::max(std::ssize(scratch), count * size));
    if (has_holes) repeat(fill, count, scratch.data());
    for (; range.count >= count; range = {range.first + count, range.count - count}, out += count * size) {
      for (const auto& [map, covers, piece] : sources) {
        const std::span list(map->held_cells().list);
        const std::int64_t planes_before = (range.first - covers.first) / geometry.plane();
        simd::scatter_columns(scratch.data(), piece + planes_before * std::ssize(list) * size, list, size,
                              order);
      }
      simd::split_columns(out, scratch.data(), geometry.cells, size);
    }
  }
  if (range.count == 0) return;
  if (has_holes) repeat(fill, range.count, out);
  for (const Source& source : sources)
    source.map->place(geometry, source.covers, source.piece, range, out, order);
}

}  // namespace sluice::internal::daemon

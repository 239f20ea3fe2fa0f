#include "daemon/core/files/stripes.hpp"

#include <algorithm>

namespace sluice::internal::daemon {
namespace {

constexpr std::int64_t preferred_batch_bytes = mib;

}  // namespace

Stripes::Stripes(const Round& round, const Schema& schema, std::int64_t crew_size, std::int64_t round_bytes)
    : round_(round) {
  for (const Slab& slab : round.slabs) {
    geometries_.push_back(round.geometry_of(schema.variables[slab.variable]));
    offsets_bytes_.push_back(offsets_bytes_.back() + slab.range.count * geometries_.back().element_bytes);
  }
  if (schema.options.format == Format::netcdf4 && !round.slabs.empty()) {
    for (const auto& [position, range] : round.slabs) {
      const Variable& variable = schema.variables[position];
      const Chunking chunking(round.within ? narrowed(variable, *round.within) : variable);
      const std::int64_t count = chunking.index_of(range.end() - 1) - chunking.index_of(range.first) + 1;
      chunks_.push_back({chunking, batches_, divide_up(count, crew_size)});
      batches_ += chunks_.back().batches;
    }
    return;
  }
  // A small round goes to only a few backs, because many tiny writes to one block of a parallel file system
  // compete for its lock.
  const std::int64_t least_stripe_bytes = divide_up(round_bytes, 32 * crew_size);
  const std::int64_t stripe_bytes = std::max(least_stripe_bytes, divide_up(offsets_bytes_.back(), crew_size));
  batches_ = divide_up(stripe_bytes, preferred_batch_bytes);
  batch_bytes_ = divide_up(stripe_bytes, batches_);
}

std::vector<Stripes::Part> Stripes::parts(std::int64_t back, std::int64_t first_batch,
                                          std::int64_t end_batch) const {
  if (chunks_.empty()) return between(back * batches_ + first_batch, back * batches_ + end_batch);
  std::vector<Part> found;
  for (auto own = std::prev(std::ranges::upper_bound(chunks_, first_batch, {}, &Chunks::first_batch));
       own != chunks_.end() && own->first_batch < end_batch; ++own) {
    const std::size_t slab = own - chunks_.begin();
    const Range range = round_.slabs[slab].range;
    const auto edge_at = [&](std::int64_t batch) {
      const std::int64_t chunk = own->chunking.index_of(range.first) + back * own->batches +
                                 std::clamp<std::int64_t>(batch - own->first_batch, 0, own->batches);
      return std::clamp(own->chunking.start_of(chunk), range.first, range.end());
    };
    const std::int64_t first = edge_at(first_batch);
    if (edge_at(end_batch) > first) found.push_back({slab, {first, edge_at(end_batch) - first}});
  }
  return found;
}

std::int64_t Stripes::elements_before(std::size_t slab, std::int64_t offset_bytes) const {
  const Geometry& geometry = geometries_[slab];
  const std::int64_t count = round_.slabs[slab].range.count;
  const std::int64_t elements =
      std::max<std::int64_t>(0, offset_bytes - offsets_bytes_[slab]) / geometry.element_bytes;
  if (elements >= count) return count;
  // A plane in list order must be read whole to place any part of it, so small planes are not split.
  const bool keeps_planes = 4 * geometry.plane_bytes() <= batch_bytes_;
  return keeps_planes ? round_down(elements, geometry.plane()) : elements;
}

std::vector<Stripes::Part> Stripes::between(std::int64_t first_batch, std::int64_t end_batch) const {
  const std::int64_t low = first_batch * batch_bytes_;
  const std::int64_t high = end_batch * batch_bytes_;
  std::vector<Part> parts;
  for (auto slab = static_cast<std::size_t>(std::ranges::upper_bound(offsets_bytes_, low) -
                                            offsets_bytes_.begin() - 1);
       slab < round_.slabs.size() && offsets_bytes_[slab] < high; ++slab) {
    const std::int64_t first = elements_before(slab, low);
    const std::int64_t count = elements_before(slab, high) - first;
    if (count > 0) parts.push_back({slab, {round_.slabs[slab].range.first + first, count}});
  }
  return parts;
}

}  // namespace sluice::internal::daemon

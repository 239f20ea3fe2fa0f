#include "client/context/stager.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace sluice::internal::client {

bool Stager::keeps_planes(const Target& target) const {
  return target.geometry.plane_bytes() <= flow_limits_.round_bytes * target.spread;
}

/// Divides a variable into slabs, and calls `stage` for each. That must add one entry to both
/// round_.pieces.value and held_.
template <class Stage>
void Stager::cut(const Target& target, const Stage& stage) {
  const Geometry& geometry = target.geometry;
  const std::int64_t grain = keeps_planes(target) ? geometry.plane() : 1;
  const std::int64_t spread = keeps_planes(target) ? target.spread : 1;
  for (std::int64_t first = 0; first < geometry.elements();) {
    const std::int64_t capacity =
        round_down((flow_limits_.round_bytes - round_bytes_) * spread / geometry.element_bytes, grain);
    Range slab{first, std::min(capacity, geometry.elements() - first)};
    const bool is_full = slab.count == capacity;
    if (target.chunking && !target.within && slab.end() < geometry.elements()) {
      // A chunk is cut only if no round can hold it.
      const std::int64_t whole = target.chunking->start_of(target.chunking->index_of(slab.end())) - first;
      if (whole > 0 || round_bytes_ > 0) slab.count = round_down(std::max<std::int64_t>(whole, 0), grain);
    }
    if (slab.count > 0) {
      stage(slab);
      round_.slabs.push_back({target.variable, slab});
      round_bytes_ += divide_up(slab.count * geometry.element_bytes, spread);
      first = slab.end();
    }
    if (is_full || std::ssize(round_.slabs) == flow_limits_.round_slabs || scope_ == Scope::rank) flush();
  }
}

void Stager::put(const Target& target, const std::byte* data, const Conversion& convert) {
  switch_to(target);
  const CellMap& map = target.cells->map;
  cut(target, [&](Range slab) {
    const Range piece = map.piece(target.geometry, slab);
    const std::int64_t size_bytes = piece.count * target.geometry.element_bytes;
    const auto extent = allocate(size_bytes);
    if (!extent) throw Error(Code::internal, "the staging buffer has no room for one piece");
    held_.push_back(*extent);
    round_.pieces.value.push_back({held_.back().offset, size_bytes});
    target.packer->pack(data, piece, map.is_listed(target.geometry, slab), convert,
                        buffer_.data() + held_.back().offset);
  });
}

bool Stager::can_reserve(const Target& target) const {
  const bool listed = keeps_planes(target) && !target.cells->map.held_cells().list.empty();
  return target.packer->is_verbatim(listed);
}

std::optional<Extent> Stager::reserve(const Target& target) {
  switch_to(target);
  return allocate(target.packer->count() * target.geometry.element_bytes);
}

void Stager::put_reserved(const Target& target, Extent reserved) {
  const std::int64_t element_bytes = target.geometry.element_bytes;
  std::int64_t unclaimed = reserved.offset;
  cut(target, [&](Range slab) {
    const Range piece = target.cells->map.piece(target.geometry, slab);
    round_.pieces.value.push_back(
        {reserved.offset + piece.first * element_bytes, piece.count * element_bytes});
    // Rounds are answered in order, so an alignment unit that two pieces share is freed with the later one.
    const bool is_last = slab.end() == target.geometry.elements();
    const std::int64_t end =
        is_last ? reserved.end() : round_down(round_.pieces.value.back().end(), Arena::alignment);
    held_.push_back({unclaimed, end - unclaimed});
    unclaimed = end;
  });
}

std::optional<Extent> Stager::allocate(std::int64_t size_bytes) {
  // Polling first frees space, which is then reused while it is still mapped and in the cache.
  if (held_.empty()) pipeline_.poll();
  return pipeline_.allocate(size_bytes);
}

/// The flow limits keep a round within three eighths of the buffer, so this always makes space for its next
/// piece.
void Stager::compact() {
  std::vector<std::size_t> order(held_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return held_[i].offset; });
  for (const std::size_t i : order) {
    pipeline_.buffer().release(held_[i]);
    const Extent moved = pipeline_.buffer().allocate(held_[i].size).value_or(held_[i]);
    std::memmove(buffer_.data() + moved.offset, buffer_.data() + held_[i].offset, moved.size);
    round_.pieces.value[i].offset += moved.offset - held_[i].offset;
    held_[i] = moved;
  }
}

void Stager::switch_to(Id collection) {
  if (round_.collection != collection) flush();
  round_.collection = collection;
}

void Stager::switch_to(const Target& target) {
  // Hyperslabs may overlap, and the later one must win.
  if (round_.within || target.within) flush();
  switch_to(target.collection);
  round_.within = target.within;
}

void Stager::send(Call call) {
  flush();
  pipeline_.send({std::move(call), scope_});
}

Ticket Stager::send_for_ticket(Call call) {
  flush();
  return pipeline_.send_for_ticket({std::move(call), scope_});
}

void Stager::flush() {
  if (round_.slabs.empty()) return;
  // These are copied and not moved, so that the vectors keep their capacity for the next round.
  Request request{round_, scope_};
  std::vector<Extent> held = held_;
  held_.clear();
  drop();
  pipeline_.send(std::move(request), std::move(held));
}

void Stager::drop() {
  for (const Extent& extent : held_) pipeline_.buffer().release(extent);
  held_.clear();
  round_.pieces.value.clear();
  round_.slabs.clear();
  round_bytes_ = 0;
}

}  // namespace sluice::internal::client

#include "client/staging/packer.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <ranges>
#include <tuple>

#include "protocol/base/bulk_copy.hpp"
#include "protocol/base/limits.hpp"

namespace sluice::internal::client {

Packer::Packer(const Cells& cells, const std::vector<MemoryAxis>& axes, const Geometry& geometry)
    : inner_(geometry.inner) {
  for (const Hyperslab& block : cells.blocks) add_block(block.count, axes);
  file_order_ = {cells.map.held(), segments_of(cells.file_rows)};
  list_order_ = {std::ssize(cells.map.held_cells().list), segments_of(cells.list_rows)};
  const auto is_padded = [](const MemoryAxis& axis) { return axis.pad_low != 0 || axis.pad_high != 0; };
  const auto file_position = [](const MemoryAxis& axis) { return std::tuple(axis.part, axis.index); };
  is_plain_ = blocks_.size() == 1 && std::ranges::none_of(axes, is_padded) &&
              std::ranges::is_sorted(axes, {}, file_position);
  is_one_row_ = file_order_.segments.size() <= 1 && count_ == geometry.outer * file_order_.slots * inner_;
  has_gaps_ = list_order_.slots > file_order_.slots;
  const bool is_scattered =
      cells.is_list && inner_ == 1 && 4 * std::ssize(file_order_.segments) > file_order_.slots;
  if (is_scattered && count_ <= std::numeric_limits<std::int32_t>::max()) list_offsets();
}

void Packer::list_offsets() {
  const std::int64_t step = blocks_.front().cells.back().step;
  offsets_.resize(file_order_.slots);
  for (const Segment& segment : file_order_.segments) {
    for (std::int64_t i = 0; i < segment.length; ++i)
      offsets_[segment.slot + i] = static_cast<std::int32_t>(segment.offset + i * step);
  }
}

void Packer::add_block(const std::vector<std::int64_t>& counts, const std::vector<MemoryAxis>& axes) {
  using Part = MemoryAxis::Part;
  Block block{.origin = count_};
  std::vector<Stride> inner;
  std::vector<Dimension> in_memory;
  std::int64_t step = 1;
  for (const MemoryAxis& axis : std::views::reverse(axes)) {
    auto& strides = axis.part == Part::outer ? block.outer : (axis.part == Part::cells ? block.cells : inner);
    const std::int64_t length = axis.part == Part::cells ? counts[axis.index] : axis.length;
    const std::int64_t padded = axis.pad_low + length + axis.pad_high;
    if (step > 0 && padded > limits::variable_bytes / step) {
      throw Error(Code::limit, "with its halos, this rank's array would have more than 2^46 elements");
    }
    strides.resize(std::max(strides.size(), axis.index + 1));
    strides[axis.index] = {length, step};
    block.origin += axis.pad_low * step;
    step *= padded;
    in_memory.insert(in_memory.begin(), {axis.name, padded});
  }
  shape_.add_block(std::move(in_memory));
  count_ += step;
  inner.insert(inner.begin(), block.cells.empty() ? Stride{1, inner_} : block.cells.back());
  block.within_row = joined(inner);
  block.outer = joined(block.outer);
  blocks_.push_back(std::move(block));
}

std::vector<Packer::Stride> Packer::joined(const std::vector<Stride>& strides) {
  std::vector<Stride> result;
  for (const Stride& stride : strides) {
    if (!result.empty() && result.back().step == stride.length * stride.step) {
      result.back() = {result.back().length * stride.length, stride.step};
    } else {
      result.push_back(stride);
    }
  }
  return result;
}

/// The first stride has no upper bound, so that a segment can continue through rows that are evenly spaced.
std::int64_t Packer::offset_of(std::int64_t index, const std::vector<Stride>& strides) {
  if (strides.empty()) return 0;
  std::int64_t offset = 0;
  for (std::size_t d = strides.size() - 1; d > 0; --d) {
    offset += index % strides[d].length * strides[d].step;
    index /= strides[d].length;
  }
  return offset + index * strides[0].step;
}

std::vector<Packer::Segment> Packer::segments_of(const std::vector<Cells::Row>& rows) const {
  std::vector<Segment> segments;
  for (const auto& [slot, length, index, position, cell] : rows) {
    const Block& block = blocks_[index];
    const std::int64_t offset = block.origin + offset_of(position, block.cells);
    Segment* last = segments.empty() ? nullptr : &segments.back();
    if (last != nullptr && last->block == index && last->slot + last->length == slot &&
        last->offset + last->length * block.cells.back().step == offset) {
      last->length += length;
    } else {
      segments.push_back({slot, length, index, offset, last != nullptr ? last->reach : 0});
    }
    segments.back().reach = std::max(segments.back().reach, slot + length);
  }
  return segments;
}

/// Visits the evenly spaced stretches of the model's array that make up `piece`, as (offset in the array,
/// step, count, offset in the piece), all in elements.
template <class Visitor>
void Packer::for_each_stretch(Range piece, bool listed, const Visitor& visit) const {
  const Order& order = listed ? list_order_ : file_order_;
  const std::int64_t plane = order.slots * inner_;
  for (std::int64_t outer = piece.first / plane; outer * plane < piece.end(); ++outer) {
    const std::int64_t low = piece.first - outer * plane;
    const std::int64_t high = low + piece.count;
    const auto is_before = [&](const Segment& segment) { return segment.reach * inner_ <= low; };
    for (auto segment = std::ranges::partition_point(order.segments, is_before);
         segment != order.segments.end() && segment->slot * inner_ < high; ++segment) {
      const Block& block = blocks_[segment->block];
      const std::int64_t row = segment->offset + offset_of(outer, block.outer);
      const std::int64_t start = segment->slot * inner_;
      const std::int64_t end = std::min(segment->length * inner_, high - start);
      const Stride& last = block.within_row.back();
      for (std::int64_t at = std::max<std::int64_t>(0, low - start); at < end;) {
        const std::int64_t count =
            block.within_row.size() == 1 ? end - at : std::min(end - at, last.length - at % last.length);
        visit(row + offset_of(at, block.within_row), last.step, count, start + at - low);
        at += count;
      }
    }
  }
}

/// Sorts the planes that are too large to leave to the daemon. Every element may miss the cache, so the loop
/// is tight and prefetches.
void Packer::gather(const std::byte* data, Range piece, const Conversion& convert, std::byte* out) const {
  constexpr std::int64_t most = 512;
  std::array<std::byte, most * sizeof(double)> values;
  for (std::int64_t at = piece.first; at < piece.end();) {
    const std::int64_t slot = at % std::ssize(offsets_);
    const std::int64_t count = std::min({most, piece.end() - at, std::ssize(offsets_) - slot});
    const std::int64_t plane = offset_of(at / std::ssize(offsets_), blocks_.front().outer);
    visit_type(convert.from(), [&]<class T>(T) {
      const std::byte* const origin = data + plane * sizeof(T);
      const std::int32_t* const offsets = &offsets_[slot];
      const std::int64_t lead = std::min<std::int64_t>(48, std::ssize(offsets_) - slot - count);
      for (std::int64_t i = 0; i < count; ++i) {
        __builtin_prefetch(origin + offsets[i + lead] * sizeof(T));
        std::memcpy(&values[i * sizeof(T)], origin + offsets[i] * sizeof(T), sizeof(T));
      }
    });
    convert(values.data(), 1, count, out + (at - piece.first) * convert.to_bytes());
    at += count;
  }
}

void Packer::pack(const std::byte* data, Range piece, bool listed, const Conversion& convert,
                  std::byte* out) const {
  if (piece.count == 0) return;
  const std::int64_t from_bytes = convert.from_bytes();
  const std::int64_t to_bytes = convert.to_bytes();
  // An element marked -1 may hold anything, so it can be copied but not checked for range.
  if (is_verbatim(listed) && (convert.is_copy() || !has_gaps_)) {
    return convert(data + piece.first * from_bytes, 1, piece.count, out);
  }
  if (!listed && !offsets_.empty()) return gather(data, piece, convert, out);
  for_each_stretch(piece, listed,
                   [&](std::int64_t offset, std::int64_t step, std::int64_t count, std::int64_t at) {
                     convert(data + offset * from_bytes, step, count, out + at * to_bytes);
                   });
}

void Packer::unpack(const std::byte* in, Range piece, bool listed, std::int64_t element_bytes,
                    std::byte* data) const {
  if (piece.count == 0) return;
  if (is_verbatim(listed) && !has_gaps_)
    return bulk_copy(data + piece.first * element_bytes, in, piece.count * element_bytes);
  for_each_stretch(piece, listed,
                   [&](std::int64_t offset, std::int64_t step, std::int64_t count, std::int64_t at) {
                     std::byte* to = data + offset * element_bytes;
                     const std::byte* from = in + at * element_bytes;
                     if (step == 1) return bulk_copy(to, from, count * element_bytes);
                     for (std::int64_t i = 0; i < count; ++i)
                       std::memcpy(to + i * step * element_bytes, from + i * element_bytes, element_bytes);
                   });
}

}  // namespace sluice::internal::client

#include "client/staging/packer.hpp"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "protocol/limits.hpp"

namespace sluice::client {

Packer::Packer(const Cells& cells, const std::vector<MemoryAxis>& axes, const Geometry& geometry)
    : inner_(geometry.inner) {
  for (const auto& counts : cells.block_counts) add_block(counts, axes);
  file_order_ = {cells.map.held(), segments_of(cells.file_rows)};
  list_order_ = {std::ssize(cells.map.holding().list), segments_of(cells.list_rows)};
  const auto is_padded = [](const MemoryAxis& axis) { return axis.pad_low != 0 || axis.pad_high != 0; };
  const auto file_position = [](const MemoryAxis& axis) { return std::tuple(axis.part, axis.index); };
  is_plain_ = blocks_.size() == 1 && std::ranges::none_of(axes, is_padded) &&
              std::ranges::is_sorted(axes, {}, file_position);
  is_one_row_ = file_order_.segments.size() <= 1 && count_ == geometry.outer * file_order_.slots * inner_;
  has_gaps_ = list_order_.slots > file_order_.slots;
}

void Packer::add_block(const std::vector<std::int64_t>& counts, const std::vector<MemoryAxis>& axes) {
  using Part = MemoryAxis::Part;
  Block block{.origin = count_};
  std::vector<Stride> inner;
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
  }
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

/// The first stride has no upper bound, so that a segment may run on through rows that follow evenly.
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
  for (const auto& [slot, length, index, position] : rows) {
    const Block& block = blocks_[index];
    const std::int64_t offset = block.origin + offset_of(position, block.cells);
    Segment* last = segments.empty() ? nullptr : &segments.back();
    if (last != nullptr && last->block == index && last->slot + last->length == slot &&
        last->offset + last->length * block.cells.back().step == offset) {
      last->length += length;
    } else {
      segments.push_back({slot, length, index, offset});
    }
  }
  return segments;
}

void Packer::pack_row(const Block& block, const std::byte* row, Range range, const Conversion& convert,
                      std::byte* out) {
  const Stride& last = block.within_row.back();
  for (std::int64_t at = range.first; at < range.end();) {
    const std::int64_t left = range.end() - at;
    const std::int64_t count =
        block.within_row.size() == 1 ? left : std::min(left, last.length - at % last.length);
    convert(row + offset_of(at, block.within_row) * convert.from_bytes(), last.step, count,
            out + (at - range.first) * convert.to_bytes());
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
  const Order& order = listed ? list_order_ : file_order_;
  const std::int64_t plane = order.slots * inner_;
  for (std::int64_t outer = piece.first / plane; outer * plane < piece.end(); ++outer) {
    const std::int64_t low = piece.first - outer * plane;
    const std::int64_t high = low + piece.count;
    const auto is_before = [&](const Segment& segment) {
      return (segment.slot + segment.length) * inner_ <= low;
    };
    for (auto segment = std::ranges::partition_point(order.segments, is_before);
         segment != order.segments.end() && segment->slot * inner_ < high; ++segment) {
      const Block& block = blocks_[segment->block];
      const std::int64_t start = segment->slot * inner_;
      const std::int64_t first = std::max(start, low);
      const std::int64_t end = std::min(start + segment->length * inner_, high);
      pack_row(block, data + (segment->offset + offset_of(outer, block.outer)) * from_bytes,
               {first - start, end - first}, convert, out + (first - low) * to_bytes);
    }
  }
}

}  // namespace sluice::client

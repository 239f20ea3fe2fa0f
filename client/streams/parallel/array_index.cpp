#include "client/streams/parallel/array_index.hpp"

#include <algorithm>
#include <memory>

namespace sluice::internal::client {
namespace {

/// Each axis lists what its indices add to the sum. The slowest comes first.
void add_product(std::vector<Stretch>& result, std::span<const std::vector<Stretch>> axes,
                 std::int64_t origin) {
  if (axes.empty()) return append_stretch(result, {origin, 1, 1});
  for (const auto& [offset, step, count] : axes.front()) {
    const bool is_cell = origin != no_index && offset != no_index;
    if (axes.size() == 1) append_stretch(result, {is_cell ? origin + offset : no_index, step, count});
    for (std::int64_t i = 0; axes.size() > 1 && i < count; ++i)
      add_product(result, axes.subspan(1), is_cell ? origin + offset + i * step : no_index);
  }
}

std::vector<Stretch> list_axis(const Cells& cells, std::span<const std::int64_t> strides) {
  std::vector<std::int64_t> sums(cells.blocks.front().count.front(), no_index);
  for (const Cells::Row& row : cells.file_rows) {
    for (std::int64_t i = 0; i < row.length; ++i) {
      std::int64_t sum = 0;
      std::int64_t rest = row.cell + i;
      for (std::size_t d = cells.dimensions.size(); d-- > 0; rest /= cells.dimensions[d].length)
        sum += rest % cells.dimensions[d].length * strides[d];
      sums[row.position + i] = sum;
    }
  }
  std::vector<Stretch> axis;
  for (const std::int64_t sum : sums) append_stretch(axis, {sum, 1, 1});
  return axis;
}

}  // namespace

void append_stretch(std::vector<Stretch>& stretches, Stretch next) {
  if (next.count == 0) return;
  if (next.offset == no_index) next.step = 0;
  if (!stretches.empty() && (stretches.back().offset == no_index) == (next.offset == no_index)) {
    Stretch& last = stretches.back();
    const std::int64_t step = next.offset - (last.offset + (last.count - 1) * last.step);
    if ((step == 0 || step == 1) && (last.count == 1 || last.step == step) &&
        (next.count == 1 || next.step == step)) {
      last = {last.offset, step, last.count + next.count};
      return;
    }
  }
  stretches.push_back(next);
}

std::vector<Stretch> product_of(std::span<const std::vector<Stretch>> axes) {
  std::vector<Stretch> result;
  add_product(result, axes, 0);
  return result;
}

std::vector<std::int64_t> strides_in(std::span<const Dimension> other, std::span<const Dimension> shape) {
  std::vector<std::int64_t> strides;
  for (const Dimension& dimension : shape) {
    const auto found = std::ranges::find(other, dimension.name, &Dimension::name);
    strides.push_back(found == other.end() ? 0 : count_cells({found + 1, other.end()}));
  }
  return strides;
}

std::size_t first_distributed(const ArrayDescription& array) {
  return std::ranges::search(array.shape, array.layout.cells()->dimensions).begin() - array.shape.begin();
}

std::vector<Stretch> project(const ArrayDescription& array, std::span<const std::int64_t> strides) {
  const Cells& cells = *array.layout.cells();
  const std::size_t first = first_distributed(array);
  std::vector<Stretch> result;
  for (const Hyperslab& block : cells.blocks) {
    std::vector<std::vector<Stretch>> axes;
    for (std::size_t d = 0; d < array.shape.size(); ++d) {
      std::int64_t start = 0;
      std::int64_t end = array.shape[d].length;
      if (d >= first && d < first + cells.dimensions.size()) {
        if (cells.is_list && d == first) axes.push_back(list_axis(cells, strides.subspan(first)));
        if (cells.is_list) continue;
        // The blocks of a layout for reading include halos, which may lie outside the array.
        start = std::clamp(block.start[d - first], start, end);
        end = std::clamp(block.start[d - first] + block.count[d - first], start, end);
      }
      axes.push_back({{start * strides[d], strides[d], end - start}});
    }
    add_product(result, axes, 0);
  }
  return result;
}

void append_range(std::vector<Range>& ranges, Range range) {
  if (ranges.empty() || ranges.back().end() < range.first) return ranges.push_back(range);
  ranges.back().count = std::max(ranges.back().end(), range.end()) - ranges.back().first;
}

std::int64_t total_count(const std::vector<Range>& ranges) {
  std::int64_t total = 0;
  for (const Range& range : ranges) total += range.count;
  return total;
}

std::vector<Range> distinct_indices(const std::vector<Stretch>& stretches) {
  std::vector<Range> all;
  for (const auto& [offset, step, count] : stretches) {
    if (offset == no_index) continue;
    if (step <= 1) all.push_back({offset, step == 1 ? count : 1});
    for (std::int64_t i = 0; step > 1 && i < count; ++i) all.push_back({offset + i * step, 1});
  }
  std::ranges::sort(all, {}, &Range::first);
  std::vector<Range> distinct;
  for (const Range& range : all) append_range(distinct, range);
  return distinct;
}

IndexTable::IndexTable(const ArrayDescription& array) {
  std::int64_t position = 0;
  for (const auto& [offset, step, count] : project(array, strides_in(array.shape, array.shape))) {
    if (offset != no_index) entries_.push_back({offset, count, position});
    position += count;
  }
  std::ranges::sort(entries_, {}, &Entry::index);
}

IndexTable::IndexTable(const std::vector<Range>& ranges) {
  for (const auto& [first, count] : ranges)
    entries_.push_back(
        {first, count, entries_.empty() ? 0 : entries_.back().position + entries_.back().count});
}

const IndexTable::Entry& IndexTable::entry_of(std::int64_t index) const {
  return *(std::ranges::upper_bound(entries_, index, {}, &Entry::index) - 1);
}

std::int64_t IndexTable::position_of(std::int64_t index) const {
  const Entry& entry = entry_of(index);
  return entry.position + index - entry.index;
}

std::vector<Stretch> IndexTable::positions_of(const std::vector<Stretch>& indices) const {
  std::vector<Stretch> positions;
  for (auto [index, step, left] : indices) {
    if (index == no_index) append_stretch(positions, {no_index, 0, left});
    while (index != no_index && left > 0) {
      const Entry& entry = entry_of(index);
      const std::int64_t count =
          step == 0 ? left : std::min(left, divide_up(entry.index + entry.count - index, step));
      append_stretch(positions, {entry.position + index - entry.index, step, count});
      index += count * step;
      left -= count;
    }
  }
  return positions;
}

ArrayDescription array_on(Type type, std::vector<Dimension> shape, const Layout& layout) {
  const Cells& cells = *layout.cells();
  std::int64_t count = 0;
  for (const Hyperslab& block : cells.blocks) count += block.elements();
  count *= count_cells(shape) / count_cells(cells.dimensions);
  return {type, std::move(shape), layout.plain(), count};
}

Layout even_layout(const Peers& peers, std::vector<Dimension> dimensions) {
  if (dimensions.empty()) return {std::make_shared<Cells>(Cells::whole(peers.rank() == 0)), {}};
  std::vector<std::int64_t> starts(dimensions.size());
  std::vector<std::int64_t> counts;
  for (const Dimension& dimension : dimensions) counts.push_back(dimension.length);
  const Range own = peers.share(counts[0]);
  starts[0] = own.first;
  counts[0] = own.count;
  return {std::make_shared<Cells>(Cells::from_blocks(std::move(dimensions), starts, counts)), {}};
}

bool have_same_cells(const Layout& one, const Layout& other) {
  return one.cells() == other.cells() ||
         (one.cells()->dimensions.empty() && other.cells()->dimensions.empty());
}

}  // namespace sluice::internal::client

#include "client/streams/graph/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

namespace sluice::internal::client {
namespace {

/// Which of the cut's indices, counted from 0, lie among `count` from `start`.
Range within(const Cut& cut, std::int64_t start, std::int64_t count) {
  const auto before = [&](std::int64_t index) {
    return std::min(cut.count, divide_up(std::max<std::int64_t>(0, index - cut.start), cut.stride));
  };
  return count == 0 ? Range{} : Range{before(start), before(start + count) - before(start)};
}

/// For each selected element of an index list, in its order: its position, and its new index.
std::map<std::int64_t, std::int64_t> selected_elements(const Cells& cells, std::span<const Cut> cuts) {
  std::map<std::int64_t, std::int64_t> elements;
  for (const Cells::Row& row : cells.file_rows) {
    for (std::int64_t i = 0; i < row.length; ++i) {
      std::int64_t rest = row.cell + i;
      std::int64_t index = 0;
      std::int64_t stride = 1;
      bool is_selected = true;
      for (std::size_t d = cuts.size(); d-- > 0; rest /= cells.dimensions[d].length) {
        const Range found = within(cuts[d], rest % cells.dimensions[d].length, 1);
        is_selected = is_selected && found.count == 1;
        index += found.first * stride;
        stride *= cuts[d].count;
      }
      if (is_selected) elements[row.position + i] = index;
    }
  }
  return elements;
}

}  // namespace

std::vector<Cut> whole_cuts(std::span<const Dimension> shape) {
  std::vector<Cut> cuts;
  for (const Dimension& dimension : shape) cuts.push_back({0, dimension.length});
  return cuts;
}

bool selects_all(const Cells& cells, std::span<const Cut> cuts) {
  return std::ranges::equal(cells.dimensions, cuts, {}, &Dimension::length, &Cut::count);
}

Cells selected_cells(const Cells& cells, std::span<const Cut> cuts) {
  std::vector<Dimension> dimensions = cells.dimensions;
  for (std::size_t d = 0; d < cuts.size(); ++d) dimensions[d].length = cuts[d].count;
  std::vector<std::int64_t> starts;
  if (cells.is_list) {
    for (const auto& [position, index] : selected_elements(cells, cuts)) starts.push_back(index);
    return Cells::from_indices(dimensions, starts);
  }
  std::vector<std::int64_t> counts;
  for (const Hyperslab& block : cells.blocks) {
    for (std::size_t d = 0; d < cuts.size(); ++d) {
      const Range range = within(cuts[d], block.start[d], block.count[d]);
      starts.push_back(range.first);
      counts.push_back(range.count);
    }
  }
  return Cells::from_blocks(dimensions, starts, counts);
}

Sampler::Sampler(const Layout& layout, const Variable& variable, std::span<const Cut> cuts) {
  using Part = MemoryAxis::Part;
  const Cells& cells = *layout.cells();
  const std::size_t first =
      cells.dimensions.empty() ? 0 : variable.layout_first - (variable.has_records() ? 1 : 0);
  const std::span<const Cut> cell_cuts = cuts.subspan(first, cells.dimensions.size());
  const std::vector<MemoryAxis> memory = layout.axes_of(variable);
  std::int64_t block_origin = 0;
  for (const Hyperslab& block : cells.blocks) {
    std::vector<Axis> axes(cuts.size(), {1});
    std::int64_t origin = block_origin;
    std::int64_t step = 1;
    for (const MemoryAxis& axis : std::views::reverse(memory)) {
      const bool is_cells = axis.part == Part::cells;
      const std::size_t d =
          axis.index + (axis.part == Part::outer ? 0 : first + (is_cells ? 0 : cell_cuts.size()));
      const Range held =
          is_cells ? Range{block.start[axis.index], block.count[axis.index]} : Range{0, axis.length};
      const Cut cut = is_cells && cells.is_list ? Cut{0, held.count} : cuts[d];
      const Range range = within(cut, held.first, held.count);
      axes[d] = {range.count, step * cut.stride};
      origin +=
          step * (axis.pad_low + (range.count > 0 ? cut.start + range.first * cut.stride - held.first : 0));
      if (is_cells && cells.is_list && !selects_all(cells, cell_cuts)) {
        auto& offsets = axes[d].offsets.emplace();
        for (const auto& [position, index] : selected_elements(cells, cell_cuts))
          offsets.push_back(position * step);
      }
      step *= axis.pad_low + held.count + axis.pad_high;
    }
    std::erase_if(axes, [](const Axis& axis) { return axis.count == 1 && !axis.offsets; });
    add(origin, axes);
    block_origin += step;
  }
}

void Sampler::add(std::int64_t origin, std::span<const Axis> axes) {
  if (!axes.empty() && axes[0].offsets) {
    for (const std::int64_t offset : *axes[0].offsets) add(origin + offset, axes.subspan(1));
  } else if (axes.size() > 1) {
    for (std::int64_t i = 0; i < axes[0].count; ++i) add(origin + i * axes[0].step, axes.subspan(1));
  } else {
    const Stretch next = axes.empty() ? Stretch{origin, 1, 1} : Stretch{origin, axes[0].step, axes[0].count};
    Stretch* last = stretches_.empty() ? nullptr : &stretches_.back();
    if (last != nullptr && last->step == next.step && last->offset + last->count * last->step == origin) {
      last->count += next.count;
    } else if (next.count > 0) {
      stretches_.push_back(next);
    }
    count_ += next.count;
  }
}

Sampler Sampler::narrowed_to(const Sampler& view) const {
  std::vector<std::int64_t> starts{0};
  for (const Stretch& each : stretches_) starts.push_back(starts.back() + each.count);
  std::vector<Stretch> result;
  for (auto [position, step, left] : view.stretches_) {
    if (position < 0) result.push_back({position, 0, left});
    while (position >= 0 && left > 0) {
      const std::size_t index = std::ranges::upper_bound(starts, position) - starts.begin() - 1;
      const Stretch& own = stretches_[index];
      const std::int64_t count =
          step == 0 ? left : std::min(left, divide_up(starts[index + 1] - position, step));
      result.push_back({own.offset < 0 ? own.offset : own.offset + (position - starts[index]) * own.step,
                        own.step * step, count});
      position += count * step;
      left -= count;
    }
  }
  return Sampler(std::move(result));
}

void Sampler::copy(const std::byte* data, Type type, Bytes& out) const {
  const std::int64_t size = size_of(type);
  const Conversion same(type, type, nullptr);
  const double nan = std::nan("");
  out.resize(count_ * size);
  std::byte* next = out.data();
  for (const auto& [offset, step, count] : stretches_) {
    offset >= 0
        ? same(data + offset * size, step, count, next)
        : Conversion(Type::f64, type, nullptr)(reinterpret_cast<const std::byte*>(&nan), 0, count, next);
    next += count * size;
  }
}

}  // namespace sluice::internal::client

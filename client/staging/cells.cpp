#include "client/staging/cells.hpp"

#include <algorithm>
#include <limits>

#include "protocol/base/limits.hpp"
#include "protocol/text/notation.hpp"

namespace sluice::internal::client {
namespace {

using Row = Cells::Row;

/// Sorts rows into file order, assigns their slots, and returns the runs that they form. With `unites`, rows
/// that overlap share their slots.
std::vector<Run> assign_slots(std::vector<Row>& rows, bool unites = false) {
  std::ranges::sort(rows, {}, &Row::cell);
  std::vector<Run> runs;
  std::int64_t slots = 0;
  for (Row& row : rows) {
    row.slot =
        slots - (unites && !runs.empty() ? std::max<std::int64_t>(0, runs.back().end() - row.cell) : 0);
    (unites ? unite_run : append_run)(runs, {row.cell, row.length});
    slots = std::max(slots, row.slot + row.length);
  }
  return runs;
}

void check_rows(std::int64_t rows) {
  if (rows > limits::layout_runs) {
    throw Error(Code::limit, "this rank's cells make more than ", limits::layout_runs,
                " runs; leave the dimensions that every rank holds whole out of the layout");
  }
}

void check_block(const Cells& cells, const Hyperslab& block) {
  for (std::size_t d = 0; d < block.count.size(); ++d) {
    const auto& [name, length] = cells.dimensions[d];
    if (block.start[d] < 0 || block.count[d] < 0 ||
        (block.count[d] > 0 && block.count[d] > length - block.start[d])) {
      throw Error(Code::invalid, "block ", index_text(std::ssize(cells.blocks)), " has start ",
                  index_text(block.start[d]), " and count ", block.count[d], " along ", quote(name),
                  ", which is outside its length of ", length, "; starts count from ", index_text(0));
    }
  }
}

/// Adds the rows of `part` of the last block.
void add_rows(Cells& cells, const Hyperslab& part) {
  if (part.elements() == 0) return;
  check_rows(std::ssize(cells.file_rows) + part.elements() / part.count.back());
  const Hyperslab& block = cells.blocks.back();
  Hyperslab in_block = part;
  std::vector<Dimension> block_shape;
  for (std::size_t d = 0; d < part.start.size(); ++d) {
    in_block.start[d] -= block.start[d];
    block_shape.push_back({"", block.count[d]});
  }
  const std::vector<Range> positions = in_block.rows(block_shape);
  auto position = positions.begin();
  for (const auto& [cell, length] : part.rows(cells.dimensions))
    cells.file_rows.push_back({0, length, std::ssize(cells.blocks) - 1, (position++)->first, cell});
}

/// Extends the last row if the element at `position`, of `cell`, continues it.
void add_element(std::vector<Row>& rows, std::int64_t cell, std::int64_t position) {
  if (!rows.empty() && rows.back().cell + rows.back().length == cell &&
      rows.back().position + rows.back().length == position) {
    ++rows.back().length;
  } else {
    check_rows(std::ssize(rows) + 1);
    rows.push_back({position, 1, 0, position, cell});
  }
}

}  // namespace

Cells Cells::from_blocks(std::vector<Dimension> dimensions, std::span<const std::int64_t> starts,
                         std::span<const std::int64_t> counts) {
  const std::int64_t total = count_cells(dimensions);
  const std::size_t rank = dimensions.size();
  Cells cells{.dimensions = std::move(dimensions)};
  for (std::size_t at = 0; at < counts.size(); at += rank) {
    const Hyperslab block{{&starts[at], &starts[at] + rank}, {&counts[at], &counts[at] + rank}};
    check_block(cells, block);
    add_rows(cells, cells.blocks.emplace_back(block));
  }
  cells.map = CellMap({assign_slots(cells.file_rows), {}}, total);
  return cells;
}

Cells Cells::from_indices(std::vector<Dimension> dimensions, std::span<const std::int64_t> indices) {
  const std::int64_t total = count_cells(dimensions);
  const std::int64_t length = std::ssize(indices);
  Cells cells{.dimensions = std::move(dimensions), .is_list = true, .blocks = {{{0}, {length}}}};
  std::int64_t held = 0;
  for (std::int64_t position = 0; position < length; ++position) {
    const std::int64_t index = indices[position];
    if (index == -1) continue;
    if (index < 0 || index >= total) {
      throw Error(
          Code::invalid, c_or_fortran(cat("indices[", position, ']'), cat("indices(", position + 1, ')')),
          " is ", index_text(index), ", outside the ", total, " cells of ", describe(cells.dimensions),
          "; indices start at ", index_text(0), ", and ", index_text(-1), " marks an element to skip");
    }
    add_element(cells.file_rows, index, position);
    add_element(cells.list_rows, position, position);
    ++held;
  }
  const bool in_file_order = held == length && std::ranges::is_sorted(indices);
  HeldCells held_cells{assign_slots(cells.file_rows), {}};
  // The bounds on the list's length keep a piece within its slab's size, which the buffers rely on.
  if (!in_file_order && length <= std::min(total, 2 * held) &&
      total <= std::numeric_limits<std::int32_t>::max()) {
    held_cells.list.assign(indices.begin(), indices.end());
  } else {
    cells.list_rows = {};
  }
  cells.map = CellMap(std::move(held_cells), total);
  return cells;
}

Cells Cells::whole(bool is_holder) {
  Cells cells{.map = CellMap::whole(is_holder)};
  if (is_holder) {
    cells.blocks = {{}};
    cells.file_rows = {{0, 1, 0, 0}};
  }
  return cells;
}

Cells Cells::for_reading(std::span<const std::int64_t> low, std::span<const std::int64_t> high) const {
  Cells cells{.dimensions = dimensions, .is_list = is_list};
  if (is_list) {
    cells.blocks = blocks;
    cells.file_rows = file_rows;
    cells.list_rows = list_rows;
  }
  for (const Hyperslab& block : is_list ? std::span<const Hyperslab>() : blocks) {
    Hyperslab& padded = cells.blocks.emplace_back(block);
    Hyperslab inside = block;
    for (std::size_t d = 0; d < dimensions.size(); ++d) {
      padded.start[d] -= low[d];
      padded.count[d] += low[d] + high[d];
      if (block.count[d] == 0) continue;  // An empty block has no neighbours either.
      inside.start[d] = std::max<std::int64_t>(padded.start[d], 0);
      inside.count[d] = std::min(padded.start[d] + padded.count[d], dimensions[d].length) - inside.start[d];
    }
    add_rows(cells, inside);
  }
  cells.map = CellMap({assign_slots(cells.file_rows, true), map.held_cells().list}, map.cells());
  return cells;
}

}  // namespace sluice::internal::client

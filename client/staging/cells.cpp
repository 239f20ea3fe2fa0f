#include "client/staging/cells.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "protocol/limits.hpp"

namespace sluice::client {
namespace {

using Row = Cells::Row;

/// Sorts rows whose `slot` holds their first cell into file order, gives them their slots, and returns the
/// runs that they make.
std::vector<Run> settle_rows(std::vector<Row>& rows) {
  std::ranges::sort(rows, {}, &Row::slot);
  std::vector<Run> runs;
  std::int64_t slot = 0;
  for (Row& row : rows) {
    append_run(runs, {row.slot, row.length});
    row.slot = slot;
    slot += row.length;
  }
  return runs;
}

void check_rows(std::int64_t rows) {
  if (rows > limits::layout_runs) {
    throw Error(Code::limit, "this rank's cells make more than ", limits::layout_runs,
                " runs; leave the dimensions that every rank holds whole out of the layout");
  }
}

void add_block_rows(Cells& cells, std::span<const std::int64_t> start, std::span<const std::int64_t> count) {
  const std::int64_t block = std::ssize(cells.block_counts);
  for (std::size_t d = 0; d < count.size(); ++d) {
    const auto& [name, length] = cells.dimensions[d];
    if (start[d] < 0 || count[d] < 0 || (count[d] > 0 && count[d] > length - start[d])) {
      throw Error(Code::invalid, "block ", block, " has start ", start[d], " and count ", count[d], " along ",
                  quote(name), ", which is outside its length of ", length);
    }
  }
  cells.block_counts.emplace_back(count.begin(), count.end());
  if (count.back() == 0) return;
  const std::int64_t rows = std::reduce(count.begin(), count.end() - 1, std::int64_t{1}, std::multiplies());
  check_rows(std::ssize(cells.file_rows) + rows);
  for (std::int64_t row = 0; row < rows; ++row) {
    std::int64_t cell = start.back();
    std::int64_t stride = 1;
    std::int64_t rest = row;
    for (std::size_t d = count.size() - 1; d-- > 0; rest /= count[d]) {
      stride *= cells.dimensions[d + 1].length;
      cell += (start[d] + rest % count[d]) * stride;
    }
    cells.file_rows.push_back({cell, count.back(), block, row * count.back()});
  }
}

/// Extends the last row if the element at `position`, with `slot`, continues it.
void add_element(std::vector<Row>& rows, std::int64_t slot, std::int64_t position) {
  if (!rows.empty() && rows.back().slot + rows.back().length == slot &&
      rows.back().position + rows.back().length == position) {
    ++rows.back().length;
  } else {
    check_rows(std::ssize(rows) + 1);
    rows.push_back({slot, 1, 0, position});
  }
}

}  // namespace

Cells Cells::from_blocks(std::vector<Dimension> dimensions, std::span<const std::int64_t> starts,
                         std::span<const std::int64_t> counts) {
  const std::int64_t total = count_cells(dimensions);
  const std::size_t rank = dimensions.size();
  Cells cells{.dimensions = std::move(dimensions)};
  for (std::size_t at = 0; at < counts.size(); at += rank) {
    add_block_rows(cells, starts.subspan(at, rank), counts.subspan(at, rank));
  }
  cells.map = CellMap({settle_rows(cells.file_rows), {}}, total);
  return cells;
}

Cells Cells::from_indices(std::vector<Dimension> dimensions, std::span<const std::int64_t> indices) {
  const std::int64_t total = count_cells(dimensions);
  const std::int64_t length = std::ssize(indices);
  Cells cells{.dimensions = std::move(dimensions), .is_list = true, .block_counts = {{length}}};
  std::int64_t held = 0;
  for (std::int64_t position = 0; position < length; ++position) {
    const std::int64_t index = indices[position];
    if (index == -1) continue;
    if (index < 0 || index >= total) {
      throw Error(Code::invalid, "indices[", position, "] is ", index, ", outside the ", total, " cells of ",
                  describe(cells.dimensions), "; indices start at 0, and -1 marks an element to skip");
    }
    add_element(cells.file_rows, index, position);
    add_element(cells.list_rows, position, position);
    ++held;
  }
  const bool in_file_order = held == length && std::ranges::is_sorted(indices);
  Holding holding{settle_rows(cells.file_rows), {}};
  // The bounds on the list's length keep a piece within its slab's size, which the buffers count on.
  if (!in_file_order && length <= std::min(total, 2 * held) &&
      total <= std::numeric_limits<std::int32_t>::max()) {
    holding.list.assign(indices.begin(), indices.end());
  } else {
    cells.list_rows = {};
  }
  cells.map = CellMap(std::move(holding), total);
  return cells;
}

Cells Cells::whole(bool is_holder) {
  Cells cells{.map = CellMap::whole(is_holder)};
  if (is_holder) {
    cells.block_counts = {{}};
    cells.file_rows = {{0, 1, 0, 0}};
  }
  return cells;
}

}  // namespace sluice::client

#pragma once

#include <optional>
#include <span>

#include "protocol/base/error.hpp"
#include "protocol/model/hyperslab.hpp"

namespace sluice::internal::client {
/// The cells of a layout that this rank holds, regardless of their padding and order in memory. An index list
/// counts as one block of one dimension.
struct Cells {
  /// Cells that follow one another in a block's last dimension, and in the staged order too.
  struct Row {
    std::int64_t slot = 0;  ///< The position of its first cell in the staged order.
    std::int64_t length = 0;
    std::int64_t block = 0;
    std::int64_t position = 0;  ///< The position of its first cell in the block's own C order.
    std::int64_t cell = 0;      ///< The flat index of its first cell in the whole layout.
  };

  std::vector<Dimension> dimensions;
  bool is_list = false;
  std::vector<Hyperslab> blocks;
  std::vector<Row> file_rows;  ///< For staging in file order.
  std::vector<Row> list_rows;  ///< For staging in list order, if the map has a list.
  CellMap map = CellMap::whole(false);

  Id id = no_layout;
  std::int32_t spread = 1;  ///< See FlowLimits.
  /// If the daemon has found that the cells cannot be written, this says why.
  std::optional<Failure> overlap;

  /// `starts` and `counts` have one entry for each block and dimension.
  static Cells from_blocks(std::vector<Dimension> dimensions, std::span<const std::int64_t> starts,
                           std::span<const std::int64_t> counts);
  static Cells from_indices(std::vector<Dimension> dimensions, std::span<const std::int64_t> indices);
  /// Returns the cells of a variable without a layout.
  static Cells whole(bool is_holder);

  /// Returns the cells that a read fills. Each block is extended by its halo, `low` and `high` along each
  /// dimension, so rows may overlap. An index list has no neighbours, and stays unchanged.
  [[nodiscard]] Cells for_reading(std::span<const std::int64_t> low,
                                  std::span<const std::int64_t> high) const;
};

}  // namespace sluice::internal::client

#pragma once

#include <optional>
#include <span>

#include "protocol/base/error.hpp"
#include "protocol/model/hyperslab.hpp"

namespace sluice::internal::client {
/// The cells of a layout that this rank holds, apart from how memory is padded or ordered around them.
/// An index list counts as one block of one dimension.
struct Cells {
  /// Cells that follow one another in a block's last dimension, and in the staged order too.
  struct Row {
    std::int64_t slot = 0;  ///< Of its first cell, in the staged order.
    std::int64_t length = 0;
    std::int64_t block = 0;
    std::int64_t position = 0;  ///< Of its first cell, in the block's own C order.
    std::int64_t cell = 0;
  };

  std::vector<Dimension> dimensions;
  bool is_list = false;
  std::vector<Hyperslab> blocks;
  std::vector<Row> file_rows;  ///< For staging in file order.
  std::vector<Row> list_rows;  ///< For staging in list order, if the map has a list.
  CellMap map = CellMap::whole(false);

  Id id = no_layout;
  std::int32_t spread = 1;         ///< See FlowLimits.
  std::optional<Failure> overlap;  ///< Why they cannot be written, as the daemon found.

  /// `starts` and `counts` have one entry for each block and dimension.
  static Cells from_blocks(std::vector<Dimension> dimensions, std::span<const std::int64_t> starts,
                           std::span<const std::int64_t> counts);
  static Cells from_indices(std::vector<Dimension> dimensions, std::span<const std::int64_t> indices);
  /// Those of a variable without a layout.
  static Cells whole(bool is_holder);

  /// The cells that a read fills. Each block takes in its halo, `low` and `high` along each dimension, and
  /// rows may overlap. An index list has no neighbours, and stays as it is.
  [[nodiscard]] Cells for_reading(std::span<const std::int64_t> low,
                                  std::span<const std::int64_t> high) const;
};

}  // namespace sluice::internal::client

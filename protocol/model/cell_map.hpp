#pragma once

#include <vector>

#include "protocol/base/byte_order.hpp"
#include "protocol/model/schema.hpp"

namespace sluice::internal {

/// Consecutive cells of a layout.
struct Run {
  std::int64_t cell = 0;
  std::int64_t length = 0;

  [[nodiscard]] std::int64_t end() const { return cell + length; }
};

/// The cells that one rank holds, in the form in which it sends them to the daemon.
struct HeldCells {
  std::vector<Run> runs;  ///< In rising order.
  /// An unsorted index list as the rank gave it, or empty. If there is a list, whole planes are staged in the
  /// order of the model's memory, and the daemon sorts them.
  std::vector<std::int32_t> list;

  [[nodiscard]] std::int64_t size_bytes() const {
    return std::ssize(runs) * std::int64_t{sizeof(Run)} +
           std::ssize(list) * std::int64_t{sizeof(std::int32_t)};
  }
};

/// Consecutive elements of one record of a variable, in file order.
struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;
  bool operator==(const Range&) const = default;

  [[nodiscard]] std::int64_t end() const { return first + count; }
};

/// Maps the staged pieces of one holder of cells, such as a rank, to positions in the file. A piece is the
/// holder's part of one slab. Its elements are in file order, except that a slab of whole planes is in list
/// order if the holder has an index list.
class CellMap {
 public:
  /// `cells` is the size of the whole layout. Throws if `held_cells` lies outside it. Runs may overlap, but
  /// `place` must then not be used.
  CellMap(HeldCells held_cells, std::int64_t cells);
  /// Returns the map of a variable without a layout.
  static CellMap whole(bool is_holder);
  /// Returns the map of a single holder that has all the cells of `maps`.
  static CellMap merged(const std::vector<const CellMap*>& maps, std::int64_t cells);

  [[nodiscard]] const HeldCells& held_cells() const { return held_cells_; }
  [[nodiscard]] std::int64_t cells() const { return cells_; }
  [[nodiscard]] std::int64_t held() const { return held_before_.back(); }
  [[nodiscard]] bool overlaps() const;
  /// Whether the piece of `slab` is in list order, and not in file order.
  [[nodiscard]] bool is_listed(const Geometry& geometry, Range slab) const;

  /// Returns where the piece of `slab` lies among all the elements that this holder stages for the variable.
  [[nodiscard]] Range piece(const Geometry& geometry, Range slab) const;
  /// Copies the elements of `piece` that lie in `part` to their places in `out`. `piece` is this holder's
  /// piece of `slab`, and `out` has space for all of `part`.
  void place(const Geometry& geometry, Range slab, const std::byte* piece, Range part, std::byte* out,
             ByteOrder order) const;
  /// The reverse of `place`. It copies this holder's elements from `in`, which holds all of `part`, into the
  /// `piece` of `slab`.
  void extract(const Geometry& geometry, Range slab, const std::byte* in, Range part, std::byte* piece) const;

 private:
  [[nodiscard]] std::size_t first_run_beyond(std::int64_t cell) const;
  [[nodiscard]] std::int64_t held_before(const Geometry& geometry, std::int64_t element) const;
  template <class Visitor>
  void for_each_held(const Geometry& geometry, Range range, const Visitor& visitor) const;
  void place_listed(const Geometry& geometry, const std::byte* plane, const std::byte* ahead, Range part,
                    std::byte* out, ByteOrder order) const;
  void extract_listed(const Geometry& geometry, const std::byte* in, Range part, std::byte* plane) const;
  /// Returns the range of entries in `sorted_cells_` that lie in `part` of one plane.
  [[nodiscard]] std::pair<std::size_t, std::size_t> listed_within(const Geometry& geometry, Range part) const;

  HeldCells held_cells_;
  std::int64_t cells_;
  /// The number of held cells before each run, followed by the total.
  std::vector<std::int64_t> held_before_;
  std::vector<std::int32_t> sorted_cells_;  ///< The cells of the list, in file order.
  std::vector<std::int32_t> sorted_slots_;  ///< The position in the list of each of `sorted_cells_`.
};

/// Appends `run` to the sorted `runs`. If it starts where the last run ends, the two are joined.
void append_run(std::vector<Run>& runs, Run run);
/// Like `append_run`, but `run` may also overlap the last run.
void unite_run(std::vector<Run>& runs, Run run);

}  // namespace sluice::internal

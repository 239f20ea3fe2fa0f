#pragma once

#include <vector>

#include "protocol/model/schema.hpp"

namespace sluice::internal {

/// Consecutive cells of a layout.
struct Run {
  std::int64_t cell = 0;
  std::int64_t length = 0;

  [[nodiscard]] std::int64_t end() const { return cell + length; }
};

/// The cells that one rank holds, as it tells them to the daemon.
struct HeldCells {
  std::vector<Run> runs;  ///< In rising order.
  /// An unsorted index list as the rank gave it, or empty. With it, whole planes are staged as they lie in
  /// the model's memory, and the daemon does the sorting.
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

/// Relates a holder's staged pieces to the file. A piece is the holder's part of one slab: its elements in
/// file order, except that a slab of whole planes is in list order if the holder has a list.
class CellMap {
 public:
  /// Throws unless `held_cells` lies within `cells`. Runs may overlap, but then nothing may be placed.
  CellMap(HeldCells held_cells, std::int64_t cells);
  /// The map of a variable without a layout.
  static CellMap whole(bool is_holder);
  /// One holder of every cell that any of `maps` has.
  static CellMap merged(const std::vector<const CellMap*>& maps, std::int64_t cells);

  [[nodiscard]] const HeldCells& held_cells() const { return held_cells_; }
  [[nodiscard]] std::int64_t cells() const { return cells_; }
  [[nodiscard]] std::int64_t held() const { return held_before_.back(); }
  [[nodiscard]] bool overlaps() const;
  [[nodiscard]] bool is_listed(const Geometry& geometry, Range slab) const;

  /// Where the piece of `slab` lies among all the elements that this holder stages for the variable.
  [[nodiscard]] Range piece(const Geometry& geometry, Range slab) const;
  /// Copies what `piece`, of `slab`, has of `part` to its place in `out`, which stands for `part`.
  void place(const Geometry& geometry, Range slab, const std::byte* piece, Range part, std::byte* out) const;
  /// The reverse: copies the held elements of `in`, which stands for `part`, into the `piece` of `slab`.
  void extract(const Geometry& geometry, Range slab, const std::byte* in, Range part, std::byte* piece) const;

 private:
  [[nodiscard]] std::size_t first_run_beyond(std::int64_t cell) const;
  [[nodiscard]] std::int64_t held_before(const Geometry& geometry, std::int64_t element) const;
  template <class Visitor>
  void for_each_held(const Geometry& geometry, Range range, const Visitor& visitor) const;
  void place_listed(const Geometry& geometry, const std::byte* plane, const std::byte* ahead, Range part,
                    std::byte* out) const;
  void extract_listed(const Geometry& geometry, const std::byte* in, Range part, std::byte* plane) const;
  /// The entries of `sorted_cells_` that `part` of one plane touches.
  [[nodiscard]] std::pair<std::size_t, std::size_t> listed_within(const Geometry& geometry, Range part) const;

  HeldCells held_cells_;
  std::int64_t cells_;
  std::vector<std::int64_t> held_before_;   ///< For each run, and once more for the end.
  std::vector<std::int32_t> sorted_cells_;  ///< The list in file order,
  std::vector<std::int32_t> sorted_slots_;  ///< and where each of them stands in it.
};

/// Appends `run` to rising `runs`, joined to the last one where they touch.
void append_run(std::vector<Run>& runs, Run run);
/// The same, also where they overlap.
void unite_run(std::vector<Run>& runs, Run run);

}  // namespace sluice::internal

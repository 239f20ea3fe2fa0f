#pragma once

#include <functional>
#include <span>
#include <vector>

#include "client/streams/regrid/grid.hpp"

namespace sluice::internal::client {

/// A cell, a point or a quadrilateral, as the numbers that travel between ranks: its number, its box, and
/// whatever else the method needs.
class Item {
 public:
  static constexpr std::size_t header_length = 5;

  explicit Item(const double* values) : values_(values) {}

  [[nodiscard]] std::int64_t number() const { return static_cast<std::int64_t>(values_[0]); }
  [[nodiscard]] Box box() const { return {values_[1], values_[2], values_[3], values_[4]}; }
  [[nodiscard]] double extra(std::size_t index) const { return values_[header_length + index]; }
  /// For extras that are pairs of a latitude and a longitude.
  [[nodiscard]] Position position(std::size_t index) const {
    return {extra(2 * index), extra(2 * index + 1)};
  }

 private:
  const double* values_;
};

/// The items that one rank has of a grid. They are made as they are needed, and not kept.
struct ItemSource {
  using Add = std::function<void(std::int64_t number, const Box& box, std::span<const double> extras)>;

  std::size_t extras_per_item = 0;
  std::function<void(const Add&)> list;
};

/// Brings together the items of two grids whose boxes meet.
///
/// The sphere is cut into bands of latitude with about equal numbers of cells, and each band goes to one
/// rank. If a band for each rank would take too much memory, there are more bands, and the ranks work in
/// several passes.
class Search {
 public:
  using Visit = std::function<void(Item target, std::span<const Item> sources)>;

  /// Collective. `memory_bytes` is what a rank may use.
  Search(const Peers& peers, const Grid& source, const Grid& target, std::int64_t memory_bytes);

  /// Collective. Calls `visit` for each target on some rank, with its sources in the order of their numbers.
  void match(const ItemSource& targets, const ItemSource& sources, const Visit& visit) const;

 private:
  [[nodiscard]] std::int64_t band_of(const Box& box, std::int64_t bands) const;

  const Peers& peers_;
  std::int64_t source_cells_;
  std::int64_t target_cells_;
  std::int64_t memory_bytes_;
  std::vector<double> latitudes_;  ///< A sorted sample of those of the larger grid.
};

}  // namespace sluice::internal::client

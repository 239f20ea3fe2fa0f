#pragma once

#include <memory>

#include "client/bindings/xios/grids/component.hpp"

namespace sluice::internal::xios {

/// For each of a rank's elements, 1 if it is masked.
using Mask = std::vector<std::uint8_t>;
/// The components of a grid, the fastest first.
using Components = std::vector<const Component*>;

/// The elements of the XML that describe a grid.
struct GridElements {
  std::vector<const Element*> elements{};
  const Element* grid = nullptr;  ///< It is null if the field names its domain, axis and scalar itself.

  static GridElements of_grid(const Element& grid);
  /// Nothing if the field names no grid.
  static std::optional<GridElements> of_field(const Element& field);
};

/// The elements that one rank has of a field: every combination of its components' cells.
struct Grid {
  Components components;
  const Element* element = nullptr;
  std::int64_t count = 1;
  /// Where they lie in the model's array. Those that are masked have no offset.
  client::Sampler storage{0};
  /// It is null unless some rank has a masked element.
  std::shared_ptr<const Mask> mask{};

  /// The whole field's dimensions, slowest first. They are named after their components' positions.
  [[nodiscard]] std::vector<Dimension> shape() const;
  /// The flat index in the whole field of each element.
  [[nodiscard]] std::vector<Stretch> flat_indices() const;
  /// Throws unless the model's array, or its array for one tile, may have this shape.
  void check_shape(std::span<const std::int64_t> given, std::optional<std::int64_t> tile = {}) const;
};

/// For every combination of one index from each list, the fastest first: its place in an array of these
/// lengths.
std::vector<Stretch> combine(const std::vector<Indices>& indices, const Indices& lengths);
Indices expand(const std::vector<Stretch>& stretches);
/// The same stretches, but without an offset where the mask is set.
std::vector<Stretch> masked(const std::vector<Stretch>& stretches, const Mask& mask);

}  // namespace sluice::internal::xios

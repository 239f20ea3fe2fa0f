#pragma once

#include <deque>

#include "client/bindings/xios/grids/grid.hpp"
#include "client/context/context.hpp"

namespace sluice::internal::xios {

/// Makes and keeps a context's components, grids and layouts. Its calls are collective.
class GridStore {
 public:
  GridStore(client::Context& context, const Peers& peers) : context_(context), peers_(peers) {}

  [[nodiscard]] const Peers& peers() const { return peers_; }
  /// The component that an element's attributes describe.
  const Component& component(const Element& element);
  /// Keeps one that a transformation has made.
  const Component& add(Component component);
  const Grid& grid(const Components& components, const Element* element = nullptr);
  const Grid& grid(const GridElements& elements);

  /// Whether the whole field has elements that no rank has.
  bool has_holes(const Grid& grid) { return ownership(grid).has_holes; }
  /// Describes the field as a distributed array. An element that several ranks have counts on one of them.
  client::ArrayDescription array(const Grid& grid);
  /// The context's layout for a file in which the grid has these dimensions. A read also fills the elements
  /// that count on another rank.
  Id layout(const Grid& grid, const std::vector<Dimension>& dimensions, bool is_for_reading = false);
  /// Gives the values of chosen cells of a component, wherever they are. The others are NaN.
  CellValues fetch(const Component& component, const CellValues& own, const Indices& wanted);

  [[nodiscard]] bool have_ranks_equal_tile_counts() const;
  /// Lets the model ask for the sizes and the parts that it has not set itself.
  void publish_sizes() const;

 private:
  /// Who writes each cell of a grid's distributed components, and of those that lie between them.
  struct Ownership {
    Components components;
    Indices cells{};        ///< Flat indices of this rank's cells.
    Indices owned_cells{};  ///< The same, but `no_index` for those that count on another rank.
    bool are_all_owned = true;
    bool has_holes = false;
    std::map<std::pair<std::string, bool>, Id> layouts{};
  };

  Ownership& ownership(const Grid& grid);
  void choose_owners(Ownership& ownership, std::int64_t total, const Indices& positions) const;
  client::Layout make_layout(const Grid& grid, const std::vector<Dimension>& dimensions, bool is_for_reading);

  client::Context& context_;
  const Peers& peers_;
  std::deque<Component> components_;
  std::map<const Element*, const Component*> by_element_;
  std::map<std::pair<Components, const Element*>, Grid> grids_;
  std::map<Components, Ownership> ownerships_;
};

/// An element that only stands for another one is replaced by that one.
const Element& without_alias(const Element& element);

}  // namespace sluice::internal::xios

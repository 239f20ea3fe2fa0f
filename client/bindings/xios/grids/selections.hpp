#pragma once

#include "client/bindings/xios/grids/grid_store.hpp"

namespace sluice::internal::xios {

/// A component each of whose cells takes its value from one cell of another.
struct CellSelection {
  const Component* target = nullptr;
  Indices sources{};  ///< For each of this rank's cells, its source's flat index, or `no_index`.
};

/// Collective. Gives nothing unless the transformation only selects, moves or repeats cells, as a zoom does.
/// `target` is the element that the result is known by.
std::optional<CellSelection> select_cells(GridStore& grids, const Component& source, const Element& target,
                                          const Element& transformation);

}  // namespace sluice::internal::xios

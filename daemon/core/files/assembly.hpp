#pragma once

#include <span>

#include "protocol/model/cell_map.hpp"

namespace sluice::internal::daemon {

/// The piece that one client or one front holds of the range `covers` of a variable.
struct Source {
  const CellMap* map = nullptr;
  Range covers;
  const std::byte* piece = nullptr;
};

/// Whether one source has all the cells in file order, so that there is nothing to assemble.
bool is_in_file_order(const Geometry& geometry, std::span<const Source> sources);

/// Returns the byte order in which a front assembles rounds. It is the one that the backs most likely need.
ByteOrder assembled_order(const Schema& schema);

/// Puts the values of `range` in `out`, in file order. Cells that no source holds get the variable's fill
/// value. `scratch` is memory that the caller keeps for the next call.
void assemble(const Variable& variable, const Geometry& geometry, std::span<const Source> sources,
              Range range, std::byte* out, ByteOrder order, Bytes& scratch);

}  // namespace sluice::internal::daemon

#pragma once

#include <map>
#include <optional>
#include <vector>

#include "client/streams/derive/field_store.hpp"
#include "client/streams/regrid/map_file.hpp"
#include "protocol/streams/field_rules.hpp"

namespace sluice::internal::client {

/// An entry of the YAML's `grids`, with the coordinates that the fields on it get.
struct TargetGrid {
  /// Collective if the rule has a map file.
  TargetGrid(const GridRule& given, const Peers& peers, FileReader& reader, FieldStore& store);

  [[nodiscard]] bool is_conservative() const {
    return map ? map->is_conservative() : rule.method() == RegridMethod::conservative;
  }
  /// Whether each result is one of the source's values.
  [[nodiscard]] bool copies_values() const { return !map && rule.method() == RegridMethod::nearest; }
  [[nodiscard]] Type result_type(Type source) const {
    return copies_values() || is_float(source) ? source : Type::f64;
  }

  const GridRule& rule;
  std::optional<MapFile> map;
  Grid cells;
  std::vector<Dimension> shape;
  Layout layout{nullptr, {}};
  std::map<std::string, const Field*> companions;
  std::string auxiliary;  ///< The names for the attribute `coordinates`.
};

}  // namespace sluice::internal::client

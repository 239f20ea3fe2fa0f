#pragma once

#include <optional>
#include <set>
#include <vector>

#include "client/streams/derive/field_coordinates.hpp"
#include "client/streams/derive/target_grid.hpp"

namespace sluice::internal::client {

/// How one field gets to a target grid.
struct Regridding {
  /// Throws, without a place, unless the field has what the method needs.
  Regridding(const TargetGrid& to, const Variable& field, const FieldLookup& lookup, std::string where);

  /// The result's shape, from the source's.
  [[nodiscard]] std::vector<Dimension> shape_of(std::vector<Dimension> source) const;
  /// The result's attributes, from the source's.
  [[nodiscard]] std::vector<Attribute> attributes_of(std::vector<Attribute> source, Type type) const;

  const TargetGrid& target;
  std::string place;
  std::optional<FieldCoordinates> coordinates;  ///< With a map file, a field need not have any.
  Range dimensions;                  ///< The horizontal ones, as positions in the field's record shape.
  std::set<std::string> lost_names;  ///< Of the fields on the old grid that the field refers to.
};

}  // namespace sluice::internal::client

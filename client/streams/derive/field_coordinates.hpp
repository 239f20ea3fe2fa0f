#pragma once

#include <optional>
#include <vector>

#include "client/streams/plan/field.hpp"
#include "client/streams/regrid/grid.hpp"

namespace sluice::internal::client {

/// The horizontal coordinates of a field, which are fields themselves.
struct FieldCoordinates {
  Coordinates names;
  std::vector<const Field*> fields;

  /// Nothing if the field lacks a latitude or a longitude. Throws if they do not describe a grid.
  static std::optional<FieldCoordinates> find(const Variable& field, const FieldLookup& lookup);

  /// Throws if they change with time, or if bounds are wanted and cannot be had.
  void require_usable(bool with_bounds) const;
  /// The first of those that are needed which this rank has not put yet, or null.
  [[nodiscard]] const Field* first_not_put(bool with_bounds) const;
  /// Collective.
  [[nodiscard]] Grid read(const Peers& peers, bool with_bounds) const;
};

/// Collective. Gives some rows of a fixed field whose values have been kept, unpacked and with NaN where
/// missing.
std::vector<double> kept_rows(const Peers& peers, const Field& field, Range rows);
/// Gives the model's field of that name, or null.
const Field* find_field(const Fields& all, const std::string& name);
/// Whether `read` may need the values of this field.
bool is_horizontal_coordinate(const Field& field, const Fields& all);

}  // namespace sluice::internal::client

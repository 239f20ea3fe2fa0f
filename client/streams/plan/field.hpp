#pragma once

#include <functional>

#include "client/context/collection.hpp"

namespace sluice::internal::client {

struct Derivation;
struct TargetGrid;

/// A field, and what has been put of it. It is the model's own, or derived, or a coordinate that Sluice has
/// made.
struct Field {
  Collection::Item* item = nullptr;
  std::int64_t put_in_step = -1;  ///< The number of the step that put it last, or -1.
  bool has_step_values = false;   ///< It has been put at some other time than the run's start.
  Bytes values{};  ///< Of a fixed field, as the model lays them out. Only coordinates keep them for long.
  std::optional<Failure> failure{};  ///< Of a put in this step that has not been made good.
  std::shared_ptr<const Derivation> derivation{};
  /// The coordinates that were made for it. In its files they take the place of the model's of the same
  /// names.
  std::map<std::string, const Field*> companions{};
  const TargetGrid* grid = nullptr;  ///< That it has been regridded to.
  bool is_companion = false;

  [[nodiscard]] const Variable& variable() const { return item->variable; }
  [[nodiscard]] std::vector<Dimension> shape() const {
    return {variable().record_shape().begin(), variable().record_shape().end()};
  }
  [[nodiscard]] bool is_fixed() const { return !variable().has_records(); }
  [[nodiscard]] bool has_been_put() const { return put_in_step >= 0; }
};
/// Gives the field that another one means by a name, or null.
using FieldLookup = std::function<const Field*(const std::string&)>;

using Fields = std::map<Id, Field>;

}  // namespace sluice::internal::client

#pragma once

#include <optional>
#include <set>
#include <variant>
#include <vector>

#include "client/streams/derive/regridding.hpp"
#include "client/streams/graph/node.hpp"
#include "client/streams/plan/variable_plan.hpp"

namespace sluice::internal::client {

/// How a derived field is made. The GraphBuilder turns this into nodes.
struct Derivation {
  struct ByExpression {
    Expression expression;
    std::vector<const Field*> operands;
  };
  struct OverTime {
    VariablePlan plan;
  };
  struct OverSpace {
    const Field* field = nullptr;
    const Field* weights = nullptr;
    Operation operation = Operation::instant;
  };
  struct ToLevels {
    const Field* field = nullptr;
    const Field* coordinate = nullptr;
    LevelsRule rule;
    Layout columns;  ///< One on which each rank has whole columns.
    std::size_t along = 0;
  };
  struct ToGrid {
    const Field* field = nullptr;
    Regridding regridding;
  };
  using Step = std::variant<ByExpression, OverTime, OverSpace, ToLevels, ToGrid>;

  std::string place;
  Step step;
  /// It changes whenever this step or an earlier one does. A checkpoint knows the field's state by it.
  std::string definition{};
  std::set<const Field*> model_fields{};  ///< All that it is made from.
  std::optional<Timing>
      timing{};  ///< The windows at whose ends it has values. Otherwise it has them in steps.
  bool stands_for_windows =
      false;  ///< It is made from a reduction over those windows, and not from instants.
};

/// The field itself, or the model's fields that it is derived from.
inline std::set<const Field*> model_fields_of(const Field& field) {
  return field.derivation ? field.derivation->model_fields : std::set{&field};
}

inline std::optional<Timing> timing_of(const Field& field) {
  return field.derivation ? field.derivation->timing : std::nullopt;
}

}  // namespace sluice::internal::client

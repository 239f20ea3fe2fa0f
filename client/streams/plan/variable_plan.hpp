#pragma once

#include "client/streams/plan/field.hpp"
#include "protocol/streams/stream_rule.hpp"

namespace sluice::internal::client {

struct Regridding;

/// What a stream makes of one field, for one variable of its files.
struct VariablePlan {
  const Field* field = nullptr;
  OutputRule rule;
  /// Nothing for what is never reduced: fixed fields, text and auxiliary coordinates.
  std::optional<Operation> operation{};
  std::vector<Cut> cuts{};     ///< What `select` leaves of each dimension of one record.
  bool is_per_member = false;  ///< Each member of an ensemble has its own.
  bool needs_fill = false;     ///< It may have cells without a value, and CF allows it a _FillValue.
  /// The field is derived in the stream's own windows, so its instants stand for those windows.
  bool follows_windows = false;
  std::shared_ptr<const VariablePlan> weights{};   ///< Only its field, its cuts and its new names count.
  std::shared_ptr<const Regridding> regridding{};  ///< It comes after the operation over time.
  /// If the variable has a selection of its own in a shared file: the new names of its dimensions, and of the
  /// variables that it refers to.
  std::map<std::string, std::string> new_names{};

  [[nodiscard]] const std::string& name() const { return rule.variable(); }
  [[nodiscard]] bool accumulates() const { return operation && operation != Operation::instant; }
  /// Whether its records stand for windows, and not for instants.
  [[nodiscard]] bool is_reduced() const { return accumulates() || follows_windows; }
  [[nodiscard]] bool is_instant() const { return operation && !is_reduced(); }
  /// Whether its values may be other than those that the model has put.
  [[nodiscard]] bool is_computed() const { return accumulates() || regridding || field->derivation; }
  /// Whether it is reduced, by an operation whose result is of that kind.
  [[nodiscard]] bool has_result(TimeOperation::Result result) const {
    return operation && accumulates() && definition_of(*operation).result == result;
  }
  /// The dimensions of one record before any regridding.
  [[nodiscard]] std::vector<Dimension> selected_shape() const;
  /// The dimensions of one record.
  [[nodiscard]] std::vector<Dimension> shape() const;
  /// The type in the file.
  [[nodiscard]] Type type() const;
  /// The YAML's attributes that also say which of the model's values are missing.
  [[nodiscard]] std::vector<Attribute> marking_attributes() const;
  /// Throws, with the place in the YAML, if the field's attributes would make the result wrong.
  void check() const;
};

/// The variable's scale_factor and add_offset, if it has either.
std::optional<Packing> packing_of(const Variable& variable);
/// Whether an attribute of this name decides which values are missing, or what the others stand for.
bool affects_values(std::string_view attribute);

}  // namespace sluice::internal::client

#pragma once

#include "client/streams/plan/field.hpp"
#include "protocol/streams/stream_rule.hpp"

namespace sluice::internal::client {

/// What a stream makes of one field, for one variable of its files.
struct VariablePlan {
  const Field* field = nullptr;
  OutputRule rule;
  /// Nothing for what is never reduced: fixed fields, text and auxiliary coordinates.
  std::optional<Operation> operation{};
  std::vector<Cut> cuts{};     ///< What `select` leaves of each dimension of one record.
  bool is_per_member = false;  ///< Each member of an ensemble has its own.
  bool needs_fill = false;     ///< It may have cells without a value, and CF allows it a _FillValue.

  [[nodiscard]] const std::string& name() const { return rule.variable(); }
  [[nodiscard]] bool is_reduced() const { return operation && operation != Operation::instant; }
  /// Whether it is reduced, by an operation whose result is of that kind.
  [[nodiscard]] bool has_result(TimeOperation::Result result) const {
    return is_reduced() && definition_of(*operation).result == result;
  }
  /// The dimensions of one record.
  [[nodiscard]] std::vector<Dimension> shape() const;
  /// The type in the file.
  [[nodiscard]] Type type() const;
  /// The YAML's attributes that also say which of the model's values are missing.
  [[nodiscard]] std::vector<Attribute> marking_attributes() const;
  /// Throws, with the place in the YAML, if the field's attributes would make the result wrong.
  void check() const;
};

/// Whether an attribute of this name decides which values are missing, or what the others stand for.
bool affects_values(std::string_view attribute);

}  // namespace sluice::internal::client

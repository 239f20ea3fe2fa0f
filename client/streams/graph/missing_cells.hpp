#pragma once

#include "protocol/model/missing_rule.hpp"
#include "protocol/reduction/accumulator.hpp"

namespace sluice::internal::client {
/// Applies a field's MissingRule to the model's arrays, which need not have the field's type. A double that
/// is put into a float field is missing if the nearest float is.
class MissingCells {
 public:
  MissingCells(Type type, const std::vector<Attribute>& attributes);
  /// For computed values, among which only NaN is missing.
  static const MissingCells& computed();

  [[nodiscard]] const MissingRule& rule() const { return rule_; }
  [[nodiscard]] bool has_valid_range() const;
  /// Most fields have one marker and no valid range. Then one interval says which values of that type are
  /// missing, and a loop can test it as it goes.
  [[nodiscard]] std::optional<MissingInterval> interval_for(Type type) const;
  /// Replaces the missing ones with NaN. The values were of type `original`.
  void replace_with_nan(std::span<double> values, Type original) const;

 private:
  Type type_;
  MissingRule rule_;
  std::vector<double> markers_;
};

}  // namespace sluice::internal::client

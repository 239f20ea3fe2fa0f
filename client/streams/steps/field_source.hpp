#pragma once

#include "client/streams/graph/node.hpp"

namespace sluice::internal::client {

/// Where a field enters the graph, from the model or from the node that derives it. It passes on the model's
/// array as it is, halos included.
class FieldSource final : public Node {
 public:
  /// `variable` outlives the source. `overrides` are the attributes from the YAML that mark missing cells.
  FieldSource(const Variable& variable, const Layout& layout, std::vector<Attribute> overrides);

  [[nodiscard]] const Variable& variable() const { return variable_; }
  [[nodiscard]] std::vector<Attribute> attributes() const override;
  /// Call this when the model has changed the attributes that mark missing cells.
  void update_missing_cells();
  /// Sends the sample on, with the field's rule for missing cells.
  void take(std::size_t input, const Sample& sample) override;

 private:
  [[nodiscard]] std::vector<Attribute> marking_attributes() const;

  const Variable& variable_;
  std::vector<Attribute> overrides_;
  MissingCells missing_;
  std::optional<Attribute> fill_;  ///< A file's _FillValue cannot change, so it is chosen once.
};

}  // namespace sluice::internal::client

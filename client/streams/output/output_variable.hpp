#pragma once

#include "client/context/context.hpp"
#include "client/streams/graph/node.hpp"
#include "client/streams/plan/variable_plan.hpp"

namespace sluice::internal::client {

/// One variable of a stream's files. It gives a node's arrays the file's type, packing and fill.
class OutputVariable {
 public:
  OutputVariable(VariablePlan plan, Node& node) : plan_(std::move(plan)), node_(&node) {}

  [[nodiscard]] const VariablePlan& plan() const { return plan_; }
  [[nodiscard]] Node& node() const { return *node_; }
  /// The attributes that it should have in the file now.
  [[nodiscard]] std::vector<Attribute> attributes() const;

  void define(Context& context, Id collection, const std::string& time, Id layout);
  void set_attributes(Context& context, std::vector<Attribute> attributes);
  /// Puts the sample into the open frame. If that fails, so does the frame, and its ticket tells every rank.
  void put(Context& context, const Sample& sample, std::vector<double>& scratch) const;

 private:
  void put_unchanged(Context& context, const Sample& sample) const;
  void put_converted(Context& context, const Sample& sample, std::vector<double>& values) const;
  void keep_clear_of_markers(std::span<double> values) const;

  VariablePlan plan_;
  Node* node_;
  Id id_ = 0;
  std::vector<Attribute> attributes_;
  Bytes fill_;
  std::optional<MissingRule> missing_;  ///< What readers of the file take as missing.
};

/// Sets `wanted` on a variable or a collection that has `current`.
void update_attributes(Context& context, Id target, std::vector<Attribute>& current,
                       std::vector<Attribute> wanted);

}  // namespace sluice::internal::client

#pragma once

#include "client/bindings/xios/files/field_variable.hpp"
#include "client/bindings/xios/files/read_field.hpp"
#include "client/bindings/xios/run/transformer.hpp"

namespace sluice::internal::xios {

/// A field that some file needs, or that the model may receive.
struct ActiveField {
  std::int64_t number = 0;  ///< It is the same on all ranks.
  FieldValues values{};     ///< In each step, before any operation over time.
  SentField* sent = nullptr;
  ReadField* read = nullptr;
  ReceivedField* received = nullptr;
};

/// Adds the nodes for the fields that are needed, and for those that they are made from. Its calls are
/// collective.
class FieldBuilder {
 public:
  FieldBuilder(Graph& graph, FileEnvironment& environment);

  /// Call this for every input before any field is built.
  void add_input(const InputFile& file, const Element& field) { inputs_[&field] = &file; }
  /// Likewise for every output. `every` is its file's `output_freq`.
  void plan_output(const Element& field, const TimeSpan& every) { output_frequencies_[&field] = every; }
  /// Adds the field's operation over its file's windows.
  FileField add_output(const Element& field);
  void add_receiver(const Element& field);
  [[nodiscard]] const std::map<const Element*, ActiveField>& fields() const { return fields_; }

 private:
  const ActiveField& build(const Element& field);
  /// The values of a field that another one, or a file, uses.
  FieldValues values_of(const Element& field);
  FieldValues values_named(const Element& user, const std::string& id);
  /// What the field has before its expression: the values of its field_ref, its file or the model.
  FieldValues source_of(const Element& field, ActiveField& active);
  FieldValues evaluate(const Element& field, const Expression& formula, ActiveField& active);
  FileField filtered(FieldValues values, const Element& field, const TimeSpan& every);

  Graph& graph_;
  FileEnvironment& environment_;
  Transformer transformer_;
  std::map<const Element*, const InputFile*> inputs_;
  std::map<const Element*, TimeSpan> output_frequencies_;
  std::map<const Element*, ActiveField> fields_;
  std::map<std::tuple<const Node*, const Element*, std::string>, FieldValues> over_time_;
  std::vector<const Element*> path_;  ///< The fields that are being built.
};

}  // namespace sluice::internal::xios

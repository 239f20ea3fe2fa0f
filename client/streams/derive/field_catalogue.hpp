#pragma once

#include <map>
#include <vector>

#include "client/streams/derive/derivation.hpp"

namespace sluice::internal::client {

/// All fields that one context's streams can name: the model's, and the derived ones. It works out a derived
/// field's type, shape and attributes when the field is first asked for.
class FieldCatalogue {
 public:
  /// All arguments but `time`, the name of the time dimension, outlive the catalogue.
  FieldCatalogue(const FieldRules& rules, const Fields& fields, std::string time, const Peers& peers,
                 FileReader& reader);

  [[nodiscard]] const Fields& model_fields() const { return fields_; }
  [[nodiscard]] const FieldStore& store() const { return store_; }

  /// The model's fields that these names need: those that it has defined, and those that it has not.
  struct Needs {
    std::vector<Located> defined;
    std::vector<Located> absent;
  };
  [[nodiscard]] Needs needs_of(std::vector<Located> names) const;

  /// The following calls throw, with a place in the YAML, if a rule does not fit the model's fields. They are
  /// collective if a map file is involved.
  ///
  /// Null if there is no such field, or if the model lacks what it is derived from.
  const Field* find(const std::string& name);
  /// Finds the names in the attributes and dimensions of this field.
  FieldLookup lookup_for(const Field& field);
  /// A field to compute with: it has numbers, and they are unpacked.
  const Field& operand(const Located& name, const std::string& place);
  /// Throws unless the weights broadcast to the field, and have values whenever it does.
  const Field& weights_for(const Field& field, const Located& name, const std::string& place);
  const Field& on_levels(const Located& field, const LevelsRule& levels, const std::string& place);
  const TargetGrid& grid(const std::string& name);

 private:
  /// A derived field that is not in the store yet.
  struct Draft {
    FieldStore::Definition definition;
    Derivation::Step step;
    std::vector<const Field*> operands;
    std::map<std::string, const Field*> companions{};  ///< Those that this step adds.
    const TargetGrid* grid = nullptr;
    std::string details{};  ///< What else decides its values, beside its rule and its operands.
  };

  /// Throws if the two have a dimension in common, but lie on different grids or levels along it.
  void require_same_coordinates(const Field& one, const Field& other, const std::string& place);
  const Field& derive(const DerivedRule& rule);
  const Field& add(const DerivedRule& rule, Draft draft);
  const Field& unpacked(const Field& field, const std::string& place);
  Draft by_expression(const DerivedRule& rule);
  Draft over_time(const DerivedRule& rule);
  Draft over_space(const DerivedRule& rule);
  Draft to_levels(const DerivedRule& rule);
  Draft to_grid(const DerivedRule& rule);
  const Field& level_coordinate(const LevelsRule& levels, const Field& coordinate);

  const FieldRules& rules_;
  const Fields& fields_;
  const Peers& peers_;
  FileReader& reader_;
  FieldStore store_;
  std::map<std::string, const Field*> by_name_;
  std::map<std::string, const Field*> unnamed_;  ///< Those that no rule names, by a description.
  std::map<std::string, TargetGrid> grids_;
};

}  // namespace sluice::internal::client

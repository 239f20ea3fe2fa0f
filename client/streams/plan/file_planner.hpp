#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "client/streams/derive/field_catalogue.hpp"

namespace sluice::internal::client {

/// Plans the variables of one file: those that the stream lists, and those that they refer to.
class FilePlanner {
 public:
  explicit FilePlanner(FieldCatalogue& fields);

  /// Throws, with the place in the YAML, if an entry does not fit its field.
  [[nodiscard]] std::vector<VariablePlan> variables_of(const StreamRule& rule,
                                                       std::span<const OutputRule> outputs,
                                                       bool is_in_ensemble) const;

 private:
  /// What a listed variable passes on to those that it refers to.
  struct View {
    std::vector<Slice> slices;
    std::map<std::string, std::string> new_dimensions{};  ///< For a selection of its own in a shared file.
    std::string suffix{};                                 ///< For the variables along those dimensions.
    const TargetGrid* grid = nullptr;
    std::map<std::string, const Field*> companions{};
  };

  [[nodiscard]] VariablePlan listed(const StreamRule& rule, const OutputRule& output, bool shares_selection,
                                    View& view) const;
  [[nodiscard]] VariablePlan variable(const StreamRule& rule, const OutputRule& output, const Field& field,
                                      const View& view) const;
  void add_regridding(VariablePlan& plan, const View& view, bool is_listed) const;
  void add_referred_fields(const StreamRule& rule, std::vector<VariablePlan>& variables,
                           std::vector<View> views) const;

  FieldCatalogue& fields_;
  std::set<std::string> axes_;       ///< The coordinate variables, which are named like their dimensions.
  std::set<std::string> auxiliary_;  ///< The auxiliary coordinates, and their bounds.
  std::set<std::string> bounds_;
};

}  // namespace sluice::internal::client

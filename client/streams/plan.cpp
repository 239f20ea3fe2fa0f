#include "client/streams/plan.hpp"

#include <algorithm>

#include "client/streams/conventions.hpp"
#include "protocol/time/path_template.hpp"

namespace sluice::client {
namespace {

using FieldsByName = std::map<std::string, Field*>;

std::vector<OutputRule> listed_outputs(const StreamRule& rule, const Fields& fields) {
  if (rule.content.outputs) return *rule.content.outputs;
  std::vector<OutputRule> outputs;
  for (const auto& [id, field] : fields) {
    if (!field.is_fixed()) outputs.push_back({rule.place, field.variable().name});
  }
  return outputs;
}

/// A stream that names no context is for those that have its fields. One that names only some of this
/// context's, or nearly does, is taken to be misspelt.
bool is_meant(const StreamRule& rule, const std::vector<OutputRule>& outputs, const FieldsByName& fields) {
  const auto is_ours = [&](const OutputRule& output) {
    return std::ranges::any_of(fields,
                               [&](const auto& entry) { return is_near_miss(output.field, entry.first); });
  };
  const auto is_field = [&](const OutputRule& output) { return fields.contains(output.field); };
  return !outputs.empty() && (!rule.contexts.empty() || std::ranges::any_of(outputs, is_field) ||
                              std::ranges::any_of(outputs, is_ours));
}

class Planner {
 public:
  Planner(const StreamRule& rule, const FieldsByName& fields) : rule_(rule), fields_(fields) {
    for (const auto& [name, field] : fields) {
      for (std::string& coordinate : named_in(field->variable().attributes, {"coordinates"})) {
        if (const auto found = fields.find(coordinate); found != fields.end()) {
          for (std::string& bounds : named_in(found->second->variable().attributes, {"bounds"}))
            coordinates_.insert(std::move(bounds));
        }
        coordinates_.insert(std::move(coordinate));
      }
    }
  }

  [[nodiscard]] VariablePlan variable(const OutputRule& output) const {
    const auto found = fields_.find(output.field);
    if (found == fields_.end()) {
      std::vector<std::string> names;
      for (const auto& entry : fields_) names.push_back(entry.first);
      throw Error(Code::invalid, output.place, ": unknown field ", quote(output.field),
                  names.empty() ? "; the context has defined none" : suggest(output.field, names));
    }
    VariablePlan plan{found->second, output};
    const Variable& field = plan.field->variable();
    if (field.has_records() && field.type != Type::text && !coordinates_.contains(field.name))
      plan.operation = output.operation.value_or(rule_.content.operation);
    if ((field.type == Type::text) != (plan.type() == Type::text))
      throw Error(Code::invalid, output.place, ": field ", quote(field.name), " has type ",
                  name_of(field.type), ", and text and numbers do not mix");
    plan.is_cut = std::ranges::any_of(rule_.content.slices, [&](const Slice& slice) {
      return std::ranges::count(field.dimensions, slice.dimension, &Dimension::name) > 0;
    });
    plan.marker = marker_of(field);
    if (const std::string obstacle = obstacle_to(plan); !obstacle.empty())
      throw Error(Code::invalid, output.place, ": field ", quote(field.name), ' ', obstacle);
    return plan;
  }

  /// Adds whatever its variables refer to, and whatever that refers to.
  void complete(FilePlan& file) const {
    std::map<std::string, const Field*> present;
    for (const VariablePlan& plan : file.variables) present[plan.rule.variable()] = plan.field;
    for (std::size_t i = 0; i < file.variables.size(); ++i) {
      const VariablePlan plan = file.variables[i];
      std::vector<Attribute> attributes = plan.field->variable().attributes;
      for (const Attribute& extra : plan.rule.attributes) set_attribute(attributes, extra);
      auto names = named_in(attributes, {"coordinates", "bounds", "grid_mapping", "cell_measures",
                                         "formula_terms", "ancillary_variables"});
      for (const Dimension& dimension : plan.field->variable().record_shape())
        names.push_back(dimension.name);
      for (const std::string& name : names) {
        const auto found = fields_.find(name);
        // The stream has a time coordinate of its own.
        if (found == fields_.end() || is_time(found->second->variable())) continue;
        const auto [entry, is_new] = present.emplace(name, found->second);
        if (is_new) file.variables.push_back(variable({rule_.place, name}));
        if (entry->second != found->second) {
          throw Error(Code::invalid, plan.rule.place, ": variable ", quote(plan.rule.variable()),
                      " refers to the field ", quote(name),
                      ", which would collide with the variable of that name");
        }
      }
    }
  }

  [[nodiscard]] bool is_coordinate(const Field& field) const {
    const Variable& own = field.variable();
    return coordinates_.contains(own.name) ||
           std::ranges::count(own.dimensions, own.name, &Dimension::name) > 0;
  }

  static bool is_time(const Variable& field) {
    return field.has_records() && field.name == field.dimensions[0].name;
  }

 private:
  const StreamRule& rule_;
  const FieldsByName& fields_;
  std::set<std::string> coordinates_;
};

void check_slices(const StreamRule& rule, const std::vector<FilePlan>& files, Part part) {
  std::map<std::string, std::int64_t> lengths;
  for (const FilePlan& file : files) {
    for (const VariablePlan& plan : file.variables) {
      for (const auto& [name, length] : plan.field->variable().record_shape()) lengths[name] = length;
    }
  }
  std::vector<std::string> names;
  for (const auto& entry : lengths) names.push_back(entry.first);
  for (const Slice& slice : rule.content.slices) {
    if (part == Part::in_coupling && !lengths.contains(slice.dimension)) continue;
    const auto failure = attempt([&] {
      if (!lengths.contains(slice.dimension)) {
        throw Error(Code::invalid, "none of the stream's fields has a fixed dimension ",
                    quote(slice.dimension), suggest(slice.dimension, names));
      }
      static_cast<void>(slice.of(lengths.at(slice.dimension)));
    });
    if (failure) throw Error(Code::invalid, rule.place, ".select: ", failure->message);
  }
}

}  // namespace

Type VariablePlan::type() const {
  if (rule.type || rule.packing) return rule.type.value_or(Type::i16);
  const Type own = field->variable().type;
  return !is_float(own) && (operation == Operation::mean || operation == Operation::sum) ? Type::f64 : own;
}

std::vector<FilePlan> plan_files(const StreamRule& rule, const std::string& context, Part part,
                                 Fields& fields) {
  FieldsByName by_name;
  for (auto& [id, field] : fields) by_name[field.variable().name] = &field;
  std::vector<OutputRule> outputs = listed_outputs(rule, fields);
  if (!rule.content.outputs)
    std::erase_if(outputs, [&](const OutputRule& output) {
      return Planner::is_time(by_name.at(output.field)->variable());
    });
  // What one part of a coupled model lacks, another may bring.
  if (part == Part::in_coupling)
    std::erase_if(outputs, [&](const OutputRule& output) { return !by_name.contains(output.field); });
  if (!rule.may_apply_to(context) || !is_meant(rule, outputs, by_name)) return {};

  const Planner planner(rule, by_name);
  const bool is_apart = PathTemplate(rule.path_template()).has("field");
  std::vector<FilePlan> files;
  for (const OutputRule& output : outputs) {
    if (files.empty() || is_apart) files.push_back({is_apart ? output.variable() : "", {}});
    files.back().variables.push_back(planner.variable(output));
  }
  for (FilePlan& file : files) {
    const std::size_t listed = file.variables.size();
    planner.complete(file);
    for (std::size_t i = 0; i < file.variables.size() && part == Part::in_ensemble; ++i) {
      VariablePlan& plan = file.variables[i];
      plan.is_per_member = !plan.field->is_fixed() || (i < listed && !planner.is_coordinate(*plan.field));
    }
  }
  check_slices(rule, files, part);
  return files;
}

}  // namespace sluice::client

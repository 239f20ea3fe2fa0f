#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "config/parser/keys.hpp"

namespace sluice::internal::config {

/// The keys and values that streams, derived fields and inputs have in common.

/// Gives a parser for the name of a `kind` of thing, such as "field".
std::function<std::string(std::string_view)> name_parser(std::string_view kind);
Period parse_every(std::string_view text);
Period parse_offset(std::string_view text);
/// Throws if the period is a number of steps.
Period in_time(Period period);
/// Parses a template of paths.
std::string parse_path(std::string_view text);

Key attributes_section(std::vector<Attribute>& attributes);
Key select_section(std::vector<Slice>& slices);
Key levels_section(std::optional<LevelsRule>& levels);
Key weights_key(Located& weights);
Key grid_key(Located& grid);

template <class Target>
Key operation_key(Target& target) {
  Key key = value("operation", target, parse_operation, {"What is computed from each window.", "max"});
  for (const TimeOperation& operation : time_operations()) {
    key.help.choices.emplace_back(operation.name);
    key.help.choices.emplace_back(operation.alias);
  }
  return key;
}

}  // namespace sluice::internal::config

#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "protocol/expression/expression.hpp"
#include "protocol/streams/stream_rule.hpp"

namespace sluice::internal {

/// The YAML's `derived`, `grids` and `inputs`. The daemon sends them to each context, with the streams.

/// Makes one field from others. It has exactly one of `expression`, `every`, `over`, `levels` and `grid`.
struct DerivedRule {
  std::string place;
  std::string name;
  Located expression{};
  Located field{};
  std::optional<Period> every{};
  std::optional<Period> offset{};
  std::vector<std::string> over{};
  std::optional<Operation> operation{};
  Located weights{};
  std::optional<LevelsRule> levels{};
  Located grid{};
  std::vector<Attribute> attributes{};

  /// Throws, with the line and the column, if the expression is malformed.
  [[nodiscard]] Expression parsed_expression() const;
  /// The fields that it is made from.
  [[nodiscard]] std::vector<Located> operands() const;
  /// The windows of a rule that has `every`.
  [[nodiscard]] Timing timing() const;
  /// Describes the step, as in "max of 'T' every 1 day".
  [[nodiscard]] std::string text() const;
};

enum class RegridMethod : std::uint8_t { conservative, bilinear, nearest };
constexpr bool is_valid(RegridMethod method) { return method <= RegridMethod::nearest; }
std::vector<std::string> regrid_method_names();
std::string name_of(RegridMethod method);

struct Station {
  std::string name;
  double latitude = 0;
  double longitude = 0;
};

/// A grid that fields are regridded to: a regular one, a list of stations, or the target of a map file.
struct GridRule {
  std::string place;
  std::string name;
  std::int64_t latitudes = 0;
  std::int64_t longitudes = 0;
  std::vector<double> region{};  ///< South, north, west and east, or nothing for the globe.
  std::vector<Station> stations{};
  std::string map_file{};
  std::optional<RegridMethod> given_method{};

  [[nodiscard]] RegridMethod method() const {
    return given_method.value_or(stations.empty() ? RegridMethod::conservative : RegridMethod::nearest);
  }
  [[nodiscard]] std::string text() const;
};

/// A series of files from which a field is read at the model's time.
struct InputRule {
  enum class Interpolation : std::uint8_t { linear, previous, nearest };
  enum class Outside : std::uint8_t { error, hold, cycle };

  std::string place;
  std::string name;
  std::string path{};
  std::string variable{};
  std::string units{};  ///< If given, they replace the files' own attribute.
  Interpolation interpolation = Interpolation::linear;
  Outside outside = Outside::error;
  std::optional<RegridMethod> method{};
  std::string map_file{};
};
constexpr bool is_valid(InputRule::Interpolation value) { return value <= InputRule::Interpolation::nearest; }
constexpr bool is_valid(InputRule::Outside value) { return value <= InputRule::Outside::cycle; }
std::vector<std::string> interpolation_names();
std::vector<std::string> outside_names();

/// Each list is sorted by name.
struct FieldRules {
  std::vector<DerivedRule> derived{};
  std::vector<GridRule> grids{};
  std::vector<InputRule> inputs{};
  /// They write nothing, but they show that a model is meant to run without output.
  std::vector<StreamRule> disabled_streams{};

  [[nodiscard]] bool empty() const {
    return derived.empty() && grids.empty() && inputs.empty() && disabled_streams.empty();
  }
  /// The model's own fields that the named fields are made from, each with a place that names it. There must
  /// be no cycle.
  [[nodiscard]] std::vector<Located> model_fields_of(std::vector<Located> names) const;
};

/// Looks in one of those lists. It gives null if there is no such rule.
template <class Rule>
const Rule* find_rule(const std::vector<Rule>& rules, std::string_view name) {
  const auto found = std::ranges::lower_bound(rules, name, {}, &Rule::name);
  return found != rules.end() && found->name == name ? &*found : nullptr;
}

/// The fields that a stream's entry names: its own, its weights and its vertical coordinate.
std::vector<Located> operands_of(const OutputRule& output);

/// In an expression this is the number, unless there is a field of that name.
inline constexpr std::string_view pi_name = "pi";

}  // namespace sluice::internal

#pragma once

#include <variant>

#include "protocol/model/schema.hpp"
#include "protocol/reduction/time_operations.hpp"
#include "protocol/streams/located.hpp"
#include "protocol/time/period.hpp"

/// A stream as the YAML has it. The daemon sends these to each context, which runs them.
namespace sluice::internal {

/// Where in its window a record's time lies.
enum class Stamping : std::uint8_t { start, middle, end };
constexpr bool is_valid(Stamping stamping) { return stamping <= Stamping::end; }
std::vector<std::string> stamping_names();
std::string name_of(Stamping stamping);

/// "seconds", "minutes", "hours" or "days".
std::string time_unit_name(Period::Unit unit);

/// A date, or a time after the run's start.
using Moment = std::variant<Date, Period>;
Moment parse_moment(std::string_view text);
std::string format_moment(const Moment& moment);

/// Evenly spaced indices along a dimension.
struct Cut {
  std::int64_t start = 0;
  std::int64_t count = 0;
  std::int64_t stride = 1;
};

/// The same before the dimension's length is known, as in Python: "5", "0:10:2" or "-3:".
struct Slice {
  std::string dimension;
  std::optional<std::int64_t> first{};
  std::optional<std::int64_t> end{};
  std::int64_t stride = 1;

  static Slice parse(std::string dimension, std::string_view text);
  [[nodiscard]] std::string text() const;
  /// Throws if nothing is left.
  [[nodiscard]] Cut of(std::int64_t length) const;
};

struct Packing {
  double scale = 1;
  double offset = 0;
};

/// Interpolation to levels of a vertical coordinate.
struct LevelsRule {
  std::string along{};  ///< The dimension of the model's levels.
  Located coordinate{};
  std::vector<double> values{};
  std::string name = "level";  ///< Of the new dimension.
  bool is_logarithmic = false;
  bool takes_nearest = false;  ///< For a level outside the column.

  [[nodiscard]] std::string text() const;
};

/// One variable of a stream's files.
struct OutputRule {
  std::string place;  ///< "io.yaml:12: streams.daily.fields", to start a message.
  std::string field{};
  std::optional<std::string> name{};
  std::optional<Operation> operation{};
  std::optional<Type> type{};
  std::optional<Packing> packing{};
  std::vector<Attribute> attributes{};
  Encoding encoding{};
  bool is_optional = false;  ///< It is no error if the model lacks the field.
  bool is_enabled = true;
  Located weights{};
  Located grid{};
  std::vector<Slice> slices{};
  std::optional<LevelsRule> levels{};
  std::optional<Period> offset{};

  [[nodiscard]] const std::string& variable() const { return name ? *name : field; }
};

struct Timing {
  Period every{};
  std::optional<Period> split{};
  Period offset{Period::Unit::second, 0};
  std::optional<Moment> start{};
  std::optional<Moment> end{};
  std::optional<Date> epoch{};
  Stamping stamping = Stamping::middle;
  Period::Unit time_unit = Period::Unit::second;  ///< In which the files count time.
  std::optional<Period> cycle{};                  ///< The length of each part of the day.

  /// Describes the windows, as in "every 1 day, offset by 6 hours".
  [[nodiscard]] std::string windows_text() const;
};

struct Content {
  Operation operation = Operation::instant;
  std::vector<Slice> slices{};
  std::optional<std::vector<OutputRule>> outputs{};  ///< Without them, every field.
  std::vector<Attribute> attributes{};
  Located grid{};
};

struct StreamRule {
  std::string place;
  std::string name;
  std::vector<std::string> contexts{};  ///< Without any, every context that has the fields.
  std::optional<std::string> path{};
  FileOverrides file{};
  Timing timing{};
  Content content{};
  bool is_enabled = true;
  /// An entry with an offset of its own becomes a stream of its own. This is the stream that listed it.
  std::optional<std::string> parent{};

  /// Its name in the YAML, which is also its name in paths.
  [[nodiscard]] const std::string& given_name() const { return parent ? *parent : name; }

  [[nodiscard]] std::string path_template() const;
  [[nodiscard]] bool may_apply_to(std::string_view context) const;
  /// Whether each of its contexts writes those of the fields that it has, so that one may lack what another
  /// brings. `is_coupled` says that of its group.
  [[nodiscard]] bool pools_fields(bool is_coupled) const {
    return is_coupled || (contexts.size() > 1 && !file.group);
  }
};

}  // namespace sluice::internal

#pragma once

#include <array>

#include "protocol/streams/description.hpp"
#include "tests/simulation/naive_calendar.hpp"
#include "tests/simulation/random.hpp"

namespace sluice::internal::simulation {

/// A random model that writes through streams: its clock, its steps, its fields and its YAML.
struct StreamScenario {
  /// The model's own fields come first in `fields`. `ice` is put only in some steps, and `area` is fixed.
  enum ModelField : std::uint8_t { temperature, pressure, ice, area, model_fields };
  struct Field {
    enum class Kind : std::uint8_t {
      put,
      doubled_plus_pressure,
      excess_over_pressure,
      over_time,
      over_space
    };
    std::string name;
    Type type = Type::f64;
    std::vector<Dimension> shape{};
    Kind kind = Kind::put;
    std::size_t operand = 0;
    std::string operation{};
    bool is_weighted = false;            ///< By `area`.
    std::optional<std::size_t> every{};  ///< Its windows, as an index in `periods`, if it has any.
    bool has_gaps = false;               ///< Some steps have no value of it.
    bool is_whole = true;                ///< Its values are whole numbers, whose sum is exact in any order.
  };
  struct Output {
    std::string name;
    std::size_t field = 0;
    std::string operation;
  };
  struct Stream {
    std::string name;
    Period every{};
    std::optional<Period> split{};
    Seconds offset = 0;
    Stamping stamping = Stamping::middle;
    bool has_reductions = false;
    bool has_file_per_variable = false;
    Format format = Format::cdf5;
    std::vector<Output> outputs{};
  };

  static constexpr const char* folder = "/no such folder/streams/";
  /// The _FillValue of the model's fields.
  static constexpr double fill = -1;
  /// The lengths of windows and files, from the shortest to the longest.
  static constexpr std::array<Period, 9> periods{{{Period::Unit::hour, 1},
                                                  {Period::Unit::hour, 3},
                                                  {Period::Unit::hour, 7},
                                                  {Period::Unit::day, 1},
                                                  {Period::Unit::day, 2},
                                                  {Period::Unit::day, 7},
                                                  {Period::Unit::month, 1},
                                                  {Period::Unit::month, 3},
                                                  {Period::Unit::year, 1}}};

  explicit StreamScenario(Random& random);

  /// Returns the scenario as the daemon would send it to a context.
  [[nodiscard]] StreamDescription description() const;
  [[nodiscard]] std::int64_t last_step() const { return std::ssize(times) - 1; }
  /// Whether the model puts one of its fields in a step. Step 0 is the initial state.
  [[nodiscard]] bool puts(std::size_t field, std::int64_t step) const;
  /// Returns what the model puts, which is a whole number or `fill`.
  [[nodiscard]] static double value(std::size_t field, std::int64_t step, std::int64_t position);
  /// Returns the type that an operation makes of values of `type`.
  [[nodiscard]] static Type type_after(const std::string& operation, Type type);

  NaiveCalendar calendar;
  std::vector<Seconds> times{0};  ///< When each step ends.
  bool has_initial_state = false;
  Existing existing = Existing::refuse;
  std::vector<Dimension> grid;  ///< The dimensions that the ranks divide.
  std::vector<Field> fields;
  std::vector<Stream> streams;

 private:
  void draw_times(Random& random);
  void draw_stream(Random& random);
  std::size_t draw_field(Random& random, bool is_reduced, std::optional<std::size_t> every);
  std::size_t derive(Random& random, std::size_t operand, Field::Kind kind, std::size_t longest = 0);
  [[nodiscard]] DerivedRule rule_of(const Field& field) const;

  std::size_t scale_ = 0;  ///< The index of the period that is about as long as a step.
};

}  // namespace sluice::internal::simulation

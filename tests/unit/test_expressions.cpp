// Expressions, sums that do not depend on their order, and the checks of `derived` that need no model.
#include <random>
#include <set>

#include "client/streams/input/unit_spelling.hpp"
#include "config/parser/field_checks.hpp"
#include "config/parser/load.hpp"
#include "protocol/expression/evaluator.hpp"
#include "protocol/reduction/reproducible_sum.hpp"
#include "tests/unit/checks.hpp"

namespace sluice::internal {
namespace {

/// The operand `gap` is missing, and any other is 2.
double value_of(const std::string& text) {
  const Expression expression = parse_expression(text);
  Evaluator evaluator(expression);
  for (std::size_t i = 0; i < expression.operands.size(); ++i)
    std::ranges::fill(evaluator.operand(i), expression.operands[i].name == "gap" ? std::nan("") : 2);
  return evaluator.evaluate()[Evaluator::batch - 1];
}

config::Settings settings_of(const std::string& yaml, std::vector<config::Sources::Included> included = {}) {
  return config::load({"io.yaml", yaml, {}, std::move(included)});
}

std::string refusal_of(const std::string& yaml, const std::vector<config::Sources::Included>& included = {}) {
  return attempt([&] { settings_of(yaml, included); }).value_or(Failure{}).message;
}

}  // namespace

TEST_CASE("operators bind as in mathematics") {
  const std::vector<std::pair<std::string, double>> cases{{"1 + x * 3", 7},
                                                          {"-x^2", -4},
                                                          {"x^3^x", 512},
                                                          {"x ** -1", 0.5},
                                                          {"8 / x / x", 2},
                                                          {"8 - x - 1", 5},
                                                          {"(1 + x) * 3", 9},
                                                          {"1.5d1 + .5e+1", 20},
                                                          {"1 < x && x < 1 || x /= 3", 1},
                                                          {"!x + 1", 1},
                                                          {"x < 1 ? 5 : x < 3 ? 6 : 7", 6},
                                                          {"MAX(1, x, 0)", 2},
                                                          {"min(x, 3) + abs(-1) + mod(7, x)", 4},
                                                          {"`sea-ice` * sign(-3)", -2},
                                                          {"x^(1 + 1) + x^(x ? 3 : 2)", 12}};
  for (const auto& [text, expected] : cases) {
    INFO(text);
    CHECK(value_of(text) == expected);
  }
}

TEST_CASE("a result is missing only if it needs a missing operand") {
  for (const char* text : {"gap * 0", "gap^0", "1^gap", "max(gap, 1)", "min(1, gap)", "gap > 0", "gap != 0",
                           "!gap", "gap ? 1 : 1", "1 && gap", "gap || 0", "x ? missing : 1"}) {
    INFO(text);
    CHECK(std::isnan(value_of(text)));
  }
  for (const char* text : {"x ? 1 : gap", "gap || x", "!(gap && 0)", "is_missing(gap + 1)",
                           "is_missing(1 / 0)", "!is_missing(x)"}) {
    INFO(text);
    CHECK(value_of(text) == 1);
  }
}

TEST_CASE("a sum is the same in any order and grouping") {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const int spread : {1, 30, 900}) {
    std::vector<double> values(500);
    long double exact = 0;
    for (double& value : values)
      exact += value = std::ldexp(std::normal_distribution()(random),
                                  std::uniform_int_distribution(-spread, spread)(random));
    std::set<double> results;
    for (std::size_t groups = 1; groups < 9; ++groups) {
      std::ranges::shuffle(values, random);
      std::vector<ReproducibleSum> sums(groups);
      for (std::size_t i = 0; i < values.size(); ++i) sums[i % groups].add(values[i]);
      for (std::size_t i = 1; i < groups; ++i) sums[0].add(sums[i]);
      results.insert(sums[0].value());
    }
    REQUIRE(results.size() == 1);
    CHECK(std::abs(*results.begin() / exact - 1) < 1e-15);
  }
  ReproducibleSum cancelling;
  for (const double value : {1e20, 3.0, -1e20}) cancelling.add(value);
  CHECK(cancelling.value() == 3);
}

TEST_CASE("a bad derived field is refused with its line and column") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a: {expr: 'sqrt(U'}", "io.yaml:2:20: derived.a.expr: expected ')'"},
      {"a: {expr: U + sqr(V)}", "io.yaml:2:17: derived.a.expr: unknown function 'sqr'; did you mean 'sqrt'"},
      {"a: {expr: 2 U}", "io.yaml:2:15: derived.a.expr: expected an operator"},
      {"a: {expr: 0 < U < 1}", "do not chain"},
      {"a: {expr: 'atan2(U)'}", "atan2 takes 2 arguments"},
      {"a: {expr: '1'}", "names no field"},
      {"a: {expr: max(U, V)}", "put the expression in quotes"},
      {"a:\n    expr: U > 0 ? U : 0", "put the expression in quotes"},
      {"a: {expr: 1 + b}\n  b: {field: a, over: x, operation: sum}",
       "io.yaml:3:14: derived.b.field: the derived fields form a cycle: a -> b -> a"},
      {"a: {field: U, grid: g}", "io.yaml:2:23: derived.a.grid: unknown grid 'g'"},
      {"a: {field: U, over: x, every: 1 day, operation: sum}", "exactly one of"},
      {"a: {field: U, over: x, operation: std}", "mean, sum, min or max"},
      {"a: {field: U, every: 1 day, operation: max, weights: w}", "only a mean takes weights"},
      {"a: {field: U, levels: {along: z, values: [1, 3, 2]}}", "must rise or fall"},
      {"a: {field: U, every: 1 day, operation: max}\nstreams: {s: {every: 6 h, fields: a}}",
       "'a' has a value only every 1 day"},
      {"a: {expr: '" + std::string(100, '(') + "U'}", "nested deeper than the limit of 64"},
      {"a: {expr: " + std::string(5000, 'U') + '}', "over 4000 bytes"}};
  for (const auto& [rules, message] : cases)
    CHECK_THAT(refusal_of("derived:\n  " + rules), ContainsSubstring(message));

  std::string chain = "derived:\n";
  for (int link = 1; link <= 32; ++link) chain += cat("  f", link, ": {expr: f", link - 1, "}\n");
  CHECK(refusal_of(chain).empty());
  CHECK_THAT(refusal_of(chain + "  g: {expr: f32}"), ContainsSubstring("longer than the limit of 32"));
  CHECK_THROWS_WITH(config::check_field_names(settings_of("derived: {a: {expr: U + Vv}}"), {"U", "V"}),
                    ContainsSubstring("io.yaml:1:25: derived.a.expr: unknown field 'Vv'; did you mean 'V'"));
}

TEST_CASE("units match whatever their spelling") {
  using Pairs = std::vector<std::pair<std::string, std::string>>;
  for (const auto& [one, other] : Pairs{{"m/s", "m s-1"},
                                        {"m s**-1", "meters/second"},
                                        {"W/m^2", "W.m-2"},
                                        {"kg/m2/s", "kg s-1 m-2"},
                                        {"kg/(m2 s)", "kg m-2 s-1"},
                                        {"kg/kg", "1"},
                                        {"1/s", "s-1"},
                                        {"degrees Celsius", "°C"},
                                        {"degK", "Kelvin"},
                                        {"PSU", "psu"}}) {
    CAPTURE(one, other);
    CHECK(client::are_same_units(one, other));
  }
  for (const auto& [one, other] : Pairs{{"K", "degC"},
                                        {"Pa", "hPa"},
                                        {"%", "1"},
                                        {"m/s", "m s"},
                                        {"m/s", "ms"},
                                        {"mm/day", "mm/s"},
                                        {"g/kg", "kg/kg"},
                                        {"1e-3", "1"},
                                        {"0.001 m", "0.01 m"},
                                        {"m2", "m"},
                                        {"degrees", "radians"}}) {
    CAPTURE(one, other);
    CHECK_FALSE(client::are_same_units(one, other));
  }
}

TEST_CASE("lengths and pressures convert among their own units") {
  CHECK(client::unit_factor("km", "cm") == 1e5);
  CHECK(client::unit_factor("Pa", "mbar") == 0.01);
  CHECK_FALSE(client::unit_factor("m", "Pa").has_value());
}

TEST_CASE("lines may end in carriage returns alone") {
  CHECK(settings_of("# One\rstreams:\r  s:\r    fields:\r      - T  # Two\r    every: 2 h\r")
            .streams.at(0)
            .timing.every.count == 2);
}

TEST_CASE("includes are merged before the file that names them") {
  const auto settings = settings_of("streams: {s: {every: 2 h}}\ninclude: [a/b.yaml]",
                                    {{"a/b.yaml", "include: ../c.yaml\nstreams: {s: {every: 1 h}}"},
                                     {"c.yaml", "streams: {s: {split: 1 day}}"}});
  CHECK(format_period(settings.streams.at(0).timing.every) == "2 hours");
  CHECK(settings.streams.at(0).timing.split.has_value());
  CHECK_THAT(refusal_of("include: b.yaml", {{"b.yaml", "\ninclude: ./io.yaml"}}),
             ContainsSubstring("b.yaml:2: include: the includes form a cycle: io.yaml -> b.yaml -> io.yaml"));
  std::vector<config::Sources::Included> nested;
  nested.reserve(20);
  for (int depth = 0; depth < 20; ++depth) nested.push_back({cat(depth), cat("include: ", depth + 1)});
  CHECK_THAT(refusal_of("include: 0", nested), ContainsSubstring("deeper than the limit of 16"));
}

TEST_CASE("sluice check lists the files of a period") {
  const auto settings = settings_of(
      "streams: {s: {path: '{field}_{start:%Y%m}-{last:%Y%m}.nc', every: 1 month, split: 1 year, operation: "
      "mean, fields: [a, b]}}");
  CHECK_THAT(config::explain(settings, {.start = {1850}, .end = parse_moment("2 years")}),
             Catch::Matchers::EndsWith(":\n    a_185001-185012.nc\n    a_185101-185112.nc\n    "
                                       "b_185001-185012.nc\n    b_185101-185112.nc\n"));
}

}  // namespace sluice::internal

// Which stored values count as missing.
#include <cmath>

#include "protocol/model/conversion.hpp"
#include "protocol/model/missing_rule.hpp"
#include "tests/unit/checks.hpp"

using namespace sluice::internal;

namespace {

constexpr double no_limit = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Attribute held_cells(const std::string& name, Type type, const std::vector<double>& numbers) {
  Attribute attribute{name, type, Bytes(numbers.size() * size_of(type))};
  Conversion(Type::f64, type, default_fill(type).data())(reinterpret_cast<const std::byte*>(numbers.data()),
                                                         1, std::ssize(numbers), attribute.values.data());
  return attribute;
}

std::vector<double> markers_of(Type type, const std::vector<Attribute>& attributes) {
  const MissingRule rule(type, attributes);
  std::vector<double> numbers;
  for (const Bytes& marker : rule.markers()) numbers.push_back(as_double(type, marker.data()));
  return numbers;
}

std::pair<double, double> range_of(Type type, const std::vector<Attribute>& attributes) {
  const MissingRule rule(type, attributes);
  return {rule.lowest(), rule.highest()};
}

/// An 'x' for each missing value and a '.' for each other. All ways to ask must agree.
std::string pattern_of(Type type, const std::vector<Attribute>& attributes,
                       const std::vector<double>& numbers) {
  const MissingRule rule(type, attributes);
  const Bytes values = held_cells("", type, numbers).values;
  std::vector<std::uint8_t> marks(numbers.size(), 7);
  const bool has_missing = rule.has_missing(values.data(), std::ssize(numbers));
  rule.mark(values.data(), std::ssize(numbers), marks.data());
  std::string pattern;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    CHECK(marks[i] == (rule.is_missing(&values[i * size_of(type)]) ? 1 : 0));
    pattern += marks[i] == 1 ? 'x' : '.';
  }
  CHECK(has_missing == (pattern.find('x') != std::string::npos));
  return pattern;
}

}  // namespace

TEST_CASE("one missing value is found wherever it lies in a long array") {
  for (const std::size_t at : {0, 4095, 4096, 8191, 8192, 8999}) {
    std::vector<double> numbers(9000, 1);
    numbers[at] = -9;
    CHECK(pattern_of(Type::f32, {held_cells("_FillValue", Type::f32, {-9})}, numbers).find('x') == at);
  }
}

TEST_CASE("markers come in order, once each, from any type or from text") {
  using Numbers = std::vector<double>;
  CHECK(markers_of(Type::f32, {held_cells("missing_value", Type::f64, {-9, 1e20, not_a_number, -1, 1e300}),
                               held_cells("_FillValue", Type::f32, {-1})}) == Numbers{-1, -9, 1e20F});
  CHECK(markers_of(Type::i16, {Attribute::of_text("missing_value", "-999.f, 1.5, +7 1e9")}) ==
        Numbers{-999, 7, -32767});
  CHECK(markers_of(Type::i16, {Attribute::of_text("missing_value", "see table 4")}) == Numbers{-32767});
  CHECK(markers_of(Type::i16, {held_cells("_FillValue", Type::f32, {not_a_number})}).empty());
  CHECK(markers_of(Type::text, {Attribute::of_text("_FillValue", "*")}) == Numbers{'*'});
  for (const Type type : {Type::i8, Type::u8, Type::text}) CHECK(markers_of(type, {}).empty());
}

TEST_CASE("NaN, markers and values outside the range are missing") {
  CHECK(pattern_of(Type::f32, {}, {not_a_number, 9.969209968386869e36, no_limit, 0}) == "xx..");
  CHECK(pattern_of(Type::f64, {held_cells("_FillValue", Type::f64, {0})}, {-0.0, 9.969209968386869e36}) ==
        "x.");
  CHECK(pattern_of(Type::f32, {held_cells("valid_range", Type::f64, {-0.1, 0.1})},
                   {-0.11, -0.1, 0.1, 0.11, no_limit}) == "x..xx");
  CHECK(pattern_of(Type::i32,
                   {held_cells("valid_min", Type::f32, {0.5}), Attribute::of_text("valid_max", "3")},
                   {0, 1, 3, 4}) == "x..x");
  CHECK(pattern_of(Type::u8, {held_cells("valid_range", Type::i32, {-5, 1000})}, {0, 255}) == "..");
}

TEST_CASE("a limit of a 64-bit integer is exact") {
  constexpr std::int64_t limit = (std::int64_t{1} << 60) + 1;
  const MissingRule rule(Type::i64, {Attribute::of_numbers("valid_max", Type::i64, std::vector{limit})});
  for (const std::int64_t value : {limit, limit + 1})
    CHECK(rule.is_missing(reinterpret_cast<const std::byte*>(&value)) == (value > limit));
}

TEST_CASE("_Unsigned applies to markers and limits") {
  const Attribute flag = Attribute::of_text("_Unsigned", "true");
  CHECK(range_of(Type::i8, {flag, held_cells("valid_range", Type::i8, {1, -6})}) == std::pair(1.0, 250.0));
  CHECK(pattern_of(Type::i16,
                   {flag, held_cells("valid_max", Type::i32, {65000}),
                    held_cells("missing_value", Type::i32, {40000})},
                   {-1, 40000 - 65536, -32767, 5}) == "xx..");
}

TEST_CASE("a packed variable's range is in stored units unless its type says otherwise") {
  const Attribute scale = held_cells("scale_factor", Type::f32, {0.01});
  const Attribute offset = held_cells("add_offset", Type::f32, {300});
  CHECK(range_of(Type::i16, {scale, offset, held_cells("valid_range", Type::i16, {150, 400})}) ==
        std::pair(150.0, 400.0));
  CHECK(range_of(Type::i16, {scale, offset, held_cells("valid_range", Type::f32, {150, 400})}) ==
        std::pair(-15000.0, 10000.0));
  CHECK(range_of(Type::i16, {held_cells("scale_factor", Type::f64, {-2}),
                             held_cells("valid_min", Type::f64, {10})}) == std::pair(-no_limit, -5.0));
}

TEST_CASE("a range that cannot be meant marks nothing") {
  const std::pair none(-no_limit, no_limit);
  CHECK(range_of(Type::i8, {held_cells("valid_range", Type::i8, {0, -1})}) == none);
  CHECK(range_of(Type::i8, {held_cells("valid_range", Type::i16, {0, 255})}) == none);
  CHECK(range_of(Type::i16, {held_cells("valid_min", Type::i32, {40000})}) == none);
  CHECK(range_of(Type::f32, {held_cells("valid_min", Type::f32, {not_a_number})}) == none);
}

TEST_CASE("rules are equal if they mark the same values") {
  const MissingRule rule(Type::f32, {held_cells("_FillValue", Type::f32, {-9})});
  CHECK(rule == MissingRule(Type::f32, {held_cells("_FillValue", Type::f32, {-9}),
                                        Attribute::of_text("missing_value", "-9")}));
  CHECK_FALSE(rule == MissingRule(Type::f32, {held_cells("_FillValue", Type::f32, {-9}),
                                              held_cells("valid_min", Type::f32, {0})}));
}

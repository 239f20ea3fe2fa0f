// Windows, calendars, nodes and their saved state, against a recording sink.
#include "client/streams/run/long_first_step_check.hpp"
#include "tests/unit/stream_fixture.hpp"

namespace sluice::internal::client::testing {
namespace {

using Numbers = std::vector<double>;
using Bounds = std::vector<std::pair<double, double>>;
using Dates = std::vector<std::string>;
constexpr double hour = 3600;
constexpr double day = 86400;

/// Keeps the arrays when saving, and gives them back when restoring.
class MemoryArchive final : public StateArchive {
 public:
  void values(std::string_view name, std::span<double> array) override {
    copy(name, std::as_writable_bytes(array));
  }
  void durations(std::string_view name, std::span<Micros> array) override {
    copy(name, std::as_writable_bytes(array));
  }

  std::map<std::string, Bytes> arrays;

 private:
  void copy(std::string_view name, std::span<std::byte> bytes) {
    const auto saved = arrays.try_emplace(std::string(name), bytes.begin(), bytes.end()).first;
    std::ranges::copy(saved->second, bytes.begin());
  }
};

}  // namespace

TEST_CASE("a run from 21:00 has a short first day and a short last") {
  Model model("{daily: {every: 1 day, operation: Mean}}", "2000-02-27 21:00");
  model.run(even_steps(55, hour));
  CHECK(model["daily.T"].ends ==
        Dates{"2000-02-28 00:00:00", "2000-03-01 00:00:00", "2000-03-02 00:00:00", "2000-03-02 04:00:00"});
  CHECK(model["daily.T"].bounds.front() == std::pair(0.0, 3 * hour));
  CHECK(model["daily.T"].first_cells == Numbers{2, 15.5, 39.5, 53.5});
}

TEST_CASE("longer windows count from the last boundary of their unit") {
  const auto [every, first, second] = GENERATE(table<std::string, std::string, std::string>({
      {"24 h", "2000-02-28 00:00:00", "2000-03-01 00:00:00"},
      {"6 h", "2000-02-28 03:00:00", "2000-02-28 09:00:00"},
      {"5 days", "2000-03-04 00:00:00", "2000-03-09 00:00:00"},
      {"3 months", "2000-05-01 00:00:00", "2000-08-01 00:00:00"},
      {"1 year, offset: 9 months", "2000-10-01 00:00:00", "2001-10-01 00:00:00"},
      {"1 day, offset: 6 h", "2000-02-28 06:00:00", "2000-03-01 06:00:00"},
  }));
  Model model("{s: {operation: max, every: " + every + "}}", "2000-02-27 21:00");
  model.run(even_steps(2, 300 * day));
  CHECK(Dates(model["s.T"].ends.begin(), model["s.T"].ends.begin() + 2) == Dates{first, second});
}

TEST_CASE("February has the length that the calendar gives it") {
  const auto [calendar, year, days] =
      GENERATE(table<std::string, std::string, double>({{"standard", "1900", 28},
                                                        {"standard", "1500", 29},
                                                        {"proleptic_gregorian", "1500", 28},
                                                        {"julian", "1900", 29},
                                                        {"noleap", "2000", 28},
                                                        {"all_leap", "2001", 29},
                                                        {"360_day", "2001", 30}}));
  Model model("{s: {every: 1 month, operation: sum}}", year + "-02-01", parse_calendar(calendar));
  model.run(even_steps(31, day));
  CHECK(model["s.T"].bounds == Bounds{{0, days * day}, {days * day, 31 * day}});
  CHECK(model["s.T"].first_cells.front() == days * (days + 1) / 2);
}

TEST_CASE("a run goes past 2 to the 32 seconds") {
  Model model("{s: {every: 50 years, operation: mean}}", "0001-01-01", Calendar::julian);
  model.run({0x1p32 + 0.000001, 0x1p33});
  CHECK(model["s.T"].ends.size() == 6);
  CHECK(model["s.T"].ends[4] == "0251-01-01 00:00:00");
  CHECK(model["s.T"].bounds.back().second == 0x1p33);
}

TEST_CASE("a step that crosses an edge counts in both windows") {
  Model model(R"({s: {every: 10 s, operation: mean, fields: [T, {field: T, as: low, operation: min},
      {field: T, as: total, operation: sum}, {field: T, as: now, operation: instant}]},
      steps: {every: 2 steps, operation: mean}})");
  model.run({1, 4, 12, 36, 40.5});
  CHECK(model["s.T"].bounds == Bounds{{0, 10}, {10, 20}, {20, 30}, {30, 40}, {40, 40.5}});
  CHECK(model["s.T"].first_cells == Numbers{2.5, 3.8, 4, 4.4, 5});
  CHECK(model["s.low"].first_cells == Numbers{1, 3, 4, 4, 5});
  CHECK(model["s.total"].first_cells.front() == 1 + 2 + 3 * 0.75);
  CHECK(model["s.now"].first_cells == Numbers{3, 4, 4, 5, none});
  CHECK(model["steps.T"].first_cells == Numbers{1.75, 3.75, 5});
}

TEST_CASE("each cell leaves out its own missing values") {
  const auto attribute = GENERATE(Attribute::of_numbers("_FillValue", Type::f64, Numbers{1e20}),
                                  Attribute::of_text("missing_value", "-1 1e20"),
                                  Attribute::of_numbers("valid_max", Type::f64, Numbers{100}));
  Model model("{s: {every: 4 s, operation: mean, fields: [T, {field: T, as: high, operation: max}]}}");
  model.define("T", {attribute});
  model.start();
  model.step(1, {280, 1e20, 1e20});
  model.step(2, {2, std::nan(""), 1e20});
  model.step(3, {});
  model.step(4, {4, 7, 1e20});
  const bool is_280_valid = attribute.name != "valid_max";
  CHECK(model["s.T"].records.at(0) == Numbers{is_280_valid ? 286.0 / 3 : 3, 7, none});
  CHECK(model["s.high"].records.at(0) == Numbers{is_280_valid ? 280.0 : 4.0, 7, none});
}

TEST_CASE("a failed put fails the windows of its step, and no others") {
  Model model("{s: {every: 2 s, operation: mean}}");
  model.start();
  const Failure failure{Code::invalid, "bad count"};
  model.graph.begin_step({model.clock.start, model.clock.start + 3 * one_second});
  model.source().take(0, {.failure = &failure});
  model.graph.end_step();
  model.step(6, {1, 1, 1});
  CHECK(model["s.T"].failures == Dates{"bad count", "bad count"});
  CHECK(model["s.T"].first_cells == Numbers{none, none, 1});
}

TEST_CASE("equal nodes are shared, and one that no sink wants takes nothing") {
  Model model(R"({a: {every: 1 day, operation: mean}, b: {every: 24 h, operation: mean},
                  c: {every: 1 day, operation: mean, select: {x: '::2'}}, d: {every: 1 h, start: 2 h}})");
  model.start();
  CHECK(&model["a.T"].node == &model["b.T"].node);
  CHECK(&model["a.T"].node != &model["c.T"].node);
  model.step(day, {1, 2, 3});
  CHECK(model["b.T"].records.at(0) == Numbers{1, 2, 3});
  CHECK(model["c.T"].records.at(0) == Numbers{1, 3});

  model.graph.begin_step({model.clock.start + one_day, model.clock.start + one_day + 1});
  model["a.T"].is_wanted = model["c.T"].is_wanted = false;
  CHECK(model.source().wants(0));
  model["b.T"].is_wanted = false;
  CHECK_FALSE(model.source().wants(0));
}

TEST_CASE("every operation goes on from its saved state as if it had never stopped") {
  const TimeOperation& operation =
      time_operations()[GENERATE(range<std::size_t>(1, time_operations().size()))];
  const std::string yaml = cat("{s: {every: 10 s, operation: ", operation.name, "}}");
  const double nan = std::nan("");
  Model unbroken(yaml);
  unbroken.start();
  unbroken.step(3, {0.1, nan, nan});
  unbroken.step(4, {0.7, 5, nan});
  MemoryArchive archive;
  unbroken["s.T"].node.save(archive);
  CHECK(archive.arrays.contains("values"));

  Model restored(yaml);
  restored.start([&](Windows& windows) {
    CHECK(windows.is_possible(unbroken.windows->position(), unbroken.windows->step().to));
    windows.move_to(unbroken.windows->position(), unbroken.windows->step().to);
  });
  restored["s.T"].node.restore(archive);
  for (Model* model : {&unbroken, &restored}) model->step(11, {0.3, nan, nan});
  CHECK(restored["s.T"].records == unbroken["s.T"].records);
  CHECK((restored["s.T"].records.at(0)[1] != none && restored["s.T"].records[0][2] == none));
}

TEST_CASE("each node keeps the attributes true") {
  Model model("{s: {operation: sum, select: {x: 0}, fields: [T, {field: T, as: low, operation: min}]}}");
  model.define("T",
               {Attribute::of_text("cell_methods", "time: maximum"),
                Attribute::of_numbers("valid_min", Type::i16, std::vector<std::int16_t>{0}),
                Attribute::of_text("flag_meanings", "dry wet")},
               Type::i16);
  model.start();
  CHECK(model["s.T"].node.array().type == Type::f64);
  CHECK(model["s.T"].node.attributes() ==
        std::vector{Attribute::of_text("cell_methods", "time: maximum time: sum")});
  CHECK(model["s.low"].node.array().type == Type::i16);
  CHECK(model["s.low"].node.attributes().size() == 3);
}

TEST_CASE("a first step is believed once another is a third as long") {
  LongFirstStepCheck check({0, 30}, 0);
  check.note_later_step(9);
  CHECK_FALSE(check.is_plausible());
  check.note_later_step(10);
  CHECK(check.is_plausible());
  CHECK(LongFirstStepCheck({0, 30}, 10).is_plausible());
}

}  // namespace sluice::internal::client::testing

// Which variables a stream has, which files it meets, and what it takes from a checkpoint.
#include "client/streams/checkpoint/stream_match.hpp"
#include "client/streams/plan/initial_demand.hpp"
#include "tests/unit/stream_fixture.hpp"

namespace sluice::internal::client::testing {
namespace {

/// A checkpoint 3 s into the run, of the model's first stream.
SavedRun saved_run_of(Model& model) {
  const StreamPlan plan = model.plan().front();
  const Windows windows(*plan.rule, model.clock, plan.has_reductions());
  SavedStream stream{plan.rule->name,
                     rule_lines(*plan.rule, Timetable(*plan.rule, model.clock)),
                     windows.position(),
                     plan.has_reductions(),
                     false,
                     {{"", {model.clock.start, 7, true, {2, -5}}}}};
  for (const VariablePlan& variable : plan.files.front().variables)
    stream.variables.push_back({definition_of(variable), "K", {}, array_prefix(0, stream.variables.size())});
  return {.clock = model.clock,
          .time = model.clock.start + 3 * one_second,
          .context = "model",
          .run = "r",
          .streams = {stream}};
}

}  // namespace

TEST_CASE("a stream that does not fit the fields is refused") {
  const auto [rule, message] = GENERATE(table<std::string, std::string>({
      {"{fields: [T, Tx]}", "io.yaml:1: streams.out.fields: unknown field 'Tx'; did you mean 'T'?"},
      {"{fields: [presure]}", "unknown field 'presure'; did you mean 'pressure'?"},
      {"{context: model, fields: [W]}", "unknown field 'W'"},
      {"{select: {z: 1}}",
       "streams.out.select: none of the stream's fields has a fixed dimension 'z'; did you mean 'x'?"},
      {"{select: {x: '12:'}}", "selects nothing of dimension 'x', whose length is 3"},
      {"{fields: [{field: T, type: char}]}", "text and numbers do not mix"},
      {"{operation: sum}", "field 'pressure' is packed, so this operation would be wrong"},
      {"{context: Model}", "did you mean 'Model' for 'model'?"},
  }));
  Model model("{out: " + rule + "}");
  model.define("T");
  model.define("pressure", {Attribute::of_numbers("add_offset", Type::f64, std::vector{1e5})});
  CHECK_THROWS_WITH(model.plan(), ContainsSubstring(message));
}

TEST_CASE("a file gets what its variables refer to, and reduces no coordinate") {
  Model model("{out: {operation: mean, fields: [T]}}");
  model.define("T",
               {Attribute::of_text("coordinates", "height"), Attribute::of_text("grid_mapping", "crs:x")});
  model.define("height", {Attribute::of_text("bounds", "edges")});
  for (const char* name : {"edges", "crs", "x", "unused"}) model.define(name, {}, Type::f32, "x");
  std::vector<std::string> found;
  const auto plans = model.plan();
  for (const VariablePlan& each : plans.at(0).files.at(0).variables)
    found.push_back(cat(each.name(), each.is_reduced() ? " reduced" : "", each.needs_fill ? " filled" : ""));
  CHECK(join(found, ", ") == "T reduced filled, height filled, crs filled, x, edges");
}

TEST_CASE("before the first step, only the instants of the initial state are due") {
  Model model(
      "{a: {every: 1 min, fields: [T]}, b: {operation: max, fields: [U]}, c: {start: 1 h, fields: [V]}}");
  const InitialDemand demand(model.setup, model.clock);
  CHECK(demand.wants(model.define("T"), false));
  CHECK_FALSE(demand.wants(model.define("U"), false));
  CHECK_FALSE(demand.wants(model.define("V"), false));
  CHECK(demand.wants(model.define("height"), true));
}

TEST_CASE("a stream knows its own later paths, and no others") {
  const std::string format =
      GENERATE("{start}", "{start:%Y-%m}", "{end:%y%j}", "{start:%Y}/{stream}{start:%m}{end:%F}");
  const std::string split = GENERATE("1 month", "7 months", "400 days");
  const Model model(cat("{s: {path: '", format, ".nc', every: 5 days, split: ", split, "}}"), "9990-03-07");
  const Timetable timetable(model.setup.streams.at(0), model.clock);
  const std::vector<std::string> paths = timetable.first_paths({"c", "s"}, 30);
  const Instant time = model.clock.start + 800 * one_day;
  const auto next =
      std::ranges::find(paths, timetable.path_of({"c", "s"}, timetable.span_of(time + 5 * one_day)));
  const bool has_century = format.find("%y") == std::string::npos;
  for (auto path = has_century ? paths.begin() : next; path != paths.end(); ++path) {
    INFO(*path);
    CHECK(timetable.will_write({"c", "s"}, *path, time) == (path >= next));
    CHECK_FALSE(timetable.will_write({"c", "s"}, *path + '~', time));
  }
}

TEST_CASE("a checkpoint's attributes read back, and damaged ones are refused") {
  Model model("{s: {every: 1 h, operation: mean}}");
  model.define("T");
  const std::vector<Attribute> attributes = saved_run_of(model).to_attributes();
  CHECK(SavedRun::from_attributes(attributes).to_attributes() == attributes);
  for (std::size_t i = 0; i < attributes.size(); ++i) {
    if (attributes[i].name == "s0_name") continue;  // Without it there is no such stream.
    std::vector<Attribute> damaged = attributes;
    damaged.erase(damaged.begin() + static_cast<std::ptrdiff_t>(i));
    CHECK_THROWS_AS(SavedRun::from_attributes(damaged), Error);
    if (attributes[i].type == Type::text) continue;
    damaged = attributes;
    damaged[i].values.pop_back();
    CHECK_THROWS_WITH(SavedRun::from_attributes(damaged), ContainsSubstring("is damaged"));
  }
}

TEST_CASE("a restored stream keeps the state of what is unchanged") {
  const auto [rule, units, keeps_state, obstacle] =
      GENERATE(table<std::string, std::string, bool, std::string>({
          {"every: 60 min, operation: mean, end: 1 day", "K", true, ""},
          {"every: 1 h, operation: mean, stamp: end", "K", true,
           "has stamp middle, but io.yaml:1: streams.s has stamp end"},
          {"every: 1 h, operation: mean", "degC", false, ""},
          {"every: 2 h, operation: mean", "K", false, "has every 1 hour, but"},
          {"every: 1 h, operation: max", "K", false, "mean of field 'T', but"},
          {"every: 1 h, operation: mean, select: {x: 1}", "K", false, "has no selection, but"},
          {"every: 1 h", "K", false, "has reductions, but"},
      }));
  Model before("{s: {every: 1 h, operation: mean}}");
  before.define("T");
  const SavedRun saved = saved_run_of(before);
  Model after("{s: {" + rule + "}}");
  after.define("T", {Attribute::of_text("units", units)});
  const StreamPlan plan = after.plan().front();
  Windows windows(*plan.rule, after.clock, plan.has_reductions());
  const StreamMatch match(saved, plan, windows);
  CHECK((match.state_of(plan.files[0].variables[0]) != nullptr) == keeps_state);
  CHECK(match.changes().empty() == keeps_state);
  CHECK(match.obstacle_to_continuing(plan.files[0]).empty() == obstacle.empty());
  CHECK_THAT(match.obstacle_to_continuing(plan.files[0]), ContainsSubstring(obstacle));
}

}  // namespace sluice::internal::client::testing

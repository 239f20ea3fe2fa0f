// Runs streams in one process, with no context: the real plan and graph, and a sink that records.
#pragma once

#include <cmath>

#include "client/streams/plan/graph_builder.hpp"
#include "client/streams/plan/stream_plan.hpp"
#include "config/parser/load.hpp"
#include "tests/unit/checks.hpp"

namespace sluice::internal::client::testing {

/// Stands for a missing value, since NaN is not equal to itself.
inline constexpr double none = -1e300;

/// Keeps what one variable would have written.
class RecordingSink final : public Consumer {
 public:
  explicit RecordingSink(Node& node, ModelClock clock) : node(node), clock_(clock) { node.connect(*this); }

  [[nodiscard]] bool wants(std::size_t /*input*/) const override { return is_wanted; }
  void take(std::size_t /*input*/, const Sample& sample) override { sample_ = sample; }

  void end_window(const Window& window) override {
    const auto seconds = [&](Instant time) { return static_cast<double>(time - clock_.start) / one_second; };
    bounds.emplace_back(seconds(window.start), seconds(window.end));
    ends.push_back(clock_.format(window.end));
    std::vector<double>& cells = records.emplace_back(node.array().count, none);
    const auto sample = std::exchange(sample_, std::nullopt);
    if (sample && sample->failure != nullptr) failures.push_back(sample->failure->message);
    for (std::size_t i = 0; sample && sample->failure == nullptr && i < cells.size(); ++i) {
      const double value = as_double(sample->type, sample->data + i * size_of(sample->type));
      cells[i] = std::isnan(value) ? none : value;
    }
    first_cells.push_back(cells.front());
  }

  Node& node;
  bool is_wanted = true;
  std::vector<std::pair<double, double>> bounds;  ///< In seconds since the run's start.
  std::vector<std::string> ends;
  std::vector<std::vector<double>> records;
  std::vector<double> first_cells;
  std::vector<std::string> failures;

 private:
  ModelClock clock_;
  std::optional<Sample> sample_;
};

class NoFiles final : public FileReader {
 public:
  Header header(const std::string& path) override { throw Error(Code::absent, path); }
  std::vector<double> values(const ReadTarget& target, std::int64_t /*count*/) override {
    throw Error(Code::absent, target.path);
  }
};

/// A model on one rank. Its fields have the dimensions (time, x), with three cells.
class Model {
 public:
  /// `streams` is the value of the YAML's key of that name.
  explicit Model(const std::string& streams, const std::string& start = "2000-01-01",
                 Calendar calendar = Calendar::noleap)
      : clock{calendar, instant_of(calendar, parse_date(start))} {
    const config::Settings settings = config::load({"io.yaml", "streams: " + streams, {}});
    setup = {.name = "model",
             .rules = settings.rules,
             .streams = settings.streams,
             .field_rules = settings.fields};
    layout_.cells()->id = 1;
  }

  Field& define(const std::string& name, const std::vector<Attribute>& attributes = {}, Type type = Type::f32,
                std::string_view dimensions = "time x") {
    Collection::Item& item = definitions_.define_variable(name, type, dimensions, layout_);
    for (const Attribute& attribute : attributes) definitions_.set_attribute(&item, attribute);
    return fields.emplace(static_cast<Id>(fields.size()), Field{&item}).first->second;
  }

  [[nodiscard]] std::vector<StreamPlan> plan() {
    return plan_streams(setup,
                        catalogue_.emplace(setup.field_rules, fields, "time", graph.peers(), no_files_));
  }

  /// `place` may move each stream's windows before they are used, as a restore does.
  void start(const std::function<void(Windows&)>& place = [](Windows&) {}) {
    if (fields.empty()) define("T");
    for (const StreamPlan& stream : plan()) {
      Windows own(*stream.rule, clock, stream.has_reductions());
      place(own);
      windows = &graph.share(own);
      for (const VariablePlan& variable : stream.files.at(0).variables) {
        auto sink = std::make_unique<RecordingSink>(builder_.add(variable, *windows), clock);
        sinks_[stream.rule->name + '.' + variable.name()] = &graph.add(std::move(sink), windows);
      }
    }
  }

  /// The sink of a variable, named as in "daily.T".
  RecordingSink& operator[](const std::string& name) { return *sinks_.at(name); }
  [[nodiscard]] FieldSource& source() const { return *builder_.sources().at(&fields.at(0)).begin()->second; }

  /// One step, in which the first field has these values. With none, it is not put.
  void step(double seconds, const std::vector<double>& values) {
    const Instant from = windows->step().to;
    graph.begin_step({from, clock.start + std::llround(seconds * one_second)});
    if (!values.empty()) source().take(0, {std::as_bytes(std::span(values)).data(), Type::f64});
    graph.end_step();
  }

  /// Starts, and runs to the end. In each step the first field is the step's number, from 1.
  void run(const std::vector<double>& times) {
    start();
    graph.end_step();
    for (std::size_t i = 0; i < times.size(); ++i) step(times[i], std::vector(3, static_cast<double>(i + 1)));
    graph.cut_windows_short();
  }

  ModelClock clock;
  ContextSetup setup;
  Fields fields;
  Graph graph;
  const Windows* windows = nullptr;  ///< Of the last stream.

 private:
  Layout layout_{std::make_shared<Cells>(Cells::from_blocks({{"x", 3}}, std::vector<std::int64_t>{0},
                                                            std::vector<std::int64_t>{3})),
                 {}};
  Collection definitions_{fields_collection, "fields", {}};
  NoFiles no_files_;
  std::optional<FieldCatalogue> catalogue_;
  GraphBuilder builder_{graph, {"time", clock}};
  std::map<std::string, RecordingSink*> sinks_;
};

/// `count` times, `length` seconds apart.
inline std::vector<double> even_steps(int count, double length) {
  std::vector<double> times;
  for (int step = 1; step <= count; ++step) times.push_back(step * length);
  return times;
}

}  // namespace sluice::internal::client::testing

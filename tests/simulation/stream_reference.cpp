#include "tests/simulation/stream_reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace sluice::internal::simulation {

namespace {

using Values = StreamReference::Values;
using Record = StreamReference::Record;
using Field = StreamScenario::Field;

constexpr double missing = std::numeric_limits<double>::quiet_NaN();

/// A stretch of time that includes its end, and not its start.
struct Span {
  Seconds start = 0;
  Seconds end = 0;
  Seconds edge = 0;  ///< Where a window would end if the run went on. It chooses the file.
  bool is_cut_short = false;
};
/// A field's values for one step or one window.
struct TimedValues {
  Span span;
  Values values;
};
using Series = std::vector<TimedValues>;

/// Reduces the values of one cell.
class CellReduction {
 public:
  void add(double value, double weight) {
    if (std::isnan(value)) return;
    const double term = value * weight;  // In a statement of its own, it is not fused with the addition.
    sum_ += term;
    weights_ += weight;
    least_ = std::min(least_, value);
    greatest_ = std::max(greatest_, value);
  }
  static Values results(const std::vector<CellReduction>& cells, const std::string& operation) {
    const bool is_mean = operation == "mean";
    const auto member = operation == "min"   ? &CellReduction::least_
                        : operation == "max" ? &CellReduction::greatest_
                                             : &CellReduction::sum_;
    Values values;
    for (const CellReduction& cell : cells)
      values.push_back(cell.weights_ == 0 ? missing : cell.*member / (is_mean ? cell.weights_ : 1));
    return values;
  }

 private:
  double sum_ = 0;
  double weights_ = 0;
  double least_ = std::numeric_limits<double>::max();
  double greatest_ = std::numeric_limits<double>::lowest();
};

std::int64_t cells_of(const Field& field) {
  std::int64_t cells = 1;
  for (const Dimension& dimension : field.shape) cells *= dimension.length;
  return cells;
}

/// Computes every field of a scenario, and the records of its streams.
class UnbrokenRun {
 public:
  explicit UnbrokenRun(const StreamScenario& scenario) : scenario_(scenario), times_(scenario.times) {
    for (std::size_t field = 0; field < scenario.fields.size(); ++field) series_.push_back(series_of(field));
  }

  void add_records(const StreamScenario::Stream& stream,
                   std::map<std::string, std::vector<Record>>& files) const {
    const std::vector<Seconds> edges = edges_of(stream.every, stream.offset);
    for (const Span& window : stream.has_reductions ? windows_of(edges, stream.every) : instants_of(edges)) {
      const std::int64_t step = std::ranges::lower_bound(times_, window.end) - times_.begin();
      for (const StreamScenario::Output& output : stream.outputs) {
        std::vector<Record>& records = files[path_of(stream, output, window.edge)];
        if (stream.has_file_per_variable || &output == &stream.outputs.front())
          records.push_back(record_with_times(stream, window, step));
        auto& variables = records.back().variables;
        const Field& field = scenario_.fields[output.field];
        const bool is_instant = output.operation == "instant";
        variables[output.name] = {StreamScenario::type_after(output.operation, field.type),
                                  is_instant ? instant(output.field, step, window)
                                             : over_time(output.field, output.operation, window)};
        if (stream.has_reductions && is_instant && output.field != StreamScenario::area)
          variables["time_instant"] = {Type::f64, {static_cast<double>(times_[step])}};
      }
    }
  }

 private:
  [[nodiscard]] std::vector<Seconds> edges_of(Period every, Seconds offset) const {
    if (every.unit != Period::Unit::step) return scenario_.calendar.edges(every, offset, times_.back());
    std::vector<Seconds> edges;
    for (std::size_t step = 0; step < times_.size(); step += every.count) edges.push_back(times_[step]);
    edges.push_back(times_.back() + 1);
    return edges;
  }

  [[nodiscard]] std::vector<Span> windows_of(const std::vector<Seconds>& edges, Period every) const {
    const Seconds last = times_.back();
    std::vector<Span> windows;
    for (std::size_t i = 1; i < edges.size(); ++i) {
      const Seconds start = std::max<Seconds>(edges[i - 1], 0);
      const Seconds end = std::min(edges[i], last);
      if (start < end)
        windows.push_back({start, end, every.unit == Period::Unit::step ? end : edges[i], edges[i] > last});
    }
    return windows;
  }

  /// There is one for each step that reaches an edge, with the last edge that it reaches.
  [[nodiscard]] std::vector<Span> instants_of(const std::vector<Seconds>& edges) const {
    std::vector<Span> instants;
    for (std::size_t step = scenario_.has_initial_state ? 0 : 1; step < times_.size(); ++step) {
      const Seconds edge = *std::prev(std::ranges::upper_bound(edges, times_[step]));
      if (step == 0 ? edge == 0 : edge > times_[step - 1])
        instants.push_back({times_[step], times_[step], edge});
    }
    return instants;
  }

  [[nodiscard]] std::string path_of(const StreamScenario::Stream& stream,
                                    const StreamScenario::Output& output, Seconds edge) const {
    std::string path = StreamScenario::folder + stream.name;
    if (stream.has_file_per_variable) path += '_' + output.name;
    if (!stream.split) return path;
    const std::vector<Seconds> edges = scenario_.calendar.edges(*stream.split, stream.offset, edge);
    return path + '_' + scenario_.calendar.format(*std::prev(std::ranges::lower_bound(edges, edge)));
  }

  static Record record_with_times(const StreamScenario::Stream& stream, const Span& window,
                                  std::int64_t step) {
    const auto start = static_cast<double>(window.start);
    const auto end = static_cast<double>(window.end);
    Record record{window.is_cut_short ? step + 1 : step};
    record.variables["time"] = {
        Type::f64, {std::array{start, (start + end) / 2, end}.at(static_cast<int>(stream.stamping))}};
    if (stream.has_reductions) record.variables["time_bnds"] = {Type::f64, {start, end}};
    return record;
  }

  /// A window that is cut short reaches no edge, so it has no instant.
  [[nodiscard]] Values instant(std::size_t field, std::int64_t step, const Span& window) const {
    if (field == StreamScenario::area) return put_values(field, 0);
    Values values = sample_at(field, times_[step]);
    if (window.is_cut_short) std::ranges::fill(values, missing);
    return values;
  }

  [[nodiscard]] const Values& sample_at(std::size_t field, Seconds end) const {
    return std::ranges::find_if(series_[field], [&](const TimedValues& each) { return each.span.end == end; })
        ->values;
  }

  [[nodiscard]] Values over_time(std::size_t field, const std::string& operation, const Span& window) const {
    std::vector<CellReduction> cells(cells_of(scenario_.fields[field]));
    for (const auto& [span, values] : series_[field]) {
      Seconds overlap = std::min(span.end, window.end) - std::max(span.start, window.start);
      if (scenario_.fields[field].every) {
        // The value of a window counts wholly in the window that holds its end. If the run's end cuts it
        // short, it comes too late for a window that is complete.
        const bool counts =
            span.end > window.start && span.end <= window.end && (!span.is_cut_short || window.is_cut_short);
        overlap = counts ? span.end - span.start : 0;
      }
      if (overlap <= 0) continue;
      // A mean's weights are microseconds, as the manual says, which decides how the sum is rounded.
      const double weight = static_cast<double>(overlap * 1'000'000) /
                            static_cast<double>(operation == "sum" ? (span.end - span.start) * 1'000'000 : 1);
      for (std::size_t i = 0; i < cells.size(); ++i) cells[i].add(values[i], weight);
    }
    return CellReduction::results(cells, operation);
  }

  [[nodiscard]] Values over_space(const Field& field, const Values& values) const {
    const std::vector<Dimension>& shape = scenario_.fields[field.operand].shape;
    std::vector<bool> is_kept;
    for (const Dimension& dimension : shape)
      is_kept.push_back(std::ranges::count(field.shape, dimension) > 0);
    const std::int64_t areas = cells_of(scenario_.fields[StreamScenario::area]);
    std::vector<CellReduction> cells(cells_of(field));
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      std::int64_t target = 0;
      std::int64_t stride = 1;
      std::int64_t rest = i;
      for (std::size_t d = shape.size(); d-- > 0; rest /= shape[d].length) {
        if (!is_kept[d]) continue;
        target += rest % shape[d].length * stride;
        stride *= shape[d].length;
      }
      cells[target].add(values[i],
                        field.is_weighted ? StreamScenario::value(StreamScenario::area, 0, i % areas) : 1);
    }
    return CellReduction::results(cells, field.operation);
  }

  [[nodiscard]] Values expression(const Field& field, const TimedValues& sample) const {
    const Values& pressures = sample_at(StreamScenario::pressure, sample.span.end);
    Values values = sample.values;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double pressure = pressures[i % pressures.size()];
      const double excess = values[i] > pressure ? values[i] - pressure : missing;
      values[i] = field.kind == Field::Kind::excess_over_pressure ? excess : values[i] * 2 + pressure;
    }
    return values;
  }

  [[nodiscard]] Values put_values(std::size_t field, std::int64_t step) const {
    Values values(cells_of(scenario_.fields[field]));
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      const double value = StreamScenario::value(field, step, i);
      values[i] = value == StreamScenario::fill ? missing : value;
    }
    return values;
  }

  [[nodiscard]] Series series_of(std::size_t index) const {
    const Field& field = scenario_.fields[index];
    Series series;
    if (field.kind == Field::Kind::put) {
      for (std::int64_t step = 0; step < std::ssize(times_); ++step) {
        if (scenario_.puts(index, step))
          series.push_back(
              {{times_[std::max<std::int64_t>(step - 1, 0)], times_[step]}, put_values(index, step)});
      }
    } else if (field.kind == Field::Kind::over_time) {
      const Period every = StreamScenario::periods.at(field.every.value());
      for (const Span& window : windows_of(edges_of(every, 0), every))
        series.push_back({window, over_time(field.operand, field.operation, window)});
    } else {
      for (const TimedValues& sample : series_[field.operand]) {
        series.push_back({sample.span, field.kind == Field::Kind::over_space
                                           ? over_space(field, sample.values)
                                           : expression(field, sample)});
      }
    }
    return series;
  }

  const StreamScenario& scenario_;
  const std::vector<Seconds>& times_;
  std::vector<Series> series_;  ///< There is one for each field.
};

double number_at(Type type, const std::byte* at) {
  if (type == Type::i16) return load<std::int16_t>(at);
  return type == Type::f32 ? load<float>(at) : load<double>(at);
}

void verify_record(const std::string& path, Disk::File& file, std::int64_t index, const Record& record) {
  expect_that(file.schema.variables.size() == record.variables.size(), path, " has ",
              file.schema.variables.size(), " variables, and not ", record.variables.size());
  for (std::int32_t v = 0; v < std::ssize(file.schema.variables); ++v) {
    const Variable& variable = file.schema.variables[v];
    expect_that(record.variables.contains(variable.name), path, " has the variable ", variable.name);
    const auto& [type, values] = record.variables.at(variable.name);
    const Bytes& bytes = file.record_of(v, index);
    const std::size_t size = size_of(type);
    expect_that(variable.type == type && bytes.size() == values.size() * size, variable.name, " in ", path,
                " has the wrong type or size");
    const double fill = number_at(type, variable.fill().data());
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double stored = number_at(type, &bytes[i * size]);
      const double rounded = type == Type::f32 ? static_cast<float>(values[i]) : values[i];
      if (std::isnan(rounded) ? stored != fill : stored != rounded)
        fail_with("cell ", i, " of ", variable.name, " in record ", index, " of ", path, " is ", stored,
                  ", and not ", rounded);
    }
  }
}

}  // namespace

StreamReference::StreamReference(const StreamScenario& scenario) {
  const UnbrokenRun run(scenario);
  for (const StreamScenario::Stream& stream : scenario.streams) run.add_records(stream, files_);
}

std::int64_t StreamReference::verify_until(Disk& disk, std::int64_t step) const {
  std::int64_t count = 0;
  for (const auto& [path, records] : files_) {
    const auto found = disk.files.find(path);
    for (std::int64_t i = 0; i < std::ssize(records) && records[i].step <= step; ++i, ++count) {
      expect_that(found != disk.files.end() && found->second.confirmed_records > i, "record ", i, " of ",
                  path, " is lost");
      verify_record(path, found->second, i, records[i]);
    }
  }
  return count;
}

std::int64_t StreamReference::verify_all(Disk& disk) const {
  const std::int64_t count = verify_until(disk, std::numeric_limits<std::int64_t>::max());
  for (const auto& [path, records] : files_) {
    const Disk::File& file = disk.files.at(path);
    expect_that(file.is_published, path, " kept its .partial name");
    expect_that(file.confirmed_records == std::ssize(records), path, " has too many records");
  }
  return count;
}

}  // namespace sluice::internal::simulation

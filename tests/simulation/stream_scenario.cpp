#include "tests/simulation/stream_scenario.hpp"

#include "tests/simulation/shapes.hpp"

namespace sluice::internal::simulation {

StreamScenario::StreamScenario(Random& random)
    : has_initial_state(random.one_in(3)),
      existing(random.one_of({Existing::refuse, Existing::overwrite})),
      grid(random_dimensions(random, "x")) {
  draw_times(random);
  std::vector<Dimension> levels = grid;
  if (random.one_in(2)) levels.insert(levels.begin(), {"lev", random.between(1, 3)});
  fields = {{"T", random.one_of({Type::f32, Type::f64}), levels},
            {"P", random.one_of({Type::f32, Type::f64, Type::i16}), grid},
            {.name = "ice", .type = random.one_of({Type::f32, Type::f64}), .shape = grid, .has_gaps = true},
            {"area", Type::f64, grid}};
  for (std::int64_t left = random.between(1, 3); left > 0; --left) draw_stream(random);
}

void StreamScenario::draw_times(Random& random) {
  calendar.name =
      random.one_of({"standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"});
  // Many runs pass the end of a February, in a leap year or in a year that ends a century.
  calendar.first_month = 12 * random.one_of({1899, 1900, 1999, 2000, 2003, 2004});
  calendar.first_month += random.one_in(2) ? 1 : random.between(0, 11);
  if (!random.one_in(3))
    calendar.into_first_month = day_seconds * (random.one_in(2) ? 27 : random.between(0, 27));
  if (random.one_in(2)) calendar.into_first_month += hour_seconds * random.between(0, 23);

  scale_ = random.between(0, 6);
  const std::vector<Seconds> edges = calendar.edges(periods.at(scale_), 0, 0);
  const Seconds shortest = (edges[1] - edges[0]) * random.one_of({3, 4, 5, 6, 12, 17}) / 12;
  // The product refuses a first step that is over three times as long as the others.
  const Seconds longest = random.one_in(3) ? 2 * shortest : shortest;
  for (std::int64_t left = random.between(3, 10); left > 0; --left)
    times.push_back(times.back() + random.between(shortest, longest));
}

void StreamScenario::draw_stream(Random& random) {
  Stream stream{.name = cat('s', streams.size())};
  const std::size_t period = scale_ + random.between(0, 1);
  const bool counts_steps = random.one_in(5);
  stream.every = counts_steps ? Period{Period::Unit::step, random.between(1, 4)} : periods.at(period);
  if (!random.one_in(3))
    stream.split = periods.at(std::min<std::size_t>(period + random.between(0, 2), periods.size() - 1));
  if (!counts_steps && random.one_in(5)) stream.offset = hour_seconds * random.between(1, 6);
  stream.stamping = static_cast<Stamping>(random.between(0, 2));
  stream.has_reductions = !random.one_in(4);
  stream.format = random.one_in(4) ? Format::netcdf4 : Format::cdf5;
  bool is_mixed = false;
  for (std::int64_t i = 0, count = random.between(1, 3); i < count; ++i) {
    const bool is_reduced = stream.has_reductions && (i == 0 || !random.one_in(5));
    is_mixed = is_mixed || is_reduced != stream.has_reductions;
    const std::size_t field =
        draw_field(random, is_reduced, counts_steps ? std::nullopt : std::optional(period));
    stream.outputs.push_back(
        {cat('v', i), field, is_reduced ? random.one_of({"mean", "mean", "sum", "min", "max"}) : "instant"});
  }
  stream.has_file_per_variable = !is_mixed && random.one_in(8);
  if (!stream.has_file_per_variable && random.one_in(4)) stream.outputs.push_back({"area", area, "instant"});
  streams.push_back(stream);
}

/// Chooses a field for one variable of a stream with these windows, and derives it if need be. The scenario's
/// first variable is always derived.
std::size_t StreamScenario::draw_field(Random& random, bool is_reduced, std::optional<std::size_t> every) {
  using enum Field::Kind;
  const auto fits = [&](std::size_t index) {
    const Field& field = fields[index];
    return index != area && (is_reduced || !field.has_gaps) &&
           (!field.every || (is_reduced && field.every <= every));
  };
  // Streams that take the same field share its nodes.
  std::size_t field = 0;
  do {
    field = random.between(0, std::ssize(fields) - 1);
  } while (!fits(field));
  if (field >= model_fields) return field;

  if (field != pressure && random.one_in(3))
    field = derive(random, field, random.one_of({doubled_plus_pressure, excess_over_pressure}));
  if (random.one_in(5)) field = derive(random, field, over_space);
  if (is_reduced && every && random.one_in(3)) {
    field = derive(random, field, over_time, *every);
    if (!fields[field].shape.empty() && random.one_in(4)) field = derive(random, field, over_space);
  }
  if (fields.size() > model_fields) return field;
  return derive(random, field, field == pressure ? over_space : doubled_plus_pressure);
}

/// Adds a derived field, and returns its index. `longest` limits the windows of a step over time.
std::size_t StreamScenario::derive(Random& random, std::size_t operand, Field::Kind kind,
                                   std::size_t longest) {
  Field field = fields[operand];
  field.name = cat('d', fields.size());
  field.kind = kind;
  field.operand = operand;
  field.is_weighted = false;
  if (kind != Field::Kind::over_time && kind != Field::Kind::over_space) {
    if (fields[pressure].type == Type::f64) field.type = Type::f64;
    fields.push_back(field);
    return fields.size() - 1;
  }
  const bool may_add = field.is_whole || kind == Field::Kind::over_time;
  field.operation =
      may_add ? random.one_of({"mean", "mean", "sum", "min", "max"}) : random.one_of({"min", "max"});
  field.type = type_after(field.operation, field.type);
  if (field.operation == "mean" || (field.operation == "sum" && kind == Field::Kind::over_time))
    field.is_whole = false;
  if (kind == Field::Kind::over_time) {
    field.every = random.between(std::max<std::int64_t>(static_cast<std::int64_t>(scale_) - 1, 0),
                                 static_cast<std::int64_t>(longest));
  } else {
    const auto has = [&](const Dimension& each) { return std::ranges::count(field.shape, each) > 0; };
    field.is_weighted = field.operation == "mean" && std::ranges::all_of(grid, has) && random.one_in(2);
    do {
      field.shape.erase(field.shape.begin() + random.between(0, std::ssize(field.shape) - 1));
    } while (!field.shape.empty() && random.one_in(2));
  }
  fields.push_back(field);
  return fields.size() - 1;
}

DerivedRule StreamScenario::rule_of(const Field& field) const {
  const Field& operand = fields[field.operand];
  DerivedRule rule{.place = field.name, .name = field.name};
  if (field.kind == Field::Kind::doubled_plus_pressure) rule.expression.text = operand.name + " * 2 + P";
  if (field.kind == Field::Kind::excess_over_pressure)
    rule.expression.text = cat(operand.name, " > P ? ", operand.name, " - P : missing");
  if (!rule.expression.empty()) return rule;
  rule.field.text = operand.name;
  rule.operation = parse_operation(field.operation);
  if (field.kind == Field::Kind::over_time) rule.every = periods.at(field.every.value());
  if (field.is_weighted) rule.weights.text = "area";
  for (const Dimension& dimension : operand.shape) {
    if (std::ranges::count(field.shape, dimension) == 0) rule.over.push_back(dimension.name);
  }
  return rule;
}

StreamDescription StreamScenario::description() const {
  StreamDescription result;
  std::vector<DerivedRule>& derived = result.fields.derived;
  for (const Field& field : std::span(fields).subspan(model_fields))
    derived.insert(std::ranges::lower_bound(derived, field.name, {}, &DerivedRule::name), rule_of(field));
  for (const Stream& stream : streams) {
    StreamRule& rule = result.streams.emplace_back(StreamRule{.place = stream.name, .name = stream.name});
    rule.path = cat(folder, "{stream}", stream.has_file_per_variable ? "_{field}" : "",
                    stream.split ? "_{start}" : "");
    rule.file = {stream.format, existing};
    rule.timing = {.every = stream.every,
                   .split = stream.split,
                   .offset = {Period::Unit::hour, stream.offset / hour_seconds},
                   .stamping = stream.stamping};
    std::vector<OutputRule>& outputs = rule.content.outputs.emplace();
    for (const Output& output : stream.outputs)
      outputs.push_back(
          {stream.name, fields[output.field].name, output.name, parse_operation(output.operation)});
  }
  return result;
}

bool StreamScenario::puts(std::size_t field, std::int64_t step) const {
  return field != area && (step > 0 || has_initial_state) && (field != ice || (step + last_step()) % 3 != 0);
}

double StreamScenario::value(std::size_t field, std::int64_t step, std::int64_t position) {
  // Some cells are always missing, and others only in some steps.
  const bool may_be_missing = field == temperature || field == ice;
  if (may_be_missing && (position % 11 == 10 || (position + step * step) % 7 == 6)) return fill;
  return static_cast<double>(
      1 + (position * 37 + step * (step + position) * 211 + static_cast<std::int64_t>(field) * 401) % 997);
}

Type StreamScenario::type_after(const std::string& operation, Type type) {
  return type == Type::i16 && (operation == "mean" || operation == "sum") ? Type::f64 : type;
}

}  // namespace sluice::internal::simulation

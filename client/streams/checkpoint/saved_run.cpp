#include "client/streams/checkpoint/saved_run.hpp"

#include <algorithm>

namespace sluice::internal::client {
namespace {

constexpr std::size_t numbers_of_file = 5;
constexpr std::size_t numbers_of_variable = 3;

template <class... Parts>
Error damaged(const Parts&... parts) {
  return {Code::mismatch, "is damaged: ", parts...};
}

class AttributeReader {
 public:
  explicit AttributeReader(const std::vector<Attribute>& attributes) {
    for (const Attribute& each : attributes) attributes_[each.name] = &each;
  }

  [[nodiscard]] bool has(const std::string& name) const { return attributes_.contains(name); }
  [[nodiscard]] std::string text(const std::string& name) const { return std::string(at(name).text()); }

  /// With `count`, there are so many, and empty ones count too.
  [[nodiscard]] std::vector<std::string> lines(const std::string& name,
                                               std::optional<std::size_t> count = std::nullopt) const {
    const std::string all = text(name);
    std::vector<std::string> lines;
    for (std::size_t first = 0; first < all.size(); first += lines.back().size() + 1)
      lines.push_back(all.substr(first, all.find('\n', first) - first));
    lines.resize(count.value_or(lines.size()));
    return lines;
  }

  /// Throws unless there are at least `least`, and a multiple of `unit`.
  [[nodiscard]] std::vector<std::int64_t> numbers(const std::string& name, std::size_t least,
                                                  std::size_t unit = 1) const {
    const Attribute& found = at(name);
    std::vector<std::int64_t> values(found.values.size() / sizeof(std::int64_t));
    if (found.type != Type::i64 || values.size() < least || values.size() % unit != 0)
      throw damaged("its attribute ", quote(name), " has the wrong type or length");
    std::ranges::copy(found.values, reinterpret_cast<std::byte*>(values.data()));
    return values;
  }

 private:
  [[nodiscard]] const Attribute& at(const std::string& name) const {
    if (!has(name)) throw damaged("it lacks the attribute ", quote(name));
    return *attributes_.at(name);
  }

  std::map<std::string, const Attribute*> attributes_;
};

/// Version 1 lists the variables after the rule, and each file's records after the position.
SavedStream read_version_1(const AttributeReader& reader, std::size_t index) {
  const std::string prefix = cat('s', index);
  const auto state = reader.numbers(prefix + "_state", 3);
  SavedStream stream{reader.text(prefix + "_name"), {}, {state[0], state[1], state[2]}};
  std::size_t reductions = 0;
  for (std::string& line : reader.lines(prefix + "_rule")) {
    if (!line.starts_with("variable ")) {
      stream.rule.push_back(std::move(line));
      continue;
    }
    const auto says = [&](const char* operation) {
      return line.find(cat(", ", operation, " of field '")) != std::string::npos;
    };
    const bool is_reduced = !says("instant") && !says("copy");
    stream.variables.push_back({.definition = std::move(line),
                                .state = {.has_had_value = true},
                                .arrays = is_reduced ? array_prefix(index, reductions++) : ""});
  }
  stream.has_reductions = reductions > 0;
  for (const std::int64_t records : std::span(state).subspan(3))
    stream.files.push_back({std::nullopt, {.records = records}});
  return stream;
}

SavedStream read_version_2(const AttributeReader& reader, std::size_t index) {
  const std::string prefix = cat('s', index);
  const auto state = reader.numbers(prefix + "_state", 5);
  SavedStream stream{reader.text(prefix + "_name"),
                     reader.lines(prefix + "_rule"),
                     {state[0], state[1], state[2]},
                     state[3] != 0,
                     state[4] != 0};
  const auto files = reader.numbers(prefix + "_file_states", 1, numbers_of_file);
  auto file = files.begin();
  for (std::string& variable : reader.lines(prefix + "_files", files.size() / numbers_of_file)) {
    stream.files.push_back({std::move(variable), {file[0], file[1], file[2] != 0, {file[3], file[4]}}});
    file += numbers_of_file;
  }
  const auto states = reader.numbers(prefix + "_variable_states", 1, numbers_of_variable);
  const std::size_t count = states.size() / numbers_of_variable;
  const auto definitions = reader.lines(prefix + "_variables", count);
  const auto units = reader.lines(prefix + "_units", count);
  std::size_t reductions = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto own = std::span(states).subspan(i * numbers_of_variable);
    stream.variables.push_back({definitions[i],
                                units[i],
                                {own[0], own[1] != 0},
                                own[2] != 0 ? array_prefix(index, reductions++) : ""});
  }
  return stream;
}

}  // namespace

SavedRun SavedRun::from_attributes(const std::vector<Attribute>& attributes) {
  const AttributeReader reader(attributes);
  if (!reader.has("sluice_checkpoint")) throw Error(Code::mismatch, "is not a checkpoint of Sluice's");
  SavedRun saved{reader.numbers("sluice_checkpoint", 1)[0]};
  if (saved.version < 1 || saved.version > latest_version) {
    throw Error(Code::mismatch, "has format version ", saved.version,
                ", and this Sluice reads versions 1 to ", latest_version);
  }
  const std::string calendar = reader.text("calendar");
  const std::string start = reader.text("start");
  if (const auto failure = attempt([&] {
        saved.clock.calendar = parse_calendar(calendar);
        saved.clock.start = instant_of(saved.clock.calendar, parse_date(start));
      }))
    throw damaged(failure->message);
  const auto duration = [&](const std::string& name) {
    const Micros length = reader.numbers(name, 1)[0];
    if (length < 0 || length > saved.clock.longest_run()) throw damaged("its time is out of range");
    return length;
  };
  saved.time = saved.clock.start + duration("microseconds");
  if (saved.version > 1) {
    saved.context = reader.text("context");
    saved.run = reader.text("run");
    saved.longest_step = duration("longest_step");
  }
  for (std::size_t i = 0; reader.has(cat('s', i, "_name")); ++i) {
    const SavedStream& stream = saved.streams.emplace_back(saved.version == 1 ? read_version_1(reader, i)
                                                                              : read_version_2(reader, i));
    const auto is_wrong = [&](const SavedFile& file) {
      return file.latest.records < 0 || std::abs(file.latest.edge / 2) > saved.clock.last_instant() / 2;
    };
    if (stream.rule.size() < selection_lines || std::ranges::any_of(stream.files, is_wrong))
      throw damaged("the state of its stream ", quote(stream.name), " makes no sense");
  }
  for (std::size_t i = 0; reader.has(cat('d', i, "_definition")); ++i) {
    const auto lines = reader.lines(cat('d', i, "_definition"), 2);
    const auto state = reader.numbers(cat('d', i, "_state"), 4);
    saved.derivations.push_back({lines[0], lines[1], {state[0], state[1], state[2]}, state[3] != 0});
  }
  return saved;
}

std::vector<Attribute> SavedRun::to_attributes() const {
  std::vector<Attribute> result;
  const auto add_text = [&](std::string name, std::string_view text) {
    result.push_back(Attribute::of_text(std::move(name), text));
  };
  const auto add_numbers = [&](std::string name, const std::vector<std::int64_t>& numbers) {
    result.push_back(Attribute::of_numbers(std::move(name), Type::i64, numbers));
  };
  add_numbers("sluice_checkpoint", {latest_version});
  add_text("calendar", name_of(clock.calendar));
  add_text("start", clock.format(clock.start));
  add_numbers("microseconds", {time - clock.start});
  add_text("context", context);
  add_text("run", run);
  add_numbers("longest_step", {longest_step});
  for (std::size_t i = 0; i < streams.size(); ++i) {
    const SavedStream& stream = streams[i];
    std::vector<std::string> files;
    std::vector<std::int64_t> file_states;
    for (const auto& [variable, latest] : stream.files) {
      files.push_back(variable.value());
      file_states.insert(file_states.end(), {latest.edge, latest.records, latest.is_written_by_run ? 1 : 0,
                                             latest.fingerprint.variables, latest.fingerprint.hash});
    }
    std::vector<std::string> definitions;
    std::vector<std::string> units;
    std::vector<std::int64_t> states;
    for (const SavedVariable& each : stream.variables) {
      definitions.push_back(each.definition);
      units.push_back(each.units);
      states.insert(states.end(),
                    {each.state.since, each.state.has_had_value ? 1 : 0, each.arrays.empty() ? 0 : 1});
    }
    const std::string prefix = cat('s', i);
    const auto [opened, edge, steps] = stream.position;
    add_text(prefix + "_name", stream.name);
    add_text(prefix + "_rule", join(stream.rule, "\n"));
    add_numbers(prefix + "_state",
                {opened, edge, steps, stream.has_reductions ? 1 : 0, stream.has_ended ? 1 : 0});
    add_text(prefix + "_files", join(files, "\n"));
    add_numbers(prefix + "_file_states", file_states);
    add_text(prefix + "_variables", join(definitions, "\n"));
    add_text(prefix + "_units", join(units, "\n"));
    add_numbers(prefix + "_variable_states", states);
  }
  for (std::size_t i = 0; i < derivations.size(); ++i) {
    const auto& [definition, windows, position, has_arrays] = derivations[i];
    add_text(cat('d', i, "_definition"), cat(definition, '\n', windows));
    add_numbers(cat('d', i, "_state"), {position.opened, position.edge, position.steps, has_arrays ? 1 : 0});
  }
  return result;
}

std::vector<std::string> rule_lines(const StreamRule& rule, const Timetable& timetable) {
  const Timing& timing = rule.timing;
  std::vector<std::string> lines{
      cat("every ", format_period(timing.every),
          timing.cycle ? " with a cycle of " + format_period(*timing.cycle) : ""),
      timing.split ? "split " + format_period(*timing.split) : "no split",
      timing.offset.count > 0 ? "offset " + format_period(timing.offset) : "no offset",
      timing.start ? "start " + format_moment(*timing.start) : "no start",
      timing.end ? "end " + format_moment(*timing.end) : "no end",
      cat("epoch ", timetable.clock().format(timetable.epoch()),
          timing.time_unit == Period::Unit::second ? ""
                                                   : " with times in " + time_unit_name(timing.time_unit)),
      "stamp " + name_of(timing.stamping),
      timetable.has_file_for_each_variable() ? "a file for each variable" : "one file for all variables"};
  for (const Slice& slice : rule.content.slices)
    lines.push_back(cat("the indices ", slice.text(), " along ", quote(slice.dimension)));
  return lines;
}

std::string definition_of(const VariablePlan& plan) {
  std::vector<std::string> shape;
  for (const auto& [name, length] : plan.shape()) shape.push_back(cat(printable(name), '=', length));
  const auto& packing = plan.rule.packing;
  const auto derivation_of = [](const Field& field) {
    return field.derivation ? cat(" (", field.derivation->definition, ')') : "";
  };
  std::string further = derivation_of(*plan.field);
  if (plan.weights)
    further += cat(", weighted by ", quote(plan.rule.weights.text), derivation_of(*plan.weights->field));
  for (const Slice& slice : plan.rule.slices)
    further += cat(", at ", slice.text(), " along ", quote(slice.dimension));
  if (plan.regridding)
    further += cat(", on ", plan.regridding->target.rule.text().substr(0, 100), " [", std::hex,
                   stable_hash(plan.regridding->target.rule.text()), ']');
  return cat("variable ", quote(plan.name()), ", ", name_of(plan.type()), '(', join(shape, ", "), ')',
             packing ? cat(" packed by ", packing->scale, " and ", packing->offset) : "", ", ",
             plan.operation ? name_of(*plan.operation) : "copy", " of field ", quote(plan.rule.field),
             further);
}

std::string array_prefix(std::size_t stream, std::size_t reduction) {
  return cat('s', stream, '_', reduction);
}

}  // namespace sluice::internal::client

#include "config/parser/streams.hpp"

#include <algorithm>
#include <cmath>

#include "config/parser/common_keys.hpp"
#include "config/parser/shell_words.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"
#include "protocol/model/schema_rules.hpp"

namespace sluice::internal::config {
namespace {

Key pack_section(std::optional<Packing>& packing) {
  const auto number = [&packing](std::string name, double Packing::* member, std::string meaning) {
    return Key{std::move(name), {std::move(meaning), "0.01"}, [&packing, member](std::string_view text) {
                 const double given = parse_number(text);
                 if (!std::isfinite(given) || (given == 0 && member == &Packing::scale))
                   throw Error(Code::invalid, "it cannot be ", given);
                 if (!packing) packing.emplace();
                 (*packing).*member = given;
               }};
  };
  return section("pack", "Stores (value - offset) / scale.",
                 {number("scale", &Packing::scale, "By default 1."),
                  number("offset", &Packing::offset, "By default 0.")});
}

Key output_item(OutputRule& output) {
  Key item = value("field", output.field, name_parser("field"), {"The name of a field.", "U"});
  item.keys = {
      item,
      value("as", output.name, name_parser("variable"), {"Its name in the file.", "tas"}),
      operation_key(output.operation),
      value("type", output.type, parse_type, {"Its type in the file.", "short"}),
      value("optional", output.is_optional, parse_flag, {"Whether the model may lack the field.", "true"}),
      value("enabled", output.is_enabled, parse_flag, {"Whether it is written.", "false"}),
      weights_key(output.weights),
      grid_key(output.grid),
      select_section(output.slices),
      levels_section(output.levels),
      value("offset", output.offset, parse_offset, {"Its own offset, in files of its own.", "1 h"}),
      pack_section(output.packing),
      attributes_section(output.attributes)};
  std::ranges::move(encoding_keys(output.encoding), std::back_inserter(item.keys));
  item.on_enter = [&output](const std::string& place) { output.place = place; };
  return item;
}

Key fields_list(std::optional<std::vector<OutputRule>>& outputs) {
  return {.name = "fields",
          .help = {"What the stream writes. By default it is every field that is not fixed."},
          .item = [&outputs] { return output_item(outputs.value().emplace_back()); },
          .on_enter = [&outputs](const std::string&) { outputs.emplace(); }};
}

Key contexts_list(std::vector<std::string>& contexts) {
  return {.name = "context",
          .help = {"By default, every context that has the fields."},
          .item =
              [&contexts] {
                return value("context", contexts.emplace_back(), name_parser("context"),
                             {"The name of a context.", "ocean"});
              },
          .on_enter = [&contexts](const std::string&) { contexts.clear(); }};
}

Key stream_section(StreamRule& rule) {
  Timing& timing = rule.timing;
  const std::vector<std::string> units{"seconds", "minutes", "hours", "days"};
  const auto parse_unit = [units](std::string_view text) {
    return static_cast<Period::Unit>(static_cast<std::size_t>(Period::Unit::second) +
                                     parse_choice(text, units));
  };
  Key stream = file_section(rule.name, "A stream.", rule.file);
  stream.keys.insert(
      stream.keys.begin(),
      {contexts_list(rule.contexts),
       value("path", rule.path, parse_path,
             {"A template with {context}, {stream}, {field}, {start:FORMAT}, {end:FORMAT} and {last:FORMAT}.",
              "out/{stream}_{start}.nc"}),
       value("every", timing.every, parse_every, {"The length of a window.", "6 h"}),
       value("split", timing.split, [](std::string_view text) { return in_time(parse_every(text)); },
             {"The time that each file covers.", "1 year"}),
       value("offset", timing.offset, parse_offset, {"Moves the edges of windows and files.", "1 h"}),
       value("start", timing.start, parse_moment, {"A date, or a time after the run's start.", "10 days"}),
       value("end", timing.end, parse_moment, {"A date, or a time after the run's start.", "20 days"}),
       value("epoch", timing.epoch, parse_date,
             {"The date from which the file's times count.", "1850-01-01"}),
       choice("stamp", timing.stamping, stamping_names(),
              "Where in its window the time of a reduction lies."),
       value("time_units", timing.time_unit, parse_unit, {"The unit of the file's times.", "days", units}),
       value("cycle", timing.cycle, [](std::string_view text) { return in_time(parse_every(text)); },
             {"Each window has a record for each part of the day of this length.", "3 h"}),
       value("enabled", rule.is_enabled, parse_flag, {"Whether it is written.", "false"}),
       grid_key(rule.content.grid), operation_key(rule.content.operation),
       select_section(rule.content.slices), fields_list(rule.content.outputs),
       attributes_section(rule.content.attributes)});
  stream.on_enter = [&rule](const std::string& place) {
    if (rule.place.empty()) rule.place = place;
  };
  return stream;
}

void check_outputs(const StreamRule& rule) {
  if (!rule.content.outputs) return;
  if (rule.content.outputs->empty() && rule.contexts.empty())
    throw Error(Code::invalid, rule.place,
                ": its list of fields is empty, and it names no context to run without output");
  std::map<std::string_view, std::string_view> places;
  for (const OutputRule& output : *rule.content.outputs) {
    if (output.field.empty()) throw Error(Code::invalid, output.place, ": this entry lacks the key 'field'");
    if (const auto [first, is_new] = places.emplace(output.variable(), output.place); !is_new) {
      throw Error(Code::invalid, output.place, ": two variables would collide under the name ",
                  quote(output.variable()), "; give one of them another with 'as'");
    }
    if (output.packing && output.type && (is_float(*output.type) || output.type == Type::text))
      throw Error(Code::invalid, output.place, ": packing needs an integer type, not ",
                  name_of(*output.type));
  }
}

void check_cycle(const StreamRule& rule) {
  const auto refuse = [&](const auto&... parts) {
    return Error(Code::invalid, rule.place, ".cycle: ", parts...);
  };
  const Micros part = rule.timing.cycle.value().length();
  if (part == 0 || one_day % part != 0 || one_day / part > limits::cycle_parts)
    throw refuse("it must divide a day evenly, into at most ", limits::cycle_parts, " parts");
  if (rule.timing.every.is_steps() || rule.timing.every.length() % one_day != 0)
    throw refuse("the stream's 'every' must be whole days, months or years");
  for (const OutputRule& output : rule.content.outputs.value_or(std::vector<OutputRule>(1))) {
    if (output.operation.value_or(rule.content.operation) == Operation::instant)
      throw refuse("it needs an operation such as 'mean' for every field");
  }
}

void check_timing(const StreamRule& rule) {
  const Timing& timing = rule.timing;
  const auto refuse = [&](const auto&... parts) { return Error(Code::invalid, rule.place, ": ", parts...); };
  std::vector<Attribute> attributes = rule.content.attributes;
  for (const OutputRule& output : rule.content.outputs.value_or(std::vector<OutputRule>{}))
    attributes.insert(attributes.end(), output.attributes.begin(), output.attributes.end());
  const auto require_end = [&](const PathTemplate& text, const std::string& what) {
    if (text.needs_end() && !timing.split && !timing.end)
      throw refuse("its ", what, " has ", text.has("end") ? "{end}" : "{last}",
                   ", so it needs a 'split' or an 'end'");
  };
  require_end(PathTemplate(rule.path_template()), "path");
  for (const Attribute& each : attributes)
    require_end(PathTemplate::of_prose(each.text()), "attribute " + quote(each.name));
  if (timing.cycle) check_cycle(rule);
  if (timing.offset.count > 0 && timing.every.is_steps() && !timing.split)
    throw refuse("an 'offset' cannot move windows that are counted in steps");
  const bool is_in_months = timing.every.length() == 0 && (!timing.split || timing.split->length() == 0);
  if (timing.offset.months() > 0 && !is_in_months)
    throw refuse("an 'offset' in months needs periods in months or years");
}

/// The model's clock is not known yet, so this tries the calendars until one has the stream's dates.
std::optional<Timetable> sample_timetable(const StreamRule& rule) {
  std::optional<Timetable> timetable;
  std::optional<Failure> first_failure;
  const Date* start = rule.timing.start ? std::get_if<Date>(&*rule.timing.start) : nullptr;
  const bool has_dated_end = rule.timing.end && std::holds_alternative<Date>(*rule.timing.end);
  if (has_dated_end && start == nullptr) return std::nullopt;
  for (const Calendar calendar : {Calendar::proleptic_gregorian, Calendar::all_leap, Calendar::day_360}) {
    const auto failure = attempt([&] {
      timetable.emplace(rule,
                        ModelClock{calendar, instant_of(calendar, start != nullptr ? *start : Date{2000})});
    });
    if (!failure) return timetable;
    keep_first(first_failure, failure);
  }
  throw Error(Code::invalid, rule.place, ": ", first_failure.value().message);
}

}  // namespace

Key streams_section(std::vector<StreamRule>& streams) {
  const auto stream = [&streams](const std::string& name) {
    check_name("stream", name);
    const auto found = std::ranges::find(streams, name, &StreamRule::name);
    if (found != streams.end()) return stream_section(*found);
    if (std::ssize(streams) == limits::streams)
      throw Error(Code::limit, "too many streams: the limit is ", limits::streams);
    return stream_section(streams.emplace_back(StreamRule{.name = name}));
  };
  return {.name = "streams", .help = {"Rules that turn a model's fields into files."}, .named = stream};
}

void expand_streams(Settings& settings) {
  for (StreamRule& rule : std::exchange(settings.streams, {})) {
    std::vector<OutputRule> outputs = rule.content.outputs.value_or(std::vector<OutputRule>{});
    const bool has_entries = !outputs.empty();
    std::erase_if(outputs, [](const OutputRule& output) { return !output.is_enabled; });
    if (!rule.is_enabled || (has_entries && outputs.empty())) {
      settings.fields.disabled_streams.push_back(std::move(rule));
      continue;
    }
    if (has_entries) rule.content.outputs = outputs;
    check_outputs(rule);
    std::vector<StreamRule> separate;
    for (const OutputRule& output : outputs) {
      if (!output.offset) continue;
      if (outputs.size() > 1 && !PathTemplate(rule.path_template()).has("field")) {
        throw Error(Code::invalid, output.place,
                    ": a field with its own 'offset' has its own times, so it needs files of its own; "
                    "put {field} into the stream's path, or give the field another stream");
      }
      StreamRule& own = separate.emplace_back(rule);
      own.parent = std::exchange(own.name, cat(rule.name, '.', output.variable()));
      own.timing.offset = *output.offset;
      own.content.outputs = {output};
    }
    if (!separate.empty())
      std::erase_if(*rule.content.outputs, [](const OutputRule& each) { return each.offset.has_value(); });
    if (separate.empty() || !rule.content.outputs->empty()) settings.streams.push_back(std::move(rule));
    std::ranges::move(separate, std::back_inserter(settings.streams));
  }
  if (std::ssize(settings.streams) > limits::streams)
    throw Error(Code::limit, "too many streams: the limit is ", limits::streams,
                ", and a field with its own offset counts as one");
}

void check_streams(const std::vector<StreamRule>& streams) {
  // Streams without a context may turn out to be for different ones, and those with dates of their own for
  // different times. Then each context looks again, at its first step.
  std::map<std::string, PathClaims> claims;
  for (const StreamRule& rule : streams) {
    check_timing(rule);
    const auto timetable = sample_timetable(rule);
    if (!timetable || (rule.content.outputs && rule.content.outputs->empty())) continue;
    const std::vector<OutputRule> outputs = rule.content.outputs.value_or(std::vector<OutputRule>{});
    const bool has_variable_files = timetable->has_file_for_each_variable() && !outputs.empty();
    for (const std::string& context :
         rule.contexts.empty() ? std::vector<std::string>{"CONTEXT"} : rule.contexts) {
      const bool may_differ = rule.timing.start || rule.timing.end;
      const bool is_open = rule.contexts.empty() && PathTemplate(rule.path_template()).has("context");
      std::string conflicting = is_open && !outputs.empty() ? cat("field ", outputs[0].field) : "";
      if (rule.file.group) conflicting = cat("member ", context);  // The members mean to share their files.
      PathClaims& peers =
          claims[may_differ ? cat("stream ", rule.name, rule.file.group ? context : "") : conflicting];
      for (std::size_t i = 0; i < (has_variable_files ? outputs.size() : 1); ++i)
        peers.add(rule, *timetable,
                  {rule.file.group.value_or(context), rule.given_name(),
                   has_variable_files ? outputs[i].variable() : ""});
    }
  }
}

}  // namespace sluice::internal::config

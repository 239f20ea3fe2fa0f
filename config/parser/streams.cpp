#include "config/parser/streams.hpp"

#include <algorithm>
#include <cmath>

#include "config/parser/shell_words.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"
#include "protocol/model/schema_rules.hpp"

namespace sluice::internal::config {
namespace {

auto name_parser(std::string_view kind) {
  return [kind](std::string_view text) {
    check_name(kind, text);
    return std::string(text);
  };
}

/// Numbers stay numbers unless they are quoted. But "units: 1" is text, as CF wants it.
Attribute parse_attribute(const std::string& name, const std::vector<Key::Scalar>& scalars) {
  std::vector<std::string> words;
  std::vector<std::int32_t> integers;
  std::vector<double> numbers;
  for (const auto& [text, is_quoted] : scalars) {
    words.push_back(text);
    if (is_quoted || name == "units") continue;
    attempt(
        [&] { integers.push_back(static_cast<std::int32_t>(parse_integer(text, INT32_MIN, INT32_MAX))); });
    attempt([&] { numbers.push_back(parse_number(text)); });
  }
  if (scalars.empty() || numbers.size() < scalars.size()) return Attribute::of_text(name, join(words, " "));
  return integers.size() == scalars.size() ? Attribute::of_numbers(name, Type::i32, integers)
                                           : Attribute::of_numbers(name, Type::f64, numbers);
}

Key attributes_section(std::vector<Attribute>& attributes) {
  const auto attribute = [&attributes](const std::string& name) {
    check_name("attribute", name);
    return Key{.name = name,
               .help = {"An attribute.", "text"},
               .set_all = [&attributes, name](const std::vector<Key::Scalar>& scalars) {
                 std::erase_if(attributes, [&](const Attribute& each) { return each.name == name; });
                 attributes.push_back(parse_attribute(name, scalars));
               }};
  };
  return {.name = "attributes", .help = {"Attributes. They override the model's."}, .named = attribute};
}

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

Key operation_key(auto& target) {
  Key key = value("operation", target, parse_operation, {"What is computed from each window.", "max"});
  for (const TimeOperation& operation : time_operations()) {
    key.help.choices.emplace_back(operation.name);
    key.help.choices.emplace_back(operation.alias);
  }
  return key;
}

Key output_item(OutputRule& output) {
  Key item = value("field", output.field, name_parser("field"), {"The name of a field.", "U"});
  item.keys = {
      item,
      value("as", output.name, name_parser("variable"), {"Its name in the file.", "tas"}),
      operation_key(output.operation),
      value("type", output.type, parse_type, {"Its type in the file.", "short"}),
      value("optional", output.is_optional, parse_flag, {"Whether the model may lack the field.", "true"}),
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

Key select_section(std::vector<Slice>& slices) {
  const auto slice = [&slices](const std::string& dimension) {
    return Key{dimension,
               {"An index, or a range as in Python.", "0:10:2"},
               [&slices, dimension](std::string_view text) {
                 std::erase_if(slices, [&](const Slice& each) { return each.dimension == dimension; });
                 slices.push_back(Slice::parse(dimension, text));
               }};
  };
  return {.name = "select", .help = {"The indices to keep, by dimension."}, .named = slice};
}

Period parse_every(std::string_view text) {
  const Period period = parse_period(text);
  if (period.count == 0) throw Error(Code::invalid, quote(text), " must be longer than zero");
  return period;
}

Period in_time(Period period) {
  if (period.is_steps()) throw Error(Code::invalid, "it must be a time, and not a number of steps");
  return period;
}

std::string parse_path(std::string_view text) {
  const std::string path = expand_path(text, true);
  static_cast<void>(PathTemplate(path));
  return parse_text(path);
}

Key stream_section(StreamRule& rule) {
  Timing& timing = rule.timing;
  const auto parse_offset = [](std::string_view text) {
    return in_time(parse_period(trim(text) == "0" ? "0 s" : text));
  };
  Key stream = file_section(rule.name, "A stream.", rule.file);
  stream.keys.insert(
      stream.keys.begin(),
      {contexts_list(rule.contexts),
       value("path", rule.path, parse_path,
             {"A template with {context}, {stream}, {field}, {start:FORMAT} and {end:FORMAT}.",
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
       operation_key(rule.content.operation), select_section(rule.content.slices),
       fields_list(rule.content.outputs), attributes_section(rule.content.attributes)});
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

void check_timing(const StreamRule& rule) {
  const Timing& timing = rule.timing;
  const auto refuse = [&](const auto&... parts) { return Error(Code::invalid, rule.place, ": ", parts...); };
  if (PathTemplate(rule.path_template()).has("end") && !timing.split && !timing.end)
    throw refuse("its path has {end}, so it needs a 'split' or an 'end'");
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

void check_streams(const std::vector<StreamRule>& streams) {
  // Streams without a context may turn out to be for different ones, and those with dates of their own for
  // different times. Then each context looks again, at its first step.
  std::map<std::string, PathClaims> claims;
  for (const StreamRule& rule : streams) {
    check_outputs(rule);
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
        peers.add(
            rule, *timetable,
            {rule.file.group.value_or(context), rule.name, has_variable_files ? outputs[i].variable() : ""});
    }
  }
}

}  // namespace sluice::internal::config

#include "config/parser/settings.hpp"

#include <iomanip>
#include <set>

#include "protocol/base/units.hpp"

namespace sluice::internal::config {
namespace {

std::string line(std::string_view key, const std::string& value, std::string_view meaning) {
  return cat(std::left, std::setw(24), key, ' ', std::setw(16), value, ' ', meaning, '\n');
}

std::string_view meaning_of(Existing existing) {
  switch (existing) {
    case Existing::refuse: return "an existing file is an error, and is left alone";
    case Existing::overwrite: return "an existing file is replaced once its successor is complete";
    case Existing::append:
    case Existing::resume: break;
  }
  return "records are added to an existing file";
}

std::string explain(const std::string& prefix, const Encoding& encoding) {
  std::string text;
  if (encoding.compression)
    text += line(prefix + "compression", name_of(*encoding.compression), "done by the backs");
  if (encoding.level) text += line(prefix + "compression_level", cat(*encoding.level), "deflate stops at 9");
  if (const auto digits = encoding.significant_digits) {
    text += line(prefix + "significant_digits", *digits == 0 ? "all" : cat(*digits),
                 "are kept of floats, and all of coordinates");
  }
  return text;
}

std::string explain(const std::string& prefix, const FileOverrides& options) {
  std::string text;
  if (options.format) text += line(prefix + "format", name_of(*options.format), "the netCDF file format");
  if (options.existing)
    text += line(prefix + "existing", name_of(*options.existing), meaning_of(*options.existing));
  if (options.sync) {
    text += *options.sync ? line(prefix + "sync", "true", "an acknowledged frame outlives a power cut")
                          : line(prefix + "sync", "false",
                                 "an acknowledged frame outlives the daemon, but not a power cut");
  }
  text += explain(prefix, options.encoding);
  for (const auto& [name, encoding] : options.variables)
    text += explain(prefix + "variables." + printable(name) + '.', encoding);
  if (options.group) text += line(prefix + "group", printable(*options.group), "its members share each file");
  for (const auto& [key, value] : options.hints) {
    text += line(prefix + "hints." + printable(key), printable(value), "passed to PnetCDF and MPI-IO");
  }
  return text;
}

std::string explain(const std::string& prefix, const RankCounts& rank_counts, bool shows_defaults) {
  const auto one = [&](const char* key, std::optional<std::int32_t> count, const char* meaning,
                       const char* usual) {
    if (count) return line(prefix + key, cat(*count), meaning);
    return shows_defaults ? line(prefix + key, "auto", usual) : "";
  };
  return one("backs_per_node", rank_counts.backs_per_node, "ranks on each node write files",
             "half of each node's ranks write files") +
         one("crew_size", rank_counts.crew_size, "backs at most share one file", "all backs share each file");
}

std::string explain(const std::vector<ServiceSettings>& services) {
  std::string text;
  for (const auto& [name, ranks, rank_counts] : services) {
    const std::string prefix = "server.services." + printable(name) + '.';
    text +=
        line(prefix + "ranks", ranks ? cat(*ranks) : "auto",
             ranks ? "daemon ranks serve the contexts that pick it" : "it shares the ranks that are left");
    text += explain(prefix, rank_counts, false);
  }
  return text;
}

std::string explain(std::string_view indent, const std::vector<Attribute>& attributes) {
  std::string text;
  for (const Attribute& attribute : attributes)
    text += cat(indent, "Attribute ", quote(attribute.name), " = ", describe_values(attribute), '\n');
  return text;
}

std::string explain(std::string_view indent, const std::vector<Slice>& slices) {
  std::string text;
  for (const Slice& slice : slices)
    text += cat(indent, "Only the indices ", slice.text(), " along ", quote(slice.dimension), ".\n");
  return text;
}

std::string explain(const OutputRule& output, Operation usual) {
  const Operation operation = output.operation.value_or(usual);
  return cat("  ", printable(output.variable()), ": ", name_of(operation), " of field ", quote(output.field),
             output.type ? cat(", as ", name_of(*output.type)) : "",
             output.packing
                 ? cat(", packed with scale ", output.packing->scale, " and offset ", output.packing->offset)
                 : "",
             output.weights.empty() ? "" : ", weighted by " + quote(output.weights.text),
             output.levels ? ", on " + output.levels->text() : "",
             output.grid.empty() ? "" : ", on the grid " + quote(output.grid.text),
             output.is_optional ? ", if the model has it" : "", '\n', explain("    ", output.slices),
             explain("    ", output.encoding), explain("    ", output.attributes));
}

std::string all_files(const StreamRule& rule, const SampleRun& run) {
  constexpr std::size_t most = 100'000;
  const ModelClock clock{run.calendar, instant_of(run.calendar, run.start)};
  const Timetable timetable(rule, clock);
  const Instant end = resolve(run.end.value(), clock);
  std::vector<std::string> variables;
  for (const OutputRule& output : rule.content.outputs.value_or(std::vector<OutputRule>{}))
    variables.push_back(output.variable());
  if (variables.empty() || !timetable.has_file_for_each_variable()) variables = {"FIELD"};
  std::string text = cat("  Files of a run from ", clock.format(clock.start), " to ", clock.format(end),
                         " in the calendar ", name_of(run.calendar), ":\n");
  // An instant at the very start belongs to the file that ends there.
  const auto is_instant = [&](const OutputRule& each) {
    return each.operation.value_or(rule.content.operation) == Operation::instant;
  };
  const bool has_instants_alone =
      std::ranges::all_of(rule.content.outputs.value_or(std::vector<OutputRule>(1)), is_instant);
  const Timetable::FileSpan initial = timetable.span_of(clock.start);
  const bool has_initial_file = has_instants_alone && rule.timing.split && initial.end == clock.start &&
                                timetable.begin() == clock.start;
  for (const std::string& context : rule.contexts.empty() || rule.file.group
                                        ? std::vector{rule.file.group.value_or(run.context)}
                                        : rule.contexts) {
    for (const std::string& variable : variables) {
      const PathTemplate::Names names{context, rule.given_name(), variable};
      if (has_initial_file)
        text += cat("    ", printable(timetable.path_of(names, initial)),
                    " (if the model puts its initial state)\n");
      const auto paths = timetable.first_paths(names, most + 1, end);
      if (paths.size() > most)
        throw Error(Code::limit, "it has more than ", most, " files, which are too many to list");
      for (const std::string& path : paths) text += cat("    ", printable(path), '\n');
    }
  }
  return text;
}

std::string explain(const FieldRules& rules) {
  std::string text;
  for (const GridRule& grid : rules.grids) text += cat("\nGrid ", quote(grid.name), ": ", grid.text(), ".\n");
  std::vector<Located> names;
  for (const DerivedRule& rule : rules.derived) {
    text +=
        cat("\nDerived field ", quote(rule.name), ": ", rule.text(), '\n', explain("  ", rule.attributes));
    names.push_back({rule.name});
  }
  std::set<std::string> needed;
  for (const Located& each : rules.model_fields_of(names)) needed.insert(printable(each.text));
  needed.erase(std::string(pi_name));
  if (!needed.empty())
    text += cat("\nThe derived fields are made from the model's ", join({needed.begin(), needed.end()}, ", "),
                ".\n");
  for (const InputRule& input : rules.inputs) {
    text += cat(
        "\nInput ", quote(input.name), ": variable ", quote(input.variable), " of ", quote(input.path),
        ".\n  Between records: ", interpolation_names().at(static_cast<std::size_t>(input.interpolation)),
        ". Beyond them: ", outside_names().at(static_cast<std::size_t>(input.outside)), '.',
        input.units.empty() ? "" : cat(" Its units are ", quote(input.units), '.'),
        input.method ? cat(" Regridded by the method ", name_of(*input.method), '.') : "",
        input.map_file.empty() ? "" : cat(" Regridded by the map file ", quote(input.map_file), '.'), '\n');
  }
  for (const StreamRule& rule : rules.disabled_streams)
    text += cat("\nStream ", quote(rule.name), " is not enabled.\n");
  return text;
}

std::string first_files(const StreamRule& rule, const SampleRun& run) {
  const Timetable timetable(rule, {run.calendar, instant_of(run.calendar, run.start)});
  const std::string field = rule.content.outputs ? rule.content.outputs->front().variable() : "FIELD";
  std::string text =
      cat("  First files of a run from ", format_date(run.start), " in the calendar ", name_of(run.calendar),
          timetable.has_file_for_each_variable() ? ", and likewise for each variable:\n" : ":\n");
  const auto paths =
      timetable.first_paths({rule.file.group.value_or(rule.contexts.empty() ? run.context : rule.contexts[0]),
                             rule.given_name(), field},
                            3);
  for (const std::string& path : paths) text += cat("    ", printable(path), '\n');
  return paths.empty() ? text + "    none, since it has ended by then\n" : text;
}

std::string explain(const StreamRule& rule, const SampleRun& run) {
  const Timing& timing = rule.timing;
  if (rule.content.outputs && rule.content.outputs->empty()) {
    return cat("Stream ", quote(rule.name), " lets the context ", printable(join(rule.contexts, " and ")),
               " run without output.\n");
  }
  std::string text =
      cat("Stream ", quote(rule.name), ", for ",
          rule.contexts.empty() ? "every context that has its fields"
                                : "the context " + printable(join(rule.contexts, " and ")),
          ": a record ", timing.windows_text(),
          timing.split ? ", in a new file every " + format_period(*timing.split) : ", in one file",
          timing.start ? ", from " + format_moment(*timing.start) : "",
          timing.end ? ", until " + format_moment(*timing.end) : "", ".\n");
  for (const OutputRule& output : rule.content.outputs.value_or(std::vector<OutputRule>{}))
    text += explain(output, rule.content.operation);
  if (!rule.content.outputs) text += cat("  ", name_of(rule.content.operation), " of every field\n");
  text += explain("  ", rule.content.slices);
  if (!rule.content.grid.empty()) text += cat("  All on the grid ", quote(rule.content.grid.text), ".\n");
  if (timing.cycle)
    text += cat("  Each window has a record for each ", format_period(*timing.cycle), " of the day.\n");
  text += cat("  Times count ",
              timing.time_unit == Period::Unit::second ? "" : time_unit_name(timing.time_unit) + ' ', "from ",
              timing.epoch ? format_date(*timing.epoch) : "the run's start",
              ", and reductions are stamped at the ", name_of(timing.stamping), " of their windows.\n");
  text += explain("  ", rule.content.attributes);
  // The dates may be those of another calendar than the sample's.
  if (const auto failure = attempt([&] { text += run.end ? all_files(rule, run) : first_files(rule, run); }))
    text += cat("  For a run like the sample: ", failure->message, ". See --calendar and --start.\n");
  return text;
}

}  // namespace

std::string explain(const Settings& settings, const SampleRun& run) {
  const ServerSettings& server = settings.server;
  const ClientDefaults& client = settings.client;
  const FileOptions files = settings.rules.files.over({});
  std::string text = cat(
      line("server.contact", printable(server.contact), "where separately launched clients find the daemon"),
      line("server.listen", printable(server.listen),
           server.listen == "local" ? "they must run on the daemon's host" : "they reach the daemon there"),
      server.connect == Connect::port
          ? line("server.connect", "port", "contexts join the daemon through an MPI port")
          : line("server.connect", "world", "contexts in the daemon's launch join it through MPI_COMM_WORLD"),
      explain("server.", server.rank_counts, true), explain(server.services),
      line("server.spare", cat(server.spare_ranks), "ranks are kept for 'sluice service'"),
      line("server.memory", format_size(server.memory_bytes), "the cap on each daemon rank's buffers"),
      line("server.timeout", format_duration(client.timeout), "the longest wait without progress"),
      line("server.poll.control", format_duration(server.poll_control), "between looks for new clients"),
      line("server.poll.idle", format_duration(server.poll_idle),
           "the longest sleep while MPI messages are likely"),
      line("server.input.cache", format_size(server.cache_bytes),
           "of input that each back keeps for equal reads"),
      server.sharing == Sharing::node
          ? line("server.input.sharing", "node", "each node reads all that it needs")
          : line("server.input.sharing", "exchange", "each node reads a part, and sends the others theirs"),
      line("client.buffer", format_size(client.buffer_bytes), "the cap on each rank's staging buffer"),
      line("client.transport", name_of(client.transport),
           client.transport == Transport::automatic
               ? "shm on a front's host; else push in one launch, and tcp in two"
               : "for every rank"),
      explain("files.",
              {files.format, files.existing, files.sync, files.hints, {}, files.encoding, files.variables}));
  for (const auto& [name, overrides] : settings.rules.collections) {
    text += explain("collections." + printable(name) + '.', overrides);
  }
  text += line("log.level", settings.log_level, "the least severe messages that are shown");
  for (const GroupRule& group : settings.rules.groups) {
    text += cat(
        "\nGroup ", quote(group.name), " of the contexts ", printable(join(group.members, ", ")), ".\n  ",
        group.is_coupled ? "Each brings its own fields" : "Each has its index along 'member'", ", and has ",
        format_duration(group.wait_for.value_or(client.timeout)), " to connect after the first.\n");
  }
  text += explain(settings.fields);
  for (const StreamRule& rule : settings.streams)
    text += '\n' + explain(rule, run) + explain("  ", rule.file);
  return text;
}

}  // namespace sluice::internal::config

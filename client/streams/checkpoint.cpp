#include "client/streams/checkpoint.hpp"

#include <algorithm>

namespace sluice::client {
namespace {

constexpr std::size_t progress_numbers = 3;

/// All that must be the same for a stream to go on, a line for each item.
std::vector<std::string> signature_of(Stream& stream) {
  const Timing& timing = stream.rule().timing;
  const Timetable& timetable = stream.timetable();
  std::vector<std::string> lines{
      "every " + format_period(timing.every),
      timing.split ? "split " + format_period(*timing.split) : "no split",
      timing.offset.count > 0 ? "offset " + format_period(timing.offset) : "no offset",
      timing.start ? "start " + format_moment(*timing.start) : "no start",
      timing.end ? "end " + format_moment(*timing.end) : "no end",
      "epoch " + timetable.clock().format(timetable.epoch()),
      "stamp " + name_of(timing.stamping),
      timetable.has_file_for_each_variable() ? "a file for each variable" : "one file for all variables"};
  for (const Slice& slice : stream.rule().content.slices)
    lines.push_back(cat("the indices ", slice.text(), " along ", quote(slice.dimension)));
  for (const StreamFile& file : stream.files()) {
    for (const StreamVariable& variable : file.variables()) {
      const VariablePlan& plan = variable.plan();
      const auto& packing = plan.rule.packing;
      lines.push_back(cat("variable ", quote(plan.rule.variable()), ", ", name_of(plan.type()),
                          describe(variable.selected().shape),
                          packing ? cat(" packed by ", packing->scale, " and ", packing->offset) : "", ", ",
                          plan.operation ? name_of(*plan.operation) : "copy", " of field ",
                          quote(plan.rule.field)));
    }
  }
  return lines;
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  for (std::size_t first = 0; first < text.size(); first += lines.back().size() + 1)
    lines.emplace_back(text.substr(first, text.find('\n', first) - first));
  return lines;
}

/// Calls `visit` with each variable that has an accumulator, and the start of its names in the checkpoint.
template <class Visitor>
void for_each_reduced(Stream& stream, const std::string& prefix, const Visitor& visit) {
  int number = 0;
  for (StreamFile& file : stream.files()) {
    for (StreamVariable& variable : file.variables()) {
      if (variable.accumulator() != nullptr) visit(variable, cat(prefix, '_', number++));
    }
  }
}

/// Streams may select differently along one dimension, so each has its own.
class Saver {
 public:
  explicit Saver(Context& context)
      : context_(context),
        collection_(context.define_collection("checkpoint", options(context), Scope::context)) {}

  void note(const Attribute& attribute) { context_.set_attribute(collection_, attribute); }

  void add(Stream& stream, const std::string& prefix) {
    const auto [opened, edge, steps] = stream.progress();
    std::vector<std::int64_t> state{opened, edge, steps};
    for (StreamFile& file : stream.files()) {
      const std::string path = stream.next_path(file);
      state.push_back(path.empty() ? 0 : file.secure(path));
    }
    note(Attribute::of_text(prefix + "_name", stream.rule().name));
    note(Attribute::of_text(prefix + "_rule", join(signature_of(stream), "\n")));
    note(Attribute::of_numbers(prefix + "_state", Type::i64, state));
    std::map<Id, Id> layouts{{no_layout, no_layout}};
    for_each_reduced(stream, prefix, [&](StreamVariable& variable, const std::string& name) {
      const Selected& selected = variable.selected();
      if (!layouts.contains(selected.layout_id))
        layouts[selected.layout_id] =
            layouts_.emplace_back(context_.adopt_layout(selected.layout.plain('_' + prefix)));
      std::string dimensions;
      for (const auto& [dimension, length] : selected.shape) {
        context_.define_dimension(collection_, {cat(dimension, '_', prefix), length});
        dimensions += cat(dimension, '_', prefix, ' ');
      }
      const auto define = [&](const char* suffix, Type type) {
        return context_.define_variable(collection_, name + suffix, type, dimensions,
                                        layouts.at(selected.layout_id));
      };
      saved_.push_back({&variable, define("_values", Type::f64),
                        variable.accumulator()->has_weights() ? define("_weights", Type::i64) : 0});
    });
  }

  Ticket write(const std::string& path) {
    const Id whole = context_.define_variable(collection_, "whole", Type::i32, "", no_layout);
    context_.begin(collection_, path, 0);
    const std::int32_t yes = 1;
    context_.put(whole, static_cast<int>(Type::i32), &yes, 1);
    for (const auto& [variable, values, weights] : saved_) {
      if (variable->failure()) context_.spoil(values, *variable->failure());
      Accumulator& accumulator = *variable->accumulator();
      const std::int64_t count = std::ssize(accumulator.values());
      if (!variable->failure())
        context_.put(values, static_cast<int>(Type::f64), accumulator.values().data(), count);
      if (weights != 0)
        context_.put(weights, static_cast<int>(Type::i64), accumulator.weights().data(), count);
    }
    context_.commit(collection_);
    const Ticket ticket = context_.close_file(collection_);
    context_.tickets().cover_output(ticket);
    return ticket;
  }

  void free() {
    context_.free(collection_);
    for (const Id layout : layouts_) context_.free(layout);
  }

 private:
  struct Saved {
    StreamVariable* variable;
    Id values;
    Id weights;
  };

  static FileOptions options(const Context& context) {
    FileOptions options = context.agreement().rules.resolve("checkpoint", {});
    options.format = Format::cdf5;
    options.existing = Existing::overwrite;
    options.group.clear();
    options.encoding = {};
    return options;
  }

  Context& context_;
  Id collection_;
  std::vector<Id> layouts_;
  std::vector<Saved> saved_;
};

}  // namespace

Ticket Checkpoint::save(Context& context, const std::string& path, ModelClock clock, Instant time,
                        std::deque<Stream>& streams) {
  Saver saver(context);
  Ticket ticket = 0;
  const auto failure = attempt([&] {
    saver.note(Attribute::of_numbers("sluice_checkpoint", Type::i64, std::vector{version}));
    saver.note(Attribute::of_text("calendar", name_of(clock.calendar)));
    saver.note(Attribute::of_text("start", clock.format(clock.start)));
    saver.note(Attribute::of_numbers("microseconds", Type::i64, std::vector{time - clock.start}));
    for (std::size_t i = 0; i < streams.size(); ++i) saver.add(streams[i], cat('s', i));
    ticket = saver.write(path);
  });
  saver.free();
  raise_if(failure);
  return ticket;
}

Checkpoint::Checkpoint(Context& context, std::string path)
    : context_(context), path_(std::move(path)), header_(context.inquire(path_, {})) {
  if (find_attribute(header_.attributes, "sluice_checkpoint") == nullptr)
    throw Error(Code::mismatch, quote(path_), " is not a checkpoint of Sluice's");
  if (const std::int64_t found = numbers("sluice_checkpoint", 1)[0]; found != version)
    throw misfit("has format version ", found, ", and this Sluice reads version ", version);
  std::int32_t whole = 0;
  context.wait(context.prefetch({path_, "whole"}, {.decoding = {Type::i32, false}},
                                {no_layout, reinterpret_cast<std::byte*>(&whole), 1}));
  if (whole != 1) throw misfit("is incomplete: writing it had failed");
  if (const auto failure = attempt([&] {
        clock_.calendar = parse_calendar(attribute("calendar").text());
        clock_.start = instant_of(clock_.calendar, parse_date(attribute("start").text()));
      }))
    throw misfit("is damaged: ", failure->message);
  const Micros elapsed = numbers("microseconds", 1)[0];
  if (elapsed < 0 || elapsed > clock_.longest_run()) throw misfit("is damaged: its time is out of range");
  time_ = clock_.start + elapsed;
}

const Attribute& Checkpoint::attribute(const std::string& name) const {
  const Attribute* found = find_attribute(header_.attributes, name);
  if (found == nullptr) throw misfit("is damaged: it lacks the attribute ", quote(name));
  return *found;
}

std::vector<std::int64_t> Checkpoint::numbers(const std::string& name, std::size_t count) const {
  const Attribute& found = attribute(name);
  if (found.type != Type::i64 || found.values.size() != count * sizeof(std::int64_t))
    throw misfit("is damaged: its attribute ", quote(name), " has the wrong type or length");
  std::vector<std::int64_t> values(count);
  std::memcpy(values.data(), found.values.data(), found.values.size());
  return values;
}

std::map<std::string, std::string> Checkpoint::match(std::deque<Stream>& streams) const {
  std::map<std::string, std::string> prefixes;
  for (int i = 0; find_attribute(header_.attributes, cat('s', i, "_name")) != nullptr; ++i) {
    const std::string name(attribute(cat('s', i, "_name")).text());
    prefixes[name] = cat('s', i);
    if (std::ranges::none_of(streams, [&](const Stream& stream) { return stream.rule().name == name; }))
      throw misfit("does not fit the configuration: it has the stream ", quote(name),
                   ", which this context has not");
  }
  for (Stream& stream : streams) {
    const std::string& name = stream.rule().name;
    if (!prefixes.contains(name))
      throw misfit("does not fit the configuration: it lacks the stream ", quote(name));
    const std::vector<std::string> saved = lines_of(attribute(prefixes[name] + "_rule").text());
    const std::vector<std::string> wanted = signature_of(stream);
    const auto [theirs, ours] = std::ranges::mismatch(saved, wanted);
    if (theirs == saved.end() && ours == wanted.end()) continue;
    throw misfit("does not fit the configuration: its stream ", quote(name), " has ",
                 theirs == saved.end() ? "no further variable" : printable(*theirs), ", but ",
                 stream.rule().place, " has ", ours == wanted.end() ? "no further variable" : *ours);
  }
  return prefixes;
}

void Checkpoint::read_accumulators(Stream& stream, const std::string& prefix) const {
  for_each_reduced(stream, prefix, [&](StreamVariable& variable, const std::string& name) {
    const Selected& selected = variable.selected();
    ReadOptions options{.dimensions = std::vector<std::string>()};
    for (const Dimension& dimension : selected.layout.dimensions())
      options.dimensions->push_back(cat(dimension.name, '_', prefix));
    const auto read = [&](const char* suffix, Type type, void* data) {
      options.decoding = {type, false};
      const std::int64_t count = selected.sampler.count();
      const Destination destination{selected.layout_id, count > 0 ? static_cast<std::byte*>(data) : nullptr,
                                    count};
      context_.wait(context_.prefetch({path_, name + suffix}, options, destination));
    };
    Accumulator& accumulator = *variable.accumulator();
    read("_values", Type::f64, accumulator.values().data());
    if (!accumulator.has_weights()) return;
    std::vector<Micros> weights(accumulator.values().size());
    read("_weights", Type::i64, weights.data());
    accumulator.set_weights(std::move(weights));
  });
}

void Checkpoint::load(std::deque<Stream>& streams) const {
  const auto prefixes = match(streams);
  std::deque<std::int64_t> records;
  for (Stream& stream : streams) {
    const std::string& prefix = prefixes.at(stream.rule().name);
    const auto state = numbers(prefix + "_state", progress_numbers + stream.files().size());
    const Stream::Progress progress{state[0], state[1], state[2]};
    if (!stream.resume(progress, time_) || std::ranges::any_of(std::span(state).subspan(progress_numbers),
                                                               [](std::int64_t count) { return count < 0; }))
      throw misfit("is damaged: the state of its stream ", quote(stream.rule().name), " makes no sense");
    records.insert(records.end(), state.begin() + progress_numbers, state.end());
    read_accumulators(stream, prefix);
  }
  for (Stream& stream : streams) {
    // Any later file is from a run that went on from here before.
    FileOptions options = context_.agreement().options_of(stream.rule());
    options.existing = options.replacing();
    stream.define(options);
  }
  declare_to_groups(context_, streams);
  for (Stream& stream : streams) {
    for (StreamFile& file : stream.files()) {
      if (const auto ticket = file.resume(stream.next_path(file), records.front())) context_.wait(*ticket);
      records.pop_front();
    }
  }
}

}  // namespace sluice::client

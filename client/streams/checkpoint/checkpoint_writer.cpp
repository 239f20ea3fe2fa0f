#include "client/streams/checkpoint/checkpoint_writer.hpp"

#include <cmath>

namespace sluice::internal::client {
namespace {

/// Adds the nodes that hold a node's open window, each with what the names of its arrays start with.
void add_state(const GraphBuilder& builder, const Node& node, const std::string& prefix,
               std::vector<StatefulNode>& nodes) {
  for (const auto& [each, suffix] : builder.state_of(node)) nodes.emplace_back(each, prefix + suffix);
}

SavedStream describe_stream(const GraphBuilder& builder, const StreamSet::Stream& stream, std::size_t index,
                            std::vector<StatefulNode>& nodes) {
  const FileSink& first = *stream.sinks.front();
  const Windows& windows = first.windows();
  SavedStream saved{first.rule().name, rule_lines(first.rule(), first.timetable()), windows.position(),
                    windows.has_reductions(), windows.has_ended()};
  std::set<std::string> seen;  // With a file for each variable, several may have the same coordinate.
  std::size_t reductions = 0;
  for (FileSink* sink : stream.sinks) {
    saved.files.push_back({sink->names().field, sink->secure()});
    for (std::size_t i = 0; i < sink->variables().size(); ++i) {
      const OutputVariable& variable = sink->variables()[i];
      const std::string definition = definition_of(variable.plan());
      if (!seen.insert(definition).second) continue;
      const bool has_arrays = !builder.state_of(variable.node()).empty() && !saved.has_ended;
      const std::string arrays = has_arrays ? array_prefix(index, reductions++) : "";
      const std::string units = text_of(variable.plan().field->variable().attributes, "units");
      saved.variables.push_back({definition, printable(units), sink->state_of(i), arrays});
      if (has_arrays) add_state(builder, variable.node(), arrays, nodes);
    }
  }
  return saved;
}

/// The checkpoint's collection. Each node saves into it twice: first to define its arrays, then to put them.
class CheckpointFile final : private StateArchive {
 public:
  CheckpointFile(Context& context, const std::string& run)
      : context_(context), collection_(context.define_checkpoint(options(context, run))) {}

  Ticket write(const std::string& path, const SavedRun& saved, const std::vector<StatefulNode>& nodes) {
    for (const Attribute& attribute : saved.to_attributes()) context_.set_attribute(collection_, attribute);
    for (const StatefulNode& node : nodes) save(node);
    const Id whole = context_.define_variable(collection_, "whole", Type::i32, "", no_layout);
    context_.begin(collection_, path, 0);
    is_in_frame_ = true;
    const std::int32_t yes = 1;
    context_.put(whole, static_cast<int>(Type::i32), &yes, 1);
    for (const StatefulNode& node : nodes) {
      if (const auto failure = save(node)) context_.fail_open_frame(whole, *failure);
    }
    context_.commit(collection_);
    const Ticket ticket = context_.close_file(collection_);
    context_.tickets().cover_output(ticket);
    return ticket;
  }

  void free() {
    context_.free(collection_);
    for (const auto& [cells, layout] : layouts_) context_.free(layout);  // The streams keep their cells.
  }

 private:
  static FileOptions options(const Context& context, const std::string& run) {
    FileOptions options = context.setup().rules.resolve("checkpoint", {});
    options.format = Format::cdf5;
    options.existing = Existing::overwrite;
    options.group.clear();
    options.encoding = {};
    options.run = run;
    return options;
  }

  /// Gives the failure that has left the node's state incomplete, if any.
  std::optional<Failure> save(const StatefulNode& node) {
    current_ = node;
    auto failure = attempt([&] { node.first->save(*this); });
    raise_if(definition_failure_);
    context_.throw_if_failed();
    return failure;
  }

  void values(std::string_view name, std::span<double> array) override {
    add(name, Type::f64, array.data(), std::ssize(array));
  }
  void durations(std::string_view name, std::span<Micros> array) override {
    add(name, Type::i64, array.data(), std::ssize(array));
  }

  void add(std::string_view suffix, Type type, const void* data, std::int64_t count) {
    const std::string name = cat(current_.second, '_', suffix);
    if (is_in_frame_) return context_.put(variables_.at(name), static_cast<int>(type), data, count);
    keep_first(definition_failure_, attempt([&] { variables_[name] = define(name, type); }));
  }

  /// Streams may select differently along one dimension. Those that leave the same lengths share dimensions.
  Id define(const std::string& name, Type type) {
    const ArrayDescription& array = current_.first->array();
    const std::vector<Dimension> distributed = array.layout.dimensions();
    const std::size_t shape = shapes_.try_emplace(describe(distributed), shapes_.size()).first->second;
    const std::string suffix = cat("_shape", shape);
    std::string dimensions;
    for (const auto& [dimension, length] : array.shape) {
      const bool is_distributed = std::ranges::count(distributed, dimension, &Dimension::name) > 0;
      const std::string own = is_distributed ? dimension + suffix : cat(dimension, '_', length);
      context_.define_dimension(collection_, {own, length});
      dimensions += own + ' ';
    }
    const Cells* cells = array.layout.cells().get();
    if (!distributed.empty() && !layouts_.contains(cells))
      layouts_[cells] = context_.adopt_layout(array.layout.plain(suffix));
    const Id id = context_.define_variable(collection_, name, type, dimensions,
                                           distributed.empty() ? no_layout : layouts_.at(cells));
    if (type == Type::f64) {
      context_.set_attribute(
          id, Attribute::of_numbers(std::string(fill_attribute), type, std::vector{std::nan("")}));
    }
    return id;
  }

  Context& context_;
  Id collection_;
  std::map<std::string, std::size_t> shapes_;
  std::map<const Cells*, Id> layouts_;
  std::map<std::string, Id> variables_;
  StatefulNode current_;
  bool is_in_frame_ = false;
  std::optional<Failure> definition_failure_;
};

}  // namespace

Ticket write_checkpoint(Context& context, const std::string& path, SavedRun saved, StreamSet& streams) {
  std::vector<StatefulNode> nodes;
  for (const StreamSet::Stream& stream : streams.streams())
    saved.streams.push_back(describe_stream(streams.builder(), stream, saved.streams.size(), nodes));
  for (const auto& [derivation, windows, node] : streams.builder().derived_windows()) {
    const std::size_t before = nodes.size();
    if (node->may_want(0)) add_state(streams.builder(), *node, cat('d', saved.derivations.size()), nodes);
    saved.derivations.push_back({derivation->definition, derivation->timing.value().windows_text(),
                                 windows->position(), nodes.size() > before});
  }
  // The daemon does not know the layouts of results that are not written as they are.
  for (const auto& [node, prefix] : nodes) streams.layout_id(node->array().layout);
  CheckpointFile file(context, saved.run);
  Ticket ticket = 0;
  const auto failure = attempt([&] { ticket = file.write(path, saved, nodes); });
  file.free();
  raise_if(failure);
  return ticket;
}

}  // namespace sluice::internal::client

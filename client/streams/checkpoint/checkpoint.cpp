#include "client/streams/checkpoint/checkpoint.hpp"

#include <algorithm>

namespace sluice::internal::client {
namespace {

/// Reads one node's arrays.
class ArrayReader final : public StateArchive {
 public:
  ArrayReader(Context& context, const Checkpoint& checkpoint, const Header& header,
              const ArrayDescription& array, Id layout, std::string prefix)
      : context_(context),
        checkpoint_(checkpoint),
        header_(header),
        array_(array),
        layout_(layout),
        prefix_(std::move(prefix)) {}

  void values(std::string_view name, std::span<double> array) override {
    read(name, {Type::f64}, std::as_writable_bytes(array));
  }
  void durations(std::string_view name, std::span<Micros> array) override {
    read(name, {Type::i64, true, Bytes(sizeof(Micros))}, std::as_writable_bytes(array));
  }

 private:
  void read(std::string_view suffix, const Decoding& decoding, std::span<std::byte> bytes) const {
    const std::string name = cat(prefix_, '_', suffix);
    const auto stored = std::ranges::find(header_.variables, name, &Variable::name);
    if (stored == header_.variables.end() || stored->dimensions.size() != array_.shape.size())
      throw checkpoint_.mismatch("is damaged: its variable ", quote(name),
                                 " is absent, or has another shape");
    ReadOptions options{std::vector<std::string>(), decoding};
    const std::vector<Dimension> distributed = array_.layout.dimensions();
    for (std::size_t d = 0; d < array_.shape.size(); ++d) {
      if (std::ranges::count(distributed, array_.shape[d]) > 0)
        options.dimensions->push_back(stored->dimensions[d].name);
    }
    context_.wait(context_.prefetch({checkpoint_.path(), name}, options,
                                    {layout_, bytes.empty() ? nullptr : bytes.data(), array_.count}));
  }

  Context& context_;
  const Checkpoint& checkpoint_;
  const Header& header_;
  const ArrayDescription& array_;
  Id layout_;
  std::string prefix_;
};

}  // namespace

Checkpoint::Checkpoint(Context& context, std::string path)
    : context_(context), path_(std::move(path)), header_(context.inquire(path_, {})) {
  naming_itself([&] { saved_ = SavedRun::from_attributes(header_.attributes); });
  std::int32_t whole = 0;
  context.wait(context.prefetch({path_, "whole"}, {.decoding = {Type::i32, false}},
                                {no_layout, reinterpret_cast<std::byte*>(&whole), 1}));
  if (whole != 1) throw mismatch("is incomplete: writing it had failed");
  const std::string& own = context.setup().name;
  if (saved_.version > 1 && saved_.context != own) {
    throw mismatch(
        "is of the context ", quote(saved_.context), ", but this one is ", quote(own),
        ". Give each context its own checkpoint. A new run that starts from another's state restores "
        "none, and sets its clock to its own start");
  }
}

void Checkpoint::load(StreamSet& streams) const {
  std::set<const Node*> loaded;
  const auto load_state = [&](const Node& last, const std::string& prefix) {
    for (const auto& [node, suffix] : streams.builder().state_of(last)) {
      if (!loaded.insert(node).second) continue;
      ArrayReader reader(context_, *this, header_, node->array(), streams.layout_id(node->array().layout),
                         prefix + suffix);
      node->restore(reader);
    }
  };
  for (const GraphBuilder::DerivedWindow& each : streams.builder().derived_windows()) {
    const auto found =
        std::ranges::find(saved_.derivations, each.derivation->definition, &SavedDerivation::definition);
    if (found != saved_.derivations.end() && found->has_arrays)
      load_state(*each.node, cat('d', found - saved_.derivations.begin()));
  }
  std::set<std::string> names;
  for (const StreamSet::Stream& stream : streams.streams()) {
    names.insert(stream.plan.rule->name);
    for (const FileSink* sink : stream.sinks) {
      for (const OutputVariable& variable : sink->variables()) {
        const SavedVariable* state = stream.match.value().state_of(variable.plan());
        if (state != nullptr && !state->arrays.empty()) load_state(variable.node(), state->arrays);
      }
    }
    for (const std::string& change : stream.match.value().changes()) streams.log(Severity::warning, change);
  }
  for (const SavedStream& stream : saved_.streams) {
    if (names.contains(stream.name)) continue;
    streams.log(Severity::warning, cat("the checkpoint's stream ", quote(stream.name),
                                       " is gone from the configuration, so its open window is dropped"));
  }
}

}  // namespace sluice::internal::client

#include "client/streams/run/stream_set.hpp"

#include <algorithm>
#include <utility>

#include "client/streams/plan/cf_references.hpp"

namespace sluice::internal::client {

StreamSet::StreamSet(const ModelAccess& model, std::string run, ModelClock clock, const SavedRun* saved)
    : environment_{model.context, model.definitions},
      catalogue_(model.context.setup().field_rules, model.fields,
                 model.definitions.unlimited_name().value_or("time"), model.peers, model.reader),
      graph_(model.peers),
      builder_(graph_, {catalogue_.store().time(), clock, model.context.setup().buffer_bytes / 2,
                        [saved](const Timing& timing, Windows& windows) {
                          if (saved != nullptr) restore_derived_windows(*saved, timing, windows);
                        }}),
      run_(std::move(run)) {}

void StreamSet::put_companions() {
  for (const Field& field : catalogue_.store().fields()) {
    if (!field.is_companion) continue;
    for (const auto& [key, source] : sources_of(field))
      source->take(0, {field.values.data(), field.variable().type});
  }
}

void StreamSet::add(StreamPlan plan, ModelClock clock, const SavedRun* saved) {
  const StreamRule& rule = *plan.rule;
  wants_every_field_ = wants_every_field_ || !rule.content.outputs;
  for (const OutputRule& output : rule.content.outputs.value_or(std::vector<OutputRule>{})) {
    for (const Located& each : environment_.context.setup().field_rules.model_fields_of(operands_of(output)))
      wanted_names_.insert(each.text);
  }
  if (plan.files.empty()) return;

  plan.options.run = run_;
  if (saved != nullptr) keep_saved_types(*saved, plan);
  std::optional<Windows> own;
  placing_errors(rule.place, [&] { own.emplace(rule, clock, plan.has_reductions()); });
  Stream& stream = streams_.emplace_back(Stream{std::move(plan)});
  if (saved != nullptr) stream.match.emplace(*saved, stream.plan, own.value());
  const Windows& windows = graph_.share(own.value());

  for (const FilePlan& file : stream.plan.files) {
    std::vector<Node*> nodes;
    std::vector<FileSink::InputState> states;
    for (const VariablePlan& variable : file.variables) {
      const Variable& field = variable.field->variable();
      std::ranges::move(referred_names(field.attributes), std::inserter(wanted_names_, wanted_names_.end()));
      for (const Dimension& dimension : field.record_shape()) wanted_names_.insert(dimension.name);
      FileSink::InputState& state = states.emplace_back();
      if (saved != nullptr) {
        const SavedVariable* earlier = stream.match->state_of(variable);
        state = earlier != nullptr ? earlier->state : FileSink::InputState{saved->time};
      }
      state.since = std::max(state.since, windows.position().opened);
      nodes.push_back(&builder_.add(variable, windows, cat(state.since)));
    }
    FileSink& sink = graph_.add(
        std::make_unique<FileSink>(environment_, stream.plan, file, clock, windows, nodes), &windows);
    for (std::size_t i = 0; i < states.size(); ++i) sink.state_of(i) = states[i];
    paths_.add(rule, sink.timetable(), sink.names());
    stream.sinks.push_back(&sink);
    sinks_.push_back(&sink);
  }
}

Id StreamSet::layout_id(const Layout& layout) {
  const Cells& cells = *layout.cells();
  if (cells.dimensions.empty()) return no_layout;
  if (const auto known = layouts_.find(&cells); known != layouts_.end()) return known->second;
  Context& context = environment_.context;
  const bool is_new = cells.id == no_layout;  // A selection has made it.
  const Id id = is_new ? context.define_layout([&] { return layout; }) : context.adopt_layout(layout);
  return layouts_[&cells] = id;
}

void StreamSet::define() {
  for (FileSink* sink : sinks_) {
    placing_errors(sink->rule().place,
                   [&] { sink->define([&](const Layout& layout) { return layout_id(layout); }); });
  }
}

void StreamSet::declare_to_groups() {
  const ContextSetup& setup = environment_.context.setup();
  if (setup.is_attached) return;
  std::map<std::string, std::vector<std::pair<Id, std::string>>> groups;
  // Having no part in a stream is news too, to the members that would wait for this one.
  for (const StreamRule& rule : setup.streams) groups.try_emplace(setup.options_of(rule).group);
  for (const FileSink* sink : sinks_) {
    if (const std::string path = sink->next_path(); !path.empty())
      groups[sink->options().group].emplace_back(sink->collection(), path);
  }
  groups.erase("");
  for (const auto& [group, files] : groups) environment_.context.declare(group, files);
}

void StreamSet::undefine() {
  for (FileSink* sink : sinks_) sink->undefine();
  // In the order of their ids, which is the same on every rank.
  std::set<Id> ids;
  for (const auto& [cells, id] : std::exchange(layouts_, {})) ids.insert(id);
  for (const Id id : ids) environment_.context.free(id);
}

const std::map<Bytes, FieldSource*>& StreamSet::sources_of(const Field& field) const {
  static const auto& none = *new std::map<Bytes, FieldSource*>;
  const auto found = builder_.sources().find(&field);
  return found == builder_.sources().end() ? none : found->second;
}

bool StreamSet::would_have_taken(const Variable& field) const {
  return wanted_names_.contains(field.name) || (wants_every_field_ && field.has_records());
}

void StreamSet::reopen_files() {
  for (FileSink* sink : sinks_) {
    if (const auto ticket = sink->reopen()) environment_.tickets.push_back(*ticket);
  }
}

void StreamSet::stop(const Failure& failure) {
  std::ranges::for_each(sinks_, &FileSink::stop);
  keep_first(environment_.failure, failure);
}

std::optional<Failure> StreamSet::take_failed_record() {
  std::optional<Failure> failure;
  Context& context = environment_.context;
  for (auto& tickets = environment_.tickets; !tickets.empty() && context.test(tickets.front());
       tickets.pop_front())
    keep_first(failure, context.tickets().failure_of(tickets.front()));
  return failure;
}

}  // namespace sluice::internal::client

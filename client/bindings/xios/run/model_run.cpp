#include "client/bindings/xios/run/model_run.hpp"

#include "protocol/model/schema_rules.hpp"

namespace sluice::internal::xios {
namespace {

const Element& defined_calendar(Definitions& definitions) {
  if (!definitions.calendar().has("type")) {
    throw definitions.context().error(
        "it has no calendar. Give it a <calendar> in the XML, or call xios_define_calendar");
  }
  return definitions.calendar();
}

}  // namespace

ModelRun::ModelRun(client::Context& context, Definitions& definitions)
    : context_(context),
      definitions_(definitions),
      clock_{ModelCalendar(defined_calendar(definitions))},
      graph_({context.setup().rank, context.setup().ranks,
              [this](client::RankMessages& messages) { exchange(messages); }}),
      grids_(context, graph_.peers()),
      environment_{context, grids_, clock_},
      builder_(graph_, environment_) {
  definitions.context().require_supported();
  if (clock_.calendar.after_start(TimeSpan::steps(1)) <= clock_.now)
    throw definitions.calendar().error("its timestep must be above 0");
  definitions.expand_group_references(false);
  const std::vector<EnabledFile> files = enabled_files(definitions);
  std::vector<const Element*> received;
  for (const EnabledFile& file : files) {
    if (!file.is_input()) continue;
    const InputFile& input = inputs_.emplace_back(environment_, file);
    for (const Element* field : file.fields) {
      input.complete_grid(*field);
      builder_.add_input(input, *field);
      received.push_back(field);
    }
  }
  for (const EnabledFile& file : files) {
    if (file.is_input()) continue;
    for (const Element* field : file.fields)
      builder_.plan_output(*field, file.element->required<TimeSpan>("output_freq"));
  }
  std::map<std::string, const Element*> paths;
  for (const EnabledFile& file : files) {
    if (!file.is_input()) add_output(file, paths);
  }
  for (const Element& each : definitions.elements()) {
    if (!each.is("field") || each.is_group() || each.id().empty()) continue;
    by_id_[each.id()] = nullptr;
    // A field that nothing uses may refer to one that does not exist, so references are not followed here.
    const Value* access = each.find("read_access", Element::Inheritance::groups);
    if (access != nullptr && std::get<double>(*access) != 0) received.push_back(&each);
  }
  for (const Element* field : received) builder_.add_receiver(*field);
  for (const auto& [element, active] : builder_.fields()) {
    if (!element->id().empty()) by_id_[element->id()] = &active;
  }
  grids_.publish_sizes();
  // Attached ranks would wait for each other at every put. Ranks with different numbers of tiles may complete
  // their fields in different orders.
  environment_.puts_at_once = !context.setup().is_attached && grids_.have_ranks_equal_tile_counts();
  graph_.begin_step({clock_.now, clock_.now});
}

void ModelRun::add_output(const EnabledFile& file, std::map<std::string, const Element*>& paths) {
  const Element& element = *file.element;
  require_distinct_names(file);
  std::vector<FileField> fields;
  for (const Element* field : file.fields) fields.push_back(builder_.add_output(*field));
  const bool has_valid_id = !attempt([&] { check_name("collection", element.id()); });
  const std::string name = has_valid_id && !file.is_series ? element.id() : cat("file_", outputs_.size() + 1);
  const auto failure = attempt([&] {
    outputs_.push_back(&graph_.add(std::make_unique<OutputFile>(environment_, file, name, fields)));
  });
  if (failure)
    throw failure->message.starts_with(element.place()) ? Error(*failure) : element.error(failure->message);
  const auto [known, is_new] = paths.emplace(outputs_.back()->first_path(), &element);
  if (!is_new)
    throw element.error("it would write ", quote(known->first), ", and so would ", known->second->place());
}

void ModelRun::exchange(client::RankMessages& messages) {
  const auto failure = attempt([&] { context_.exchange(messages, clock_.step ^ current_field_); });
  if (failure && failure->message.find("sluice_set_time") != std::string::npos)
    throw Error(Code::mismatch,
                "the ranks are at different calls. They must all send the same fields, in the same order and "
                "the same steps");
  raise_if(failure);
}

const ActiveField* ModelRun::find(std::string_view id) const {
  const auto found = by_id_.find(id);
  return found != by_id_.end() ? found->second : find(definitions_.at("field", id));
}

const ActiveField* ModelRun::find(const Element& field) const {
  const auto found = builder_.fields().find(&field);
  return found != builder_.fields().end() ? &found->second : nullptr;
}

void ModelRun::move_to_step(std::int64_t step) {
  if (step < clock_.step)
    throw Error(Code::out_of_order, "step ", step, " comes after step ", clock_.step,
                ", and time cannot go back");
  if (step == clock_.step) return;
  current_field_ = 0;
  graph_.end_step();
  const Instant before =
      std::exchange(clock_.now, clock_.calendar.after_start(TimeSpan::steps(static_cast<double>(step))));
  clock_.step = step;
  if (!clock_.first) clock_.first = clock_.now;
  graph_.begin_step({before, clock_.now});
  for (auto& tickets = environment_.tickets; !tickets.empty() && context_.test(tickets.front());
       tickets.pop_front())
    context_.report(tickets.front());
}

void ModelRun::send(const ActiveField& field, const ModelArray<const std::byte>& array,
                    std::optional<std::int64_t> tile) {
  if (field.sent == nullptr)
    throw Error(
        Code::invalid,
        "the model cannot send it, since it takes its values from a field_ref, an expression or a file");
  current_field_ = field.number << 32;
  tile ? field.sent->put_tile(array, *tile) : field.sent->put(array);
}

void ModelRun::receive(const ActiveField* field, const ModelArray<std::byte>& array) {
  if (field == nullptr || field->received == nullptr)
    throw Error(Code::invalid,
                "the model cannot receive it. It must have 'read_access', or be enabled in a file with the "
                "mode 'read'");
  current_field_ = field->number << 32;
  if (field->read != nullptr && !field->received->has_values()) field->read->read();
  if (!field->received->has_values())
    throw Error(Code::out_of_order, "it has no values in step ", clock_.step,
                ". What it is made from has not been sent, or is not due");
  field->received->get(array);
  if (field->read != nullptr) field->received->forget();
}

void ModelRun::finish() {
  current_field_ = 0;
  graph_.end_step();
  for (OutputFile* output : outputs_) output->finish();
}

}  // namespace sluice::internal::xios

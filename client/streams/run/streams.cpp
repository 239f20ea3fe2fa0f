#include "client/streams/run/streams.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "client/streams/checkpoint/checkpoint_writer.hpp"
#include "client/streams/plan/cf_references.hpp"

namespace sluice::internal::client {

Field& Streams::field_at(Id id) {
  context_.throw_if_failed();
  const auto found = fields_.find(id);
  if (found == fields_.end()) throw Error(Code::unknown_id, "id ", id, " is not a field");
  return found->second;
}

bool Streams::is_taken(const Field& field) const { return streams_ && !streams_->sources_of(field).empty(); }

const ModelClock& Streams::clock() const {
  if (!clock_) throw Error(Code::out_of_order, "the context has no clock; call sluice_set_clock first");
  return *clock_;
}

void Streams::define_dimension(Id /*collection*/, const Dimension& dimension) {
  context_.throw_if_failed();
  definitions_.define_dimension(dimension);
}

Id Streams::define_variable(Id /*collection*/, const std::string& name, Type type,
                            std::string_view dimensions, Id layout) {
  context_.throw_if_failed();
  Collection::Item& item = definitions_.define_variable(name, type, dimensions, context_.layout_at(layout));
  if (streams_ && streams_->would_have_taken(item.variable)) {
    definitions_.remove_variable(item);
    throw Error(Code::out_of_order, "field ", quote(name),
                " comes too late for a stream that wants it. Define all fields before the first step, and "
                "either all or none of them before sluice_restore");
  }
  return fields_.emplace(context_.new_id(), Field{&item}).first->first;
}

void Streams::check_attribute_change(const Field& field, const std::string& name,
                                     const Attribute* value) const {
  if (!affects_values(name) || !is_taken(field)) return;
  const Attribute* old = find_attribute(field.variable().attributes, name);
  if (old == value || (old != nullptr && value != nullptr && *old == *value)) return;
  // Until the field is put, only the rule for its missing cells can still follow. The rest is in the plan.
  const bool only_marks = name == "missing_value" || name.starts_with("valid_");
  if (only_marks && !field.has_been_put()) return;
  throw Error(Code::out_of_order, "field ", quote(field.variable().name), ": its ", name,
              " cannot change after ", only_marks ? "it has been put" : "the first step",
              "; set it when you define the field");
}

void Streams::change_attribute(Id target, const std::string& name, std::optional<Attribute> value) {
  context_.throw_if_failed();
  const Field* field = target == fields_collection ? nullptr : &field_at(target);
  if (field != nullptr) check_attribute_change(*field, name, value ? &*value : nullptr);
  if (value && !streams_)
    std::ranges::move(referred_names({*value}), std::inserter(referred_names_, referred_names_.end()));
  Collection::Item* item = field != nullptr ? field->item : nullptr;
  value ? definitions_.set_attribute(item, std::move(*value)) : definitions_.remove_attribute(item, name);
  if (field == nullptr || !streams_ || !affects_values(name)) return;
  for (const auto& [key, source] : streams_->sources_of(*field)) source->update_missing_cells();
}

void Streams::set_encoding(Id id, const Encoding& encoding) {
  const Field& field = field_at(id);
  if (is_taken(field))
    throw Error(Code::out_of_order, "field ", quote(field.variable().name),
                ": its hints cannot change after the first step");
  definitions_.set_encoding(*field.item, encoding);
}

void Streams::free(Id id) {
  const Field& field = field_at(id);
  if (is_taken(field))
    throw Error(Code::out_of_order, "field ", quote(field.variable().name),
                " cannot be freed, because a stream writes it");
  if (const auto user =
          std::ranges::find_if(inputs_, [&](const auto& entry) { return entry.second->needs(field); });
      user != inputs_.end())
    throw Error(Code::out_of_order, "field ", quote(field.variable().name),
                " cannot be freed, because an input needs it");
  if (const auto input = inputs_.extract(id)) input.mapped()->close();
  got_.erase(id);
  std::erase(failed_fields_, &field);
  definitions_.remove_variable(*field.item);
  fields_.erase(id);
}

void Streams::set_clock(std::string_view calendar, std::string_view start) {
  context_.throw_if_failed();
  ModelClock wanted{parse_calendar(calendar)};
  wanted.start = instant_of(wanted.calendar, parse_date(start));
  if ((streams_ || checkpoint_) && wanted != clock_)
    throw Error(Code::out_of_order, "the clock cannot change after the first step, or after sluice_restore");
  clock_ = wanted;
  initial_demand_.reset();
}

bool Streams::keeps_values(const Field& field) const {
  const FieldRules& rules = context_.setup().field_rules;
  return field.is_fixed() && (!rules.grids.empty() || !rules.inputs.empty()) &&
         (is_horizontal_coordinate(field, fields_) || is_short_axis(field.variable()));
}

void Streams::start(Instant first_time) {
  if (streams_) return;
  has_failed_to_start_ = true;
  streams_ = start_streams(model(), clock(), first_time, checkpoint_ ? &*checkpoint_ : nullptr);
  has_failed_to_start_ = false;
  checkpoint_.reset();
  referred_names_.clear();
  for (auto& [id, field] : fields_) {
    if (!field.is_fixed() || !field.has_been_put()) continue;
    const Bytes values = keeps_values(field) ? field.values : std::exchange(field.values, {});
    for (const auto& [key, source] : streams_->sources_of(field))
      source->take(0, {values.data(), field.variable().type});
  }
}

/// Call this before a step is ended. Until the first step is believed, no record may be made from it.
void Streams::check_first_step(bool is_last_chance) {
  if (!first_step_) return;
  const LongFirstStepCheck& check = *first_step_;
  const bool is_in_first_step = time() == check.first().to;
  const auto believe = [&] {
    first_step_.reset();
    streams_->reopen_files();
  };
  const auto start_here = [&] {
    streams_->graph().start_at(time());
    believe();
  };
  // A model that puts nothing at its first time may only be saying where it starts.
  const bool is_empty = is_in_first_step && !has_puts_ && !is_restored_;
  if (is_empty && check.is_unlike_later_steps()) return start_here();
  if (check.is_plausible()) return believe();

  bool spans_windows = false;
  for (const FileSink* sink : is_in_first_step ? streams_->sinks() : std::vector<FileSink*>{}) {
    if (sink->depends_on_start_of_step()) windows_in_doubt_.push_back(&sink->windows());
    spans_windows = spans_windows || sink->windows().edges_within(check.first()) > 1;
  }
  // With no other step to compare it with, only one that passes through whole windows is suspect.
  if (check.later_steps() == 0 && !spans_windows) return is_last_chance ? believe() : void();
  if (is_empty) return start_here();
  if (windows_in_doubt_.empty() && !is_restored_) return believe();
  const auto is_record_due = [](const Windows* windows) { return windows->ended().has_value(); };
  if (!is_last_chance && !check.has_seen_enough() && std::ranges::none_of(windows_in_doubt_, is_record_due))
    return;
  if (windows_in_doubt_.empty()) return believe();
  streams_->stop(check.refusal(clock(), is_restored_));
  first_step_.reset();
}

/// A stream that wants an input gets it, unless the model has put the field itself.
void Streams::put_inputs() {
  for (const Id id : std::exchange(got_, {})) {
    Field& field = fields_.at(id);
    const bool is_awaited =
        field.is_fixed() || (field.put_in_step != step_ && (has_puts_ || !is_initial_time_));
    if (!is_awaited || !is_due(id)) continue;
    Input& input = *inputs_.at(id);
    std::vector<double> values(input.count());
    input.fill(Type::f64, std::as_writable_bytes(std::span(values)).data());
    take(field, Type::f64, std::as_bytes(std::span(values)).data());
  }
}

void Streams::end_step() {
  put_inputs();
  if (std::exchange(has_ended_step_, true)) return;
  for (Field* field : std::exchange(failed_fields_, {})) {
    const auto failure = std::exchange(field->failure, std::nullopt);
    if (!failure || field->is_fixed()) continue;
    for (const auto& [key, source] : streams_->sources_of(*field)) source->take(0, {.failure = &*failure});
  }
  streams_->graph().end_step();
}

void Streams::set_time(double seconds) {
  context_.throw_if_failed();
  const ModelClock& own = clock();
  if (std::isnan(seconds) || std::abs(seconds) > static_cast<double>(own.longest_run()) / one_second)
    throw Error(Code::invalid, "the time cannot be ", seconds, " s: years end at ", limits::years);
  // Whole seconds first, since their product with a million may not fit a double.
  const double whole = std::floor(seconds);
  const Micros elapsed = std::llround(whole) * one_second + std::llround((seconds - whole) * one_second);
  const bool states_start = step_ == 0 && !has_puts_ && elapsed == elapsed_;
  if (elapsed <= elapsed_ && !states_start)
    throw Error(Code::out_of_order, "times must rise, but ", format_seconds(elapsed), " s follows ",
                format_seconds(elapsed_), " s");
  const Step step{time(), own.start + elapsed};
  start(step.to);
  streams_->graph().check(step);
  auto failure = streams_->take_failed_record();
  if (!states_start) {
    if (first_step_) first_step_->note_later_step(step.length());
    check_first_step(false);
    end_step();
    if (step_ == 0) first_step_.emplace(step, longest_step_);
    if (step_ > 0) longest_step_ = std::max(longest_step_, step.length());
    has_saved_windows_ = false;
    is_initial_time_ = false;
    streams_->graph().begin_step(step);
  }
  ++step_;
  elapsed_ = elapsed;
  has_puts_ = has_ended_step_ = false;
  if (step_ == 1 && (!first_step_ || first_step_->is_plausible())) {
    first_step_.reset();
    streams_->reopen_files();
  }
  raise_if(streams_->failure() ? streams_->failure() : failure);
}

bool Streams::is_due(Id id) {
  const Field& field = field_at(id);
  if (field.is_fixed() ? field.has_been_put() : has_ended_step_) return false;
  if (streams_) {
    return std::ranges::any_of(streams_->sources_of(field),
                               [](const auto& entry) { return entry.second->wants(0); });
  }
  // Any rank may ask alone, so this must not start the streams.
  if (!clock_ || checkpoint_) return true;
  if (!initial_demand_) initial_demand_.emplace(context_.setup(), *clock_);
  return initial_demand_->wants(field, referred_names_.contains(field.variable().name));
}

void Streams::check_put(const Field& field, std::int64_t count) const {
  if (field.is_fixed() && field.has_been_put())
    throw Error(Code::out_of_order,
                "it has already been put, and a field without the time dimension is put once");
  if (field.put_in_step == step_) throw Error(Code::out_of_order, "it has already been put in this step");
  if (has_ended_step_ && !field.is_fixed())
    throw Error(Code::out_of_order, "sluice_checkpoint has ended this step; call sluice_set_time first");
  check_count(field.item->target, count);
}

void Streams::take(Field& field, Type type, const std::byte* data) {
  const Collection::Item& item = *field.item;
  const Conversion convert(type, item.variable.type, item.fill.data());
  Bytes values;
  const bool is_kept = field.is_fixed() && (!streams_ || keeps_values(field));
  if (is_kept || (field.is_fixed() && is_taken(field))) {
    // A value that does not fit is found now. Halos may hold anything, so only the cells are converted.
    Bytes cells(item.target.cells->map.held() * item.target.geometry.elements() / item.target.geometry.cells *
                convert.to_bytes());
    const Range all{0, std::ssize(cells) / convert.to_bytes()};
    item.target.packer->pack(data, all, false, convert, cells.data());
    values.resize(item.target.packer->count() * convert.to_bytes());
    item.target.packer->unpack(cells.data(), all, false, convert.to_bytes(), values.data());
    data = values.data();
    type = item.variable.type;
  }
  if (streams_) {
    for (const auto& [key, source] : streams_->sources_of(field)) source->take(0, {data, type});
  }
  if (is_kept) field.values = std::move(values);
  field.put_in_step = step_;
  field.has_step_values = field.has_step_values || !is_initial_time_;
  field.failure.reset();
}

/// A put that fails has no effect, and may be made again. If it is not, the windows that lack it fail.
template <class Action>
void Streams::on_field(Id id, const Action& action) {
  Field& field = field_at(id);
  if (!field.is_fixed()) {
    start(time());
    has_puts_ = true;
  }
  auto failure = attempt([&] { action(field); });
  if (!failure) return;
  failure->message =
      cat("field ", quote(field.variable().name), " on rank ", context_.setup().rank, ": ", failure->message);
  if (failure->code != Code::out_of_order && !std::exchange(field.failure, failure))
    failed_fields_.push_back(&field);
  throw Error(*failure);
}

void Streams::put(Id id, int type, const void* data, std::int64_t count) {
  on_field(id, [&](Field& field) {
    check_put(field, count);
    check_data(field.item->target, data);
    take(field, type_from_code(type), static_cast<const std::byte*>(data));
  });
}

void Streams::refuse_put(Id id, const Failure& cause) {
  on_field(id, [&](Field& field) {
    check_put(field, field.item->target.packer->count());
    throw Error(cause);
  });
}

void* Streams::reserve(Id id, std::int64_t count) {
  on_field(id, [&](Field& field) {
    check_put(field, count);
    const Target& target = field.item->target;
    const std::int64_t most = std::max(target.packer->count(), target.geometry.elements());
    scratch_.resize(std::clamp<std::int64_t>(count, 1, most) * target.geometry.element_bytes);
    reserved_ = id;
  });
  return scratch_.data();
}

void Streams::put_reserved() {
  if (!reserved_) return;
  Field& field = fields_.at(std::exchange(reserved_, std::nullopt).value());
  take(field, field.variable().type, scratch_.data());
}

void Streams::get(Id id, int type, void* data, Lengths lengths) {
  const Field& field = field_at(id);
  const std::string& name = field.variable().name;
  const InputRule* rule = find_rule(context_.setup().field_rules.inputs, name);
  if (rule == nullptr) {
    std::vector<std::string> names;
    for (const InputRule& each : context_.setup().field_rules.inputs) names.push_back(each.name);
    throw Error(Code::invalid, "the configuration has no entry ", quote(name), " under 'inputs'",
                names.empty() ? "" : suggest(name, names));
  }
  const ModelClock& own = clock();
  placing_errors(rule->place, [&] {
    if (!inputs_.contains(id))
      inputs_.emplace(id, std::make_unique<Input>(model(), *rule, field, own, time()));
    // The ranks work together first, so that one rank's bad array does not leave the others waiting.
    Input& input = *inputs_.at(id);
    got_.erase(id);
    input.move_to(time(), type == static_cast<int>(Type::f32) ? Type::f32 : Type::f64);
    got_.insert(id);
    input.check_array(type_from_code(type), data, lengths);
    input.fill(type_from_code(type), static_cast<std::byte*>(data));
  });
}

Ticket Streams::checkpoint(const std::string& path) {
  context_.throw_if_failed();
  start(time());
  // Later steps may still speak for a first step that is the only one so far.
  check_first_step(first_step_ && first_step_->later_steps() > 0);
  if (step_ > 0 || has_puts_) end_step();
  raise_if(streams_->failure());
  const SavedRun run{.clock = clock(),
                     .time = time(),
                     .context = context_.setup().name,
                     .run = streams_->run(),
                     .longest_step = longest_step_};
  const Ticket ticket = write_checkpoint(context_, path, run, *streams_);
  has_saved_windows_ = true;
  return ticket;
}

double Streams::restore(const std::string& path) {
  context_.throw_if_failed();
  if (streams_ || checkpoint_)
    throw Error(Code::out_of_order, "sluice_restore must come before the first step, and once");
  has_failed_to_start_ = true;
  Checkpoint checkpoint(context_, path);
  const SavedRun saved = checkpoint.saved();
  if (clock_ && clock_ != saved.clock) {
    throw checkpoint.mismatch("is of a run from ", saved.clock.format(saved.clock.start), " in the calendar ",
                              name_of(saved.clock.calendar), ", but this one is from ",
                              clock_->format(clock_->start), " in the calendar ", name_of(clock_->calendar));
  }
  const auto own_clock = std::exchange(clock_, saved.clock);
  checkpoint_.emplace(std::move(checkpoint));
  // A model may want the time before it defines anything.
  if (const auto failure = fields_.empty() ? std::nullopt : attempt([&] { start(saved.time); })) {
    checkpoint_.reset();
    clock_ = own_clock;
    throw Error(*failure);
  }
  elapsed_ = saved.time - saved.clock.start;
  longest_step_ = saved.longest_step;
  is_restored_ = has_saved_windows_ = true;
  return static_cast<double>(elapsed_) / one_second;
}

void Streams::warn_of_fields_never_put() const {
  std::set<std::string> names;
  for (const FileSink* sink : streams_->sinks()) {
    for (const OutputVariable& variable : sink->variables()) {
      for (const Field* field : model_fields_of(*variable.plan().field)) {
        if (!field->has_been_put() && (sink->has_written() || !sink->has_records()))
          names.insert(field->variable().name);
      }
    }
  }
  for (const std::string& name : names)
    streams_->log(Severity::warning,
                  cat("field ", quote(name), " was defined but never put, so it has no values"));
}

void Streams::finish() {
  if (!streams_) {
    // The model has been told why its streams could not start, or it has only wanted a checkpoint's time.
    if (has_failed_to_start_ || checkpoint_) return;
    const auto is_put = [](const auto& entry) { return entry.second.has_been_put(); };
    if (fields_.empty()) {  // A stream may name this context.
      FieldCatalogue none(context_.setup().field_rules, fields_, "time", peers_, reader_);
      plan_streams(context_.setup(), none);
    }
    if (!clock_ || std::ranges::none_of(fields_, is_put)) return;
    start(time());
  }
  check_first_step(true);
  end_step();
  streams_->reopen_files();
  if (!has_saved_windows_) streams_->graph().cut_windows_short();
  for (FileSink* sink : streams_->sinks()) sink->finish();
  warn_of_fields_never_put();
  raise_if(streams_->failure());
  check_pooled_fields(context_, *streams_);
}

}  // namespace sluice::internal::client

#include "client/streams/output/file_sink.hpp"

#include <algorithm>
#include <utility>

#include "client/streams/graph/cf_attributes.hpp"
#include "client/streams/plan/cf_references.hpp"
#include "protocol/platform/os/path.hpp"

namespace sluice::internal::client {

void SinkEnvironment::log(Severity severity, const std::string& text) const {
  if (context.setup().rank == 0) context.log_message(severity, text.substr(0, limits::log_message_bytes));
}

FileSink::FileSink(SinkEnvironment& environment, const StreamPlan& stream, const FilePlan& file,
                   ModelClock clock, const Windows& windows, const std::vector<Node*>& nodes)
    : environment_(environment),
      context_(environment.context),
      rule_(*stream.rule),
      options_(stream.options),
      is_coupled_(stream.part == Part::in_coupling),
      timetable_(rule_, clock),
      windows_(windows),
      names_{is_shared() ? options_.group : context_.setup().name, rule_.given_name(), file.variable},
      time_(environment.fields.unlimited_name().value_or("time"), rule_, timetable_, file),
      has_records_(file.has_records()),
      inputs_(nodes.size()) {
  // A file without records has nothing to add to.
  if (!has_records_ && options_.existing == Existing::append) options_.existing = options_.replacing();
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    variables_.emplace_back(file.variables[i], *nodes[i]);
    nodes[i]->connect(*this, i);
  }
}

std::string FileSink::path_at(Instant edge) const {
  return os::absolute_path(timetable_.path_of(names_, timetable_.span_of(edge)));
}

std::string FileSink::next_path() const { return windows_.has_ended() ? "" : path_at(windows_.next_end()); }

bool FileSink::depends_on_start_of_step() const {
  if (windows_.has_reductions()) return windows_.covers_step();
  // An instant has its step's own time, but it goes to the file of the last edge that the step has passed.
  const auto window = windows_.ended();
  return window && timetable_.span_of(window->edge) != timetable_.span_of(window->step);
}

void FileSink::go_on_from(const LatestFile& latest) {
  latest_ = latest;
  if (latest.records == 0 || path_at(latest.edge) != next_path()) return;
  span_ = timetable_.span_of(windows_.next_end());
  path_ = next_path();
  must_reopen_ = true;
}

void FileSink::keep_variables_of(const WrittenFile& file) {
  time_.continue_file(file.header());
  const std::vector<std::string> times = time_.variables();
  for (const Variable& variable : file.header().variables) {
    const auto is_it = [&](const OutputVariable& each) { return each.plan().name() == variable.name; };
    if (file.has_records(variable) && std::ranges::count(times, variable.name) == 0 &&
        std::ranges::none_of(variables_, is_it))
      former_variables_.push_back(variable);
  }
}

void FileSink::define(const std::function<Id(const Layout&)>& layouts) {
  // A group tells one series of files from another by the collection's name.
  const bool is_one_of_several = is_shared() && !names_.field.empty();
  const Id collection = context_.define_collection(
      is_one_of_several ? names_.stream + ' ' + names_.field : names_.stream, options_, Scope::context);
  collection_ = collection;
  if (has_records_) time_.define(context_, collection);
  for (OutputVariable& variable : variables_)
    variable.define(context_, collection, time_.name(), layouts(variable.node().array().layout));
  // These are never put, so the file's further records have fill in them.
  for (const Variable& variable : former_variables_) {
    std::string dimensions = time_.name();
    for (const Dimension& dimension : std::span(variable.dimensions).subspan(1)) {
      context_.define_dimension(collection, dimension);
      dimensions += ' ' + dimension.name;
    }
    former_ids_.push_back(
        context_.define_variable(collection, variable.name, variable.type, dimensions, no_layout));
    for (const Attribute& attribute : variable.attributes)
      context_.set_attribute(former_ids_.back(), attribute);
  }
  update_attributes();
}

void FileSink::undefine() {
  if (collection_) context_.free(std::exchange(collection_, std::nullopt).value());
}

/// Fills in the placeholders of an attribute from the YAML, for the current file.
Attribute FileSink::expanded(const Attribute& attribute, const std::string& variable) {
  if (attribute.text().find('{') == std::string_view::npos) return attribute;
  has_placeholders_ = true;
  const auto [start, end] =
      span_.value_or(timetable_.span_of(std::min(windows_.next_end(), timetable_.end())));
  const PathTemplate::Names names{names_.context, names_.stream, variable};
  return Attribute::of_text(
      attribute.name,
      PathTemplate::of_prose(attribute.text()).expand(names, timetable_.clock().calendar, start, end));
}

void FileSink::update_attributes() {
  const Collection& fields = environment_.fields;
  if (std::exchange(revision_, fields.revision()) == fields.revision()) return;
  std::set<std::string> present;
  if (has_records_) std::ranges::move(time_.variables(), std::inserter(present, present.end()));
  for (const OutputVariable& variable : variables_) present.insert(variable.plan().name());
  if (is_shared()) present.emplace(member_dimension);

  Unresolved unresolved;
  for (OutputVariable& variable : variables_) {
    std::vector<Attribute> attributes = variable.attributes();
    const VariablePlan& plan = variable.plan();
    for (Attribute& each : attributes) {
      if (plan.field->derivation || find_attribute(plan.rule.attributes, each.name) != nullptr)
        each = expanded(each, plan.name());
    }
    if (plan.is_instant() && time_.has_instant_time())
      append_words(attributes, "coordinates", time_.instant_name());
    // In a coupled group, another member may bring what is not here.
    if (!is_coupled_) resolve_references(attributes, present, unresolved);
    variable.set_attributes(context_, std::move(attributes));
  }
  std::erase_if(unresolved.removed,
                [&](const std::string& name) { return !unresolved_.insert(name).second; });
  if (!unresolved.removed.empty()) {
    environment_.log(Severity::warning,
                     cat(rule_.place, ": attributes name ",
                         some_of({unresolved.removed.begin(), unresolved.removed.end()}),
                         ", which the file does not have, so they are written without those names"));
  }

  std::vector<Attribute> global{Attribute::of_text("Conventions", "CF-1.11")};
  const auto names_stations = [](const OutputVariable& each) {
    return each.plan().field->is_companion &&
           text_of(each.plan().field->variable().attributes, "cf_role") == "timeseries_id";
  };
  if (std::ranges::any_of(variables_, names_stations))
    set_attribute(global, Attribute::of_text("featureType", "timeSeries"));
  for (const Attribute& attribute : fields.attributes()) set_attribute(global, attribute);
  for (const Attribute& attribute : rule_.content.attributes)
    set_attribute(global, expanded(attribute, variables_.front().plan().name()));
  std::vector<std::string> external = split_words(text_of(global, "external_variables"));
  std::erase_if(external, [&](const std::string& name) { return present.contains(name); });
  unresolved.external.insert(external.begin(), external.end());
  remove_attributes(global, {"external_variables"});
  for (const std::string& name : unresolved.external) append_words(global, "external_variables", name);
  client::update_attributes(context_, collection(), attributes_, std::move(global));
}

bool FileSink::wants(std::size_t input) const {
  return !is_stopped_ && (variables_[input].plan().field->is_fixed() || !windows_.has_ended());
}

void FileSink::end_window(const Window& window) {
  const auto failure = attempt([&] {
    if (is_stopped_ || !is_record_due(window) || (window.part > 0 && !time_.has_bounds())) return;
    turn_to(window.edge);
    has_records_ ? write_record(window) : write_fixed();
  });
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!variables_[i].plan().field->is_fixed()) inputs_[i].sample.reset();
  }
  if (!failure) return;
  context_.throw_if_failed();
  is_stopped_ = true;
  keep_first(environment_.failure, failure);
}

bool FileSink::is_record_due(const Window& window) const {
  if (!has_records_ || time_.has_bounds()) return true;
  // Instants alone have one record for each step that reaches an edge, however many it reaches.
  if (!window.is_at_edge || last_step_ == window.step) return false;
  // The initial state has a record only if the model has put it.
  for (std::size_t i = 0; i < inputs_.size() && windows_.step().length() == 0; ++i) {
    if (inputs_[i].sample && !variables_[i].plan().field->is_fixed()) return true;
  }
  return windows_.step().length() > 0;
}

/// Makes the file whose span holds `edge` the current one.
void FileSink::turn_to(Instant edge) {
  const Timetable::FileSpan span = timetable_.span_of(edge);
  if (span_ == span) return;
  const std::string path = path_at(edge);
  const Instant first_edge = timetable_.begin() + 1;
  if (path == path_ || path == first_path_ ||
      (span.start > timetable_.span_of(first_edge).start && path == path_at(first_edge))) {
    throw Error(Code::exists, rule_.place, ": its file from ", timetable_.clock().format(span.start),
                " would collide with an earlier one at ", quote(timetable_.path_of(names_, span)),
                ", so the stream has stopped");
  }
  close();
  if (first_path_.empty()) first_path_ = path;
  span_ = span;
  path_ = path;
  latest_ = {edge};
  if (has_placeholders_) revision_.reset();
  must_reopen_ = false;
  for (Input& input : inputs_) input.is_in_file = false;
  // Only the file that was open at the restart has them.
  for (const Id id : std::exchange(former_ids_, {})) context_.free(id);
}

/// Throws if the record would not come after those of the file that it is appended to. Tells whether it is
/// to be written, which the initial state is not if the file ends with that very time.
bool FileSink::follows_existing_records(const Window& window) {
  const auto file = WrittenFile::open(context_, path_);
  latest_.records = file ? file->records() : 0;
  if (latest_.records == 0 || !file->counts_time_like(time_)) return true;  // The daemon checks the rest.
  const double end = file->end_of(latest_.records - 1, time_);
  const double start = time_.time_at(time_.has_bounds() ? window.start : window.step);
  if (start > end || (start == end && time_.has_bounds())) return true;
  if (start == end && windows_.step().length() == 0) return false;
  throw overlap_error(end, start);
}

Error FileSink::overlap_error(double file_end, double run_start) const {
  return {Code::mismatch,
          rule_.place,
          ": cannot append to ",
          quote(next_path()),
          ": its records run to ",
          time_.format(file_end),
          ", and this run is at ",
          time_.format(run_start),
          ", so time would not rise. Start the run where the file ends, restore a checkpoint, or choose "
          "another path"};
}

void FileSink::write_record(const Window& whole) {
  last_step_ = whole.step;
  // If all its reductions were added at a restart, the record is of the time since then.
  Window window = whole;
  Instant earliest = window.end;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (variables_[i].plan().is_reduced()) earliest = std::min(earliest, inputs_[i].state.since);
  }
  if (time_.has_bounds()) window.start = std::max(window.start, earliest);

  const bool appends = options_.existing == Existing::append && !is_shared();
  if (appends && !latest_.is_written_by_run && !follows_existing_records(window)) return;
  update_attributes();
  // The daemon lets the other members' whole window take the place of this part of one.
  if (is_shared() && time_.has_bounds() && !window.is_at_edge)
    context_.set_attribute(collection(), Attribute::of_text("sluice_cut_short", "yes"));
  if (const auto ticket = reopen()) environment_.tickets.push_back(*ticket);
  context_.begin_at(collection(), path_, time_.times_of(window));
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    Input& input = inputs_[i];
    const VariablePlan& plan = variables_[i].plan();
    if (!input.sample) {
      if (!plan.field->is_fixed() && !plan.is_reduced()) note_gap(i, window);
    } else if (plan.field->is_fixed() ? !std::exchange(input.is_in_file, true)
                                      : !plan.is_reduced() || input.state.since <= window.start) {
      variables_[i].put(context_, *input.sample, environment_.scratch);
      input.state.has_had_value = input.state.has_had_value || windows_.step().length() > 0;
    }
  }
  environment_.tickets.push_back(context_.commit(collection()));
  is_open_ = true;
  latest_ = {window.edge, latest_.records + 1, true};
}

/// The record takes this input from a step in which the model has not put it.
void FileSink::note_gap(std::size_t input, const Window& window) {
  const VariablePlan& plan = variables_[input].plan();
  if (!window.is_at_edge ||
      !std::ranges::all_of(model_fields_of(*plan.field),
                           [](const Field* each) { return each->is_fixed() || each->has_step_values; }) ||
      windows_.step().length() == 0)
    return;
  const std::string gap =
      cat(plan.rule.place, ": the record of ", timetable_.clock().format(window.step),
          " has no value of field ", quote(plan.rule.field),
          plan.field->derivation ? ", because it has values in other steps, but not in that one"
                                 : ", because the model puts it in other steps, but not in that one");
  if (!inputs_[input].state.has_had_value) {
    keep_first(
        environment_.failure,
        Failure{Code::mismatch, gap + ". Choose 'every' and 'offset' so that records fall on the steps "
                                      "that put it, use 'operation: mean', or put it whenever "
                                      "sluice_is_due says so"});
  } else if (!std::exchange(inputs_[input].has_warned, true)) {
    environment_.log(Severity::warning, gap + "; such records have fill");
  }
}

void FileSink::write_fixed() {
  const auto is_new = [](const Input& input) { return input.sample && !input.is_in_file; };
  if (std::ranges::none_of(inputs_, is_new)) return;
  update_attributes();
  context_.begin(collection(), path_, next_record);
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!is_new(inputs_[i])) continue;
    variables_[i].put(context_, inputs_[i].sample.value(), environment_.scratch);
    inputs_[i].is_in_file = true;
  }
  environment_.tickets.push_back(context_.commit(collection()));
  is_open_ = true;
  if (std::ranges::all_of(inputs_, &Input::is_in_file)) close();
}

void FileSink::end_step() {
  if (is_stopped_ || windows_.has_ended() || (span_ && windows_.next_end() > span_->end)) close();
}

void FileSink::close() {
  if (std::exchange(is_open_, false)) environment_.tickets.push_back(context_.close_file(collection()));
}

void FileSink::finish() {
  if (has_records_ || is_stopped_) return;
  if (!span_) turn_to(timetable_.begin() + 1);
  write_fixed();
}

std::optional<Ticket> FileSink::reopen() {
  if (is_stopped_ || !std::exchange(must_reopen_, false)) return std::nullopt;
  is_open_ = true;
  return context_.resume(collection(), path_, latest_.records);
}

FileSink::LatestFile FileSink::secure() {
  if (!has_records_) return {};
  const bool appends = options_.existing == Existing::append;
  if (is_shared() && appends) {
    throw Error(
        Code::invalid, rule_.place,
        ": a group's stream with 'existing: append' cannot be checkpointed. Leave that key out, since "
        "sluice_restore continues the files by itself");
  }
  if (is_shared()) return latest_;  // It cannot be read while other members write.
  // The file is read below, and NetCDF-4 can be read only once it is closed.
  if (options_.format == Format::netcdf4 && is_open_) {
    close();
    must_reopen_ = true;
  }
  if (appends && !windows_.has_ended() && (path_ != next_path() || !latest_.is_written_by_run)) {
    if (const auto next = WrittenFile::open(context_, next_path()); next && next->records() > 0)
      return {windows_.next_end(), next->records(), false, next->fingerprint(next->records() - 1)};
  }
  if (latest_.records > 0 && latest_.fingerprint.variables == 0) {
    // A file that is complete may have been moved away, and one whose frames have failed may not exist.
    if (const auto file = WrittenFile::open(context_, path_at(latest_.edge)))
      attempt([&] { latest_.fingerprint = file->fingerprint(latest_.records - 1); });
  }
  return latest_;
}

}  // namespace sluice::internal::client

#include "client/streams/stream_file.hpp"

#include <algorithm>
#include <utility>

#include "client/streams/conventions.hpp"

namespace sluice::client {

StreamFile::StreamFile(Context& context, const StreamRule& rule, const Timetable& timetable,
                       const Collection& fields, FilePlan plan, std::deque<Ticket>& tickets)
    : context_(context),
      rule_(rule),
      timetable_(timetable),
      fields_(fields),
      tickets_(tickets),
      names_{context.agreement().name, rule.name, plan.variable},
      time_name_(fields.unlimited_name().value_or("time")) {
  if (const std::string group = context.agreement().options_of(rule).group; !group.empty())
    names_.context = group;
  for (VariablePlan& variable : plan.variables) {
    has_records_ = has_records_ || !variable.field->is_fixed();
    has_reductions_ = has_reductions_ || variable.is_reduced();
    has_instants_ = has_instants_ || variable.operation == Operation::instant;
    const std::string& name = variable.rule.variable();
    if (name == time_name_ || name == time_name_ + "_bnds" || name == time_name_ + "_instant") {
      throw Error(Code::invalid, variable.rule.place, ": variable ", quote(name),
                  " would collide with the stream's own time; give it another name with 'as'");
    }
    variables_.emplace_back(std::move(variable));
  }
}

void StreamFile::define(const FileOptions& options) {
  FileOptions own = options;
  // Such a file has nothing to add to.
  if (!has_records_ && own.existing == Existing::append) own.existing = own.replacing();
  appends_ = own.existing == Existing::append;
  // A group tells one series of files from another by the collection's name.
  const bool is_one_of_several = !own.group.empty() && !names_.field.empty();
  collection_ = context_.define_collection(is_one_of_several ? rule_.name + ' ' + names_.field : rule_.name,
                                           own, Scope::context);
  is_shared_ = !own.group.empty();
  is_fragile_ = own.format == Format::netcdf4 && !is_shared_ && has_records_;
  if (has_records_) define_times();
  for (StreamVariable& variable : variables_) variable.define(context_, *collection_, time_name_);
  update_all_attributes();
}

void StreamFile::undefine() {
  if (collection_) context_.free(std::exchange(collection_, std::nullopt).value());
}

void StreamFile::define_times() {
  const Id collection = collection_.value();
  const ModelClock& clock = timetable_.clock();
  const auto describe_as = [&](Id variable, std::string name, std::string_view text) {
    context_.set_attribute(variable, Attribute::of_text(std::move(name), text));
  };
  const auto define_time = [&](const std::string& name) {
    const Id variable = context_.define_variable(collection, name, Type::f64, time_name_, no_layout);
    describe_as(variable, "standard_name", "time");
    describe_as(variable, "units", "seconds since " + clock.format(timetable_.epoch()));
    describe_as(variable, "calendar", name_of(clock.calendar));
    return variable;
  };
  context_.define_dimension(collection, {time_name_, unlimited});
  time_ = define_time(time_name_);
  describe_as(time_, "axis", "T");
  if (!has_reductions_) return;

  std::string pair = "bnds";
  for (const StreamVariable& variable : variables_) {
    const auto& shape = variable.selected().shape;
    const auto clashes = [](const Dimension& each) { return each.name == "bnds" && each.length != 2; };
    if (std::ranges::any_of(shape, clashes)) pair = time_name_ + "_ends";
  }
  context_.define_dimension(collection, {pair, 2});
  bounds_ = context_.define_variable(collection, time_name_ + "_bnds", Type::f64, time_name_ + ' ' + pair,
                                     no_layout);
  describe_as(time_, "bounds", time_name_ + "_bnds");
  if (has_instants_) instant_time_ = define_time(time_name_ + "_instant");
}

void StreamFile::update_all_attributes() {
  if (std::exchange(revision_, fields_.revision()) == fields_.revision()) return;
  std::vector<Attribute> global{Attribute::of_text("Conventions", "CF-1.11")};
  for (const Attribute& attribute : fields_.attributes()) set_attribute(global, attribute);
  for (const Attribute& attribute : rule_.content.attributes) set_attribute(global, attribute);
  update_attributes(context_, collection_.value(), attributes_, std::move(global));
  for (StreamVariable& variable : variables_)
    variable.set_attributes(
        context_, attributes_of(variable.plan(), time_name_, has_reductions_ ? time_name_ + "_instant" : ""));
}

double StreamFile::seconds_at(Instant instant) const {
  return static_cast<double>(instant - timetable_.epoch()) / one_second;
}

Context::Times StreamFile::times_of(const Window& window) const {
  if (!has_reductions_) return {{time_, {seconds_at(window.step)}}};
  const double start = seconds_at(window.start);
  const double end = seconds_at(window.end);
  const double middle =
      static_cast<double>(window.start + window.end - 2 * timetable_.epoch()) / (2 * one_second);
  const Stamping stamping = rule_.timing.stamping;
  Context::Times times{
      {time_, {stamping == Stamping::middle ? middle : (stamping == Stamping::start ? start : end)}},
      {bounds_, {start, end}}};
  if (has_instants_) times[instant_time_] = {seconds_at(window.step)};
  return times;
}

void StreamFile::write(const std::string& path, const Window& window) {
  if (!has_records_) return write_fixed(path);
  // Instants alone have one record for each step that reaches an edge, however many it reaches.
  if (!has_reductions_ && (!window.is_at_edge || std::exchange(last_step_, window.step) == window.step))
    return;
  if (std::exchange(path_, path) != path) {
    close();
    records_ = 0;
    written_.clear();
  }
  update_all_attributes();
  if (!is_open_ && records_ > 0) tickets_.push_back(resume(path, records_).value());
  context_.begin_at(collection_.value(), path, times_of(window));
  for (StreamVariable& variable : variables_) {
    const Field& field = *variable.plan().field;
    const bool is_due = field.is_fixed()
                            ? field.put_in_step >= 0 && written_.insert(&variable).second
                            : window.is_at_edge || variable.plan().operation != Operation::instant;
    if (is_due) variable.put(context_);
  }
  tickets_.push_back(context_.commit(*collection_));
  is_open_ = true;
  ++records_;
}

void StreamFile::write_fixed(const std::string& path) {
  if (has_records_) return;
  if (std::exchange(path_, path) != path) {
    close();
    written_.clear();
  }
  const auto is_new = [&](const StreamVariable& each) {
    return each.plan().field->put_in_step >= 0 && !written_.contains(&each);
  };
  if (std::ranges::none_of(variables_, is_new)) return;
  update_all_attributes();
  context_.begin(collection_.value(), path, next_record);
  for (StreamVariable& variable : variables_) {
    if (!is_new(variable)) continue;
    variable.put(context_);
    written_.insert(&variable);
  }
  tickets_.push_back(context_.commit(*collection_));
  is_open_ = true;
  if (written_.size() == variables_.size()) close();
}

void StreamFile::close() {
  if (std::exchange(is_open_, false)) tickets_.push_back(context_.close_file(collection_.value()));
}

std::int64_t StreamFile::secure(const std::string& path) {
  if (is_fragile_) close();
  std::int64_t records = path == path_ ? records_ : 0;
  if (!appends_) return records;
  if (is_shared_) {
    throw Error(
        Code::invalid, rule_.place,
        ": a group's stream with 'existing: append' cannot be checkpointed. Leave that key out, since "
        "sluice_restore continues the files by itself");
  }
  attempt([&] {  // It need not exist yet.
    const Header header = context_.inquire(path, {});
    for (const auto& [name, length] : header.dimensions)
      records = header.is_unlimited(name) ? length : records;
  });
  if (path == path_) records_ = records;
  return records;
}

std::optional<Ticket> StreamFile::resume(const std::string& path, std::int64_t records) {
  if (records == 0 || !has_records_) return std::nullopt;
  path_ = path;
  records_ = records;
  is_open_ = true;
  return context_.resume(collection_.value(), path, records);
}

}  // namespace sluice::client

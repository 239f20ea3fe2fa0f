#include "client/streams/streams.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <utility>

namespace sluice::client {
namespace {

std::string in_seconds_text(Micros length) {
  return cat(std::setprecision(16), static_cast<double>(length) / one_second, " s");
}

/// Nothing if it is a stream of a group that this context is not in.
std::optional<Part> part_in(const StreamRule& rule, const Agreement& agreement) {
  const std::string name = agreement.options_of(rule).group;
  if (name.empty()) return Part::alone;
  const GroupRule* group = agreement.rules.find_group(name);
  if (group != nullptr && std::ranges::count(group->members, agreement.name) == 0) return std::nullopt;
  return group != nullptr && group->is_coupled ? Part::in_coupling : Part::in_ensemble;
}

}  // namespace

Field& Streams::field_at(Id id) {
  context_.require_health();
  const auto found = fields_.find(id);
  if (found == fields_.end()) throw Error(Code::unknown_id, "id ", id, " is not a field");
  return found->second;
}

const ModelClock& Streams::clock() const {
  if (!clock_) throw Error(Code::out_of_order, "the context has no clock; call sluice_set_clock first");
  return *clock_;
}

void Streams::define_dimension(const Dimension& dimension) {
  context_.require_health();
  definitions_.define_dimension(dimension);
}

Id Streams::define_field(const std::string& name, Type type, std::string_view dimensions, Id layout) {
  context_.require_health();
  Collection::Item& item = definitions_.define_variable(name, type, dimensions, context_.layout_at(layout));
  return fields_.emplace(context_.new_id(), Field{&item}).first->first;
}

void Streams::set_attribute(Id target, const std::string& name, std::optional<Attribute> value) {
  context_.require_health();
  const Field* field = target == fields_collection ? nullptr : &field_at(target);
  if (name == fill_attribute && takers_.contains(field)) {
    throw Error(Code::out_of_order, "field ", quote(field->variable().name),
                ": its _FillValue cannot change after the first step");
  }
  Collection::Item* item = field != nullptr ? field->item : nullptr;
  value ? definitions_.set_attribute(item, std::move(*value)) : definitions_.remove_attribute(item, name);
}

void Streams::set_encoding(Id id, const Encoding& encoding) {
  const Field& field = field_at(id);
  if (takers_.contains(&field))
    throw Error(Code::out_of_order, "field ", quote(field.variable().name),
                ": its hints cannot change after the first step");
  definitions_.set_encoding(*field.item, encoding);
}

void Streams::free(Id id) {
  const Field& field = field_at(id);
  if (takers_.contains(&field))
    throw Error(Code::out_of_order, "field ", quote(field.variable().name),
                " cannot be freed, because a stream writes it");
  definitions_.remove_variable(*field.item);
  fields_.erase(id);
}

void Streams::set_clock(std::string_view calendar, std::string_view start) {
  context_.require_health();
  ModelClock wanted{parse_calendar(calendar)};
  wanted.start = instant_of(wanted.calendar, parse_date(start));
  if ((has_started_ || restored_) && wanted != clock_)
    throw Error(Code::out_of_order, "the clock cannot change after the first step, or after sluice_restore");
  clock_ = wanted;
}

std::deque<Stream> Streams::plan() {
  std::deque<Stream> streams;
  PathClaims claims;
  for (const StreamRule& rule : context_.agreement().streams) {
    const auto part = part_in(rule, context_.agreement());
    auto files = part ? plan_files(rule, context_.agreement().name, *part, fields_) : std::vector<FilePlan>{};
    if (files.empty()) continue;
    if (const auto failure = attempt([&] { static_cast<void>(Timetable(rule, clock())); }))
      throw Error(failure->code, rule.place, ": ", failure->message);
    Stream& stream = streams.emplace_back(context_, rule, clock(), definitions_, std::move(files), tickets_);
    for (const StreamFile& file : stream.files()) claims.add(rule, stream.timetable(), file.names());
  }
  return streams;
}

/// If it fails, nothing has changed, and no file has been begun.
void Streams::start() {
  if (has_started_) return;
  const Agreement& agreement = context_.agreement();
  std::deque<Stream> streams = plan();
  const auto failure = attempt([&] {
    for (Stream& stream : streams) {
      const auto fault = attempt([&] {
        stream.prepare();
        if (!restored_) stream.define(agreement.options_of(stream.rule()));
      });
      if (fault) throw Error(fault->code, stream.rule().place, ": ", fault->message);
    }
    restored_ ? restored_->load(streams) : declare_to_groups(context_, streams);
  });
  if (failure) {
    std::ranges::for_each(streams, &Stream::undefine);
    throw Error(*failure);
  }
  streams_ = std::move(streams);
  has_started_ = true;
  restored_.reset();
  for (Stream& stream : streams_) {
    for (StreamFile& file : stream.files()) {
      for (StreamVariable& variable : file.variables())
        takers_[variable.plan().field].push_back({&stream, &variable});
    }
  }
  for (auto& [id, field] : fields_) {
    if (!takers_.contains(&field)) field.values = {};
  }
  for (const StreamRule& rule : agreement.streams) {
    const auto is_it = [&](const Stream& stream) { return &stream.rule() == &rule; };
    if (agreement.rank != 0 || !rule.may_apply_to(agreement.name) || std::ranges::any_of(streams_, is_it))
      continue;
    context_.remark(Severity::warning, cat(rule.place, ": this context ",
                                           part_in(rule, agreement) ? "has none of the stream's fields"
                                                                    : "is not in the stream's group",
                                           ", and leaves it out"));
  }
}

void Streams::end_step() {
  if (std::exchange(has_ended_step_, true)) return;
  for (Stream& stream : streams_) keep_first(stoppage_, stream.end_step());
  for (const auto& [field, takers] : takers_) takers.front().variable->plan().field->failure.reset();
}

/// The first failure among the records whose tickets have come back since the last call. It stays for
/// sluice_disconnect too.
std::optional<Failure> Streams::take_news() {
  std::optional<Failure> failure = stoppage_;
  for (; !tickets_.empty() && context_.test(tickets_.front()); tickets_.pop_front())
    keep_first(failure, context_.tickets().failure_of(tickets_.front()));
  return failure;
}

void Streams::set_time(double seconds) {
  context_.require_health();
  const ModelClock& own = clock();
  if (std::isnan(seconds) || std::abs(seconds) > static_cast<double>(own.longest_run()) / one_second)
    throw Error(Code::invalid, "the time cannot be ", seconds, " s: years end at ", limits::years);
  // Whole seconds first, since their product with a million may not fit a double.
  const double whole = std::floor(seconds);
  const Micros elapsed = std::llround(whole) * one_second + std::llround((seconds - whole) * one_second);
  const bool is_first_time = step_ == 0 && !has_puts_ && elapsed == elapsed_;
  if (elapsed <= elapsed_ && !is_first_time)
    throw Error(Code::out_of_order, "times must rise, but ", in_seconds_text(elapsed), " follows ",
                in_seconds_text(elapsed_));
  start();
  const Step step{own.start + elapsed_, own.start + elapsed};
  for (const Stream& stream : streams_) stream.check(step);
  const auto failure = take_news();
  if (!is_first_time) {
    end_step();
    has_saved_windows_ = false;
    for (Stream& stream : streams_) stream.begin_step(step);
  }
  ++step_;
  elapsed_ = elapsed;
  has_puts_ = has_ended_step_ = false;
  raise_if(failure);
}

bool Streams::is_due(Id id) {
  const Field& field = field_at(id);
  if (field.is_fixed() ? field.put_in_step >= 0 : has_ended_step_) return false;
  if (has_started_) {
    const auto found = takers_.find(&field);
    return found != takers_.end() && std::ranges::any_of(found->second, [](const Taker& taker) {
             return taker.stream->wants(*taker.variable);
           });
  }
  // Any rank may ask alone, so this must not start the streams. Nor need all fields have been defined yet.
  bool is_wanted = false;
  const auto failure = attempt([&] {
    for (Stream& stream : plan()) {
      for (const StreamFile& file : stream.files()) {
        for (const StreamVariable& variable : file.variables())
          is_wanted = is_wanted || (variable.plan().field == &field && stream.wants(variable));
      }
    }
  });
  return is_wanted || failure;
}

void Streams::check_put(const Field& field, std::int64_t count) const {
  if (field.is_fixed() && field.put_in_step >= 0)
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
  if (field.is_fixed() && (has_started_ ? takers_.contains(&field) : !context_.agreement().streams.empty())) {
    // Halos may hold anything, so only the cells are converted.
    Bytes cells(item.target.cells->map.held() * item.target.geometry.elements() / item.target.geometry.cells *
                convert.to_bytes());
    const Range all{0, std::ssize(cells) / convert.to_bytes()};
    item.target.packer->pack(data, all, false, convert, cells.data());
    field.values.resize(item.target.packer->count() * convert.to_bytes());
    item.target.packer->unpack(cells.data(), all, false, convert.to_bytes(), field.values.data());
  } else if (const auto found = takers_.find(&field); found != takers_.end()) {
    for (const auto& [stream, variable] : found->second) stream->take(*variable, data, type);
  }
  field.put_in_step = step_;
  field.failure.reset();
}

/// A put that fails has no effect, and may be made again. If it is not, the windows that lack it fail.
template <class Action>
void Streams::on_field(Id id, const Action& action) {
  Field& field = field_at(id);
  if (!field.is_fixed()) start();
  has_puts_ = has_puts_ || !field.is_fixed();
  auto failure = attempt([&] { action(field); });
  if (!failure) return;
  failure->message = cat("field ", quote(field.variable().name), " on rank ", context_.agreement().rank, ": ",
                         failure->message);
  if (failure->code != Code::out_of_order) field.failure = failure;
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

void Streams::settle_reservation() {
  if (!reserved_) return;
  Field& field = fields_.at(std::exchange(reserved_, std::nullopt).value());
  take(field, field.variable().type, scratch_.data());
}

Ticket Streams::checkpoint(const std::string& path) {
  context_.require_health();
  const ModelClock& own = clock();
  start();
  if (step_ > 0 || has_puts_) end_step();
  raise_if(stoppage_);
  const Ticket ticket = Checkpoint::save(context_, path, own, own.start + elapsed_, streams_);
  has_saved_windows_ = true;
  return ticket;
}

double Streams::restore(const std::string& path) {
  context_.require_health();
  if (has_started_ || restored_)
    throw Error(Code::out_of_order, "sluice_restore must come before the first step, and once");
  Checkpoint checkpoint(context_, path);
  const ModelClock saved = checkpoint.clock();
  if (clock_ && clock_ != saved) {
    throw checkpoint.misfit("is of a run from ", saved.format(saved.start), " in the calendar ",
                            name_of(saved.calendar), ", but this one is from ", clock_->format(clock_->start),
                            " in the calendar ", name_of(clock_->calendar));
  }
  const auto own_clock = std::exchange(clock_, saved);
  const Micros elapsed = checkpoint.time() - saved.start;
  restored_.emplace(std::move(checkpoint));
  // A model may want the time before it defines anything.
  if (const auto failure = fields_.empty() ? std::nullopt : attempt([&] { start(); })) {
    restored_.reset();
    clock_ = own_clock;
    throw Error(*failure);
  }
  elapsed_ = elapsed;
  has_saved_windows_ = true;
  return static_cast<double>(elapsed) / one_second;
}

void Streams::finish() {
  const auto has_fixed_values = [](const auto& entry) { return entry.second.put_in_step >= 0; };
  if (!has_started_ &&
      (!clock_ || restored_ || std::ranges::none_of(fields_, has_fixed_values) || attempt([&] { start(); })))
    return;
  end_step();
  for (Stream& stream : streams_) keep_first(stoppage_, attempt([&] { stream.finish(!has_saved_windows_); }));
  raise_if(stoppage_);
}

}  // namespace sluice::client

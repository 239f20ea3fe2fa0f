#include "client/streams/stream.hpp"

#include <algorithm>
#include <limits>

#include "protocol/limits.hpp"
#include "protocol/os/path.hpp"

namespace sluice::client {
namespace {

/// The edge of a window that is counted in steps, until its last step begins.
constexpr Instant unknown = std::numeric_limits<Instant>::max();

}  // namespace

Stream::Stream(Context& context, const StreamRule& rule, ModelClock clock, const Collection& fields,
               std::vector<FilePlan> plans, std::deque<Ticket>& tickets)
    : context_(context), rule_(rule), timetable_(rule, clock), step_{clock.start, clock.start} {
  for (FilePlan& plan : plans)
    files_.emplace_back(context, rule, timetable_, fields, std::move(plan), tickets);
  has_reductions_ = std::ranges::any_of(files_, &StreamFile::has_reductions);
  const Instant begin = timetable_.begin();
  // An instant needs no window before it, so an edge at the very start counts.
  progress_ = {begin, edge_after(has_reductions_ ? begin : begin - 1)};
  if (!timetable_.windows() && !has_reductions_ && begin == clock.start) progress_.edge = begin;
}

template <class Action>
void Stream::for_each_variable(const Action& action) {
  for (StreamFile& file : files_) {
    for (StreamVariable& variable : file.variables()) action(variable);
  }
}

const Selected& Stream::select(const Collection::Item& item) {
  if (const auto known = selections_.find(item.target.packer.get()); known != selections_.end())
    return known->second;
  const Variable& variable = item.variable;
  std::vector<Dimension> shape;
  std::vector<Cut> cuts;
  for (const auto& [name, length] : variable.record_shape()) {
    const auto slice = std::ranges::find(rule_.content.slices, name, &Slice::dimension);
    cuts.push_back(slice == rule_.content.slices.end() ? Cut{0, length} : slice->of(length));
    shape.push_back({name, cuts.back().count});
  }
  const Cells& cells = *item.layout.cells();
  const auto [entry, is_new] = layouts_.try_emplace(&cells, item.layout.plain(), no_layout);
  auto& [layout, id] = entry->second;
  if (is_new && variable.layout != no_layout) {
    const auto own = std::span(cuts).subspan(variable.layout_first - (variable.has_records() ? 1 : 0),
                                             cells.dimensions.size());
    const auto make = [&] { return Layout(std::make_shared<Cells>(selected_cells(cells, own)), {}); };
    id = selects_all(cells, own) ? context_.adopt_layout(layout) : context_.define_layout(make);
    layout = context_.layout_at(id);
  }
  return selections_
      .emplace(item.target.packer.get(), Selected{{item.layout, variable, cuts}, shape, layout, id})
      .first->second;
}

void Stream::prepare() {
  for_each_variable(
      [&](StreamVariable& variable) { variable.prepare(select(*variable.plan().field->item)); });
}

void Stream::define(const FileOptions& options) {
  for (StreamFile& file : files_) file.define(options);
}

void Stream::undefine() {
  for (StreamFile& file : files_) file.undefine();
  std::set<Id> ids;
  for (const auto& [cells, layout] : layouts_) ids.insert(layout.second);
  selections_.clear();
  layouts_.clear();
  ids.erase(no_layout);
  for (const Id id : ids) context_.free(id);
}

Instant Stream::edge_after(Instant instant) const {
  return timetable_.windows() ? timetable_.windows()->first_after(instant) : unknown;
}

bool Stream::has_ended() const {
  const bool is_edge_beyond =
      !has_reductions_ && progress_.edge != unknown && progress_.edge > timetable_.end();
  return is_stopped_ || is_edge_beyond ||
         (progress_.opened >= timetable_.end() && progress_.edge > timetable_.end());
}

Share Stream::share_until(Instant end) const {
  const Micros length = std::min(step_.to, end) - std::max(step_.from, progress_.opened);
  if (length <= 0) return {};
  return {length, static_cast<double>(length) / static_cast<double>(step_.to - step_.from)};
}

std::string Stream::next_path(const StreamFile& file) const {
  if (has_ended()) return "";
  const Instant edge = progress_.edge == unknown ? progress_.opened + 1 : window_end();
  return os::absolute_path(timetable_.path_of(file.names(), timetable_.span_of(edge)));
}

bool Stream::resume(Progress progress, Instant time) {
  const bool is_unchanged = progress.opened == progress_.opened && progress.edge == progress_.edge;
  const bool has_moved_on = progress.opened >= timetable_.begin() && progress.opened <= time &&
                            progress.edge == edge_after(progress.opened);
  progress_ = progress;
  step_ = {time, time};
  if (!(is_unchanged || has_moved_on) || progress.steps < 0) return false;
  if (!has_ended()) span_ = timetable_.span_of(progress.edge == unknown ? progress.opened + 1 : window_end());
  return true;
}

void Stream::check(Step step) const {
  const auto& windows = timetable_.windows();
  if (!windows || !has_reductions_ || has_ended()) return;
  const std::int64_t count = windows->index_from(std::min(step.to, timetable_.end())) -
                             windows->index_from(std::max(step.from, progress_.opened));
  if (count > limits::step_windows) {
    throw Error(Code::limit, "this step would end ", count, " windows of stream ", quote(rule_.name),
                ", and the limit is ", limits::step_windows);
  }
}

void Stream::begin_step(Step step) {
  for_each_variable([](StreamVariable& variable) { variable.drop(); });
  step_ = step;
  has_puts_ = false;
  if (timetable_.windows() || step.to <= progress_.opened || step.to == step.from) return;
  if (++progress_.steps == rule_.timing.every.count) progress_.edge = step.to;
}

bool Stream::wants(const StreamVariable& variable) const {
  if (has_ended()) return false;
  const VariablePlan& plan = variable.plan();
  if (plan.field->is_fixed()) return true;
  if (!has_reductions_ || plan.operation == Operation::instant)
    return progress_.edge <= std::min(step_.to, timetable_.end());
  return share_until(timetable_.end()).length > 0;
}

void Stream::take(StreamVariable& variable, const std::byte* data, Type type) {
  if (!wants(variable)) return;
  has_puts_ = true;
  if (variable.plan().is_reduced() && step_.to <= window_end())
    return variable.accumulate(data, type, share_until(step_.to));
  variable.keep(data, type);
}

void Stream::write(const Window& window, Instant edge) {
  const Timetable::FileSpan span = timetable_.span_of(edge);
  if (span_ != span) {
    const auto path_in = [&](Timetable::FileSpan each) {
      return timetable_.path_of(files_.front().names(), each);
    };
    const Timetable::FileSpan first = timetable_.span_of(timetable_.begin() + 1);
    if ((span.start > first.start && path_in(span) == path_in(first)) ||
        (span_ && path_in(span) == path_in(*span_))) {
      is_stopped_ = true;
      throw Error(Code::exists, rule_.place, ": its file from ", timetable_.clock().format(span.start),
                  " would collide with an earlier one at ", quote(path_in(span)),
                  ", so the stream has stopped");
    }
    span_ = span;
  }
  for (StreamFile& file : files_)
    file.write(os::absolute_path(timetable_.path_of(file.names(), span)), window);
}

void Stream::end_windows() {
  const auto add_step = [&] {
    const Share share = share_until(window_end());
    if (share.length == 0) return;
    for_each_variable([&](StreamVariable& variable) {
      const auto& failure = variable.plan().field->failure;
      if (failure && variable.plan().is_reduced()) variable.spoil(*failure);
      variable.accumulate_kept(share);
    });
  };
  while (!has_ended()) {
    add_step();
    const Instant end = window_end();
    if (end > step_.to) return;
    write({progress_.opened, end, step_.to, progress_.edge == end}, end);
    progress_ = {end, edge_after(end)};
  }
}

void Stream::end_instants() {
  const Instant reached = std::min(step_.to, timetable_.end());
  if (has_ended() || progress_.edge > reached) return;
  const auto& windows = timetable_.windows();
  const Instant edge = windows ? windows->at(windows->index_from(reached + 1) - 1) : step_.to;
  if (has_puts_ || step_.to > step_.from) write({edge, edge, step_.to}, edge);
  progress_ = {step_.to, edge_after(step_.to)};
}

std::optional<Failure> Stream::end_step() {
  auto failure = attempt([&] { has_reductions_ ? end_windows() : end_instants(); });
  if (failure) is_stopped_ = true;
  context_.require_health();
  const Instant earliest_next = progress_.edge == unknown ? progress_.opened + 1 : window_end();
  if (has_ended() || (span_ && earliest_next > span_->end)) std::ranges::for_each(files_, &StreamFile::close);
  return failure;
}

void Stream::finish(bool writes_open_window) {
  if (is_stopped_) return;
  const Instant edge = progress_.edge == unknown ? step_.to : window_end();
  if (writes_open_window && has_reductions_ && !has_ended() && step_.to > progress_.opened)
    write({progress_.opened, step_.to, step_.to, false}, edge);
  const auto span = span_.value_or(timetable_.span_of(timetable_.begin() + 1));
  for (StreamFile& file : files_) file.write_fixed(os::absolute_path(timetable_.path_of(file.names(), span)));
}

void declare_to_groups(Context& context, std::deque<Stream>& streams) {
  const Agreement& agreement = context.agreement();
  std::map<std::string, std::vector<std::pair<Id, std::string>>> groups;
  // Having no part in a stream is news too, to the members that would wait for this one.
  for (const StreamRule& rule : agreement.streams) groups.try_emplace(agreement.options_of(rule).group);
  for (Stream& stream : streams) {
    for (const StreamFile& file : stream.files()) {
      if (const std::string path = stream.next_path(file); !path.empty())
        groups[agreement.options_of(stream.rule()).group].emplace_back(file.collection(), path);
    }
  }
  for (const auto& [group, files] : groups) {
    if (!group.empty() && !agreement.is_attached) context.declare(group, files);
  }
}

}  // namespace sluice::client

#include "client/context/layouts.hpp"

#include <cmath>
#include <utility>

namespace sluice::internal::client {
namespace {

constexpr std::string_view activity = "a layout to be defined";
/// Tables up to this size fit the window, so they may be sent before the daemon has agreed to keep them.
constexpr std::int64_t small_table_bytes = 64 * kib;

Layout whole(bool is_holder) { return {std::make_shared<Cells>(Cells::whole(is_holder)), {}}; }

PlanLayout plan_of(Id id, bool is_for_reading, const CellMap& map, const std::optional<Failure>& failure) {
  const auto staged = static_cast<double>(std::max(map.held(), std::ssize(map.held_cells().list)));
  const auto share =
      static_cast<std::int64_t>(std::ceil(staged / static_cast<double>(map.cells()) * whole_share));
  return {id, is_for_reading, {{map.held_cells().size_bytes(), share}}, {failure}};
}

}  // namespace

Layouts::Layouts(Pipeline& pipeline, Scopes& scopes, int rank)
    : pipeline_(pipeline),
      scopes_(scopes),
      rank_(rank),
      layouts_{{no_layout, {whole(rank == 0), whole(true)}}} {}

std::optional<Failure> Layouts::on_this_rank(std::optional<Failure> failure) const {
  if (failure) failure->message = cat("the layout on rank ", rank_, ": ", failure->message);
  return failure;
}

void Layouts::send_tables(const std::shared_ptr<Cells>& cells, Scope scope,
                          const std::optional<Failure>& failure) {
  Stager& stager = scopes_.stager(scope);
  const Id id = scopes_.new_id(scope);
  const HeldCells& held_cells = cells->map.held_cells();
  raise_if(pipeline_.wait(stager.send_for_ticket(plan_of(id, false, cells->map, failure)), activity));
  cells->spread = pipeline_.spread();
  const Ticket ticket = stager.send_for_ticket(DefineLayout{id, cells->dimensions, false, {held_cells}});
  cells->overlap = pipeline_.wait(ticket, activity);
  pipeline_.throw_if_failed();
  cells->id = id;
  known_.push_back({cells, scope});
}

Id Layouts::define(const std::function<Layout()>& make) {
  Layout layout = whole(false);
  const auto failure = on_this_rank(attempt([&] { layout = make(); }));
  send_tables(layout.cells(), Scope::context, failure);
  const Id id = layout.cells()->id;
  layouts_.emplace(id, Entry{std::move(layout)});
  return id;
}

Id Layouts::define_view(Id id, std::vector<Padding> order) {
  return adopt(layouts_.at(id).layout.view(std::move(order)));
}

Id Layouts::adopt(Layout layout) {
  return layouts_.emplace(scopes_.new_id(Scope::context), Entry{std::move(layout)}).first->first;
}

Layout& Layouts::for_writing(Id id, Scope scope) {
  Entry& entry = layouts_.at(id);
  if (scope == Scope::context) return entry.layout;
  if (!entry.alone) {
    Layout alone = entry.layout.detached();
    send_tables(alone.cells(), scope, std::nullopt);
    entry.alone = std::move(alone);
  }
  return *entry.alone;
}

std::shared_ptr<Layout> Layouts::for_reading(Id id, Scope scope) {
  Entry& entry = layouts_.at(id);
  std::shared_ptr<Layout>& layout = entry.reading[scope];
  if (layout) return layout;
  layout = std::make_shared<Layout>(whole(true));
  const auto failure = on_this_rank(attempt([&] {
    if (id != no_layout) *layout = entry.layout.for_reading();
  }));
  Cells& cells = *layout->cells();
  cells.id = scopes_.new_id(scope);
  cells.dimensions = entry.layout.cells()->dimensions;
  known_.push_back({layout->cells(), scope});

  Stager& stager = scopes_.stager(scope);
  const HeldCells& held_cells = cells.map.held_cells();
  const PlanLayout plan = plan_of(cells.id, true, cells.map, failure);
  bool is_refused = failure.has_value();
  if (held_cells.size_bytes() <= small_table_bytes) {
    stager.send(plan);
  } else {
    is_refused = pipeline_.wait(stager.send_for_ticket(plan), activity).has_value();
  }
  stager.send(DefineLayout{cells.id, cells.dimensions, true, {is_refused ? HeldCells{} : held_cells}});
  return layout;
}

void Layouts::free(Id id) { layouts_.erase(id); }

void Layouts::release_unused() {
  for (auto known = known_.begin(); known != known_.end();) {
    if (known->cells.use_count() > 1) {
      ++known;
      continue;
    }
    scopes_.stager(known->scope).send(Release{known->cells->id});
    known = known_.erase(known);
  }
}

}  // namespace sluice::internal::client

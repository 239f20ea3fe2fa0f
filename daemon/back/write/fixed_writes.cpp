#include "daemon/back/write/fixed_writes.hpp"

#include <algorithm>
#include <vector>

namespace sluice::internal::daemon {
namespace {

bool is_coordinate(const Schema& schema, const Variable& variable) {
  // A scalar, such as the time of a restart, may change from run to run.
  if (variable.dimensions.empty()) return false;
  return variable.dimensions.front().name == variable.name ||
         std::ranges::any_of(schema.variables, [&](const Variable& each) {
           return std::ranges::count(named_in(each.attributes, {"coordinates", "bounds"}), variable.name) > 0;
         });
}

}  // namespace

Writer FixedWrites::writer_for(const Round& round, bool defers_all) {
  for (const Slab& slab : round.slabs) {
    const Variable& variable = schema_.variables[slab.variable];
    if (variable.has_records()) continue;
    if (is_coordinate(schema_, variable)) {
      coordinates_.insert(slab.variable);
    } else if (defers_all) {
      others_.insert(slab.variable);
    }
  }
  if (coordinates_.empty() && others_.empty()) return [this](auto batch) { file_.write(batch); };
  if (!deferred_) deferred_ = file_.defer_writes();
  return [this](std::span<const Write> batch) {
    std::vector<Write> now;
    std::vector<Write> later;
    for (const Write& each : batch)
      (coordinates_.contains(each.variable) || others_.contains(each.variable) ? later : now).push_back(each);
    deferred_->add(later);
    file_.write(now);
  };
}

std::optional<Failure> FixedWrites::compare_coordinates() {
  for (const std::int32_t variable : coordinates_) {
    const Comparison found = deferred_->compare(variable, Tolerance::of_coordinates);
    if (found.adds_values) incomplete_.insert(variable);
    if (!found.conflict) continue;
    return Failure{Code::mismatch,
                   cat("the coordinate ", quote(schema_.variables[variable].name), " has the value ",
                       found.conflict->ours, " where the file has ", found.conflict->theirs,
                       ", so the file's earlier records would be mislabelled. Keep the grid, the levels and "
                       "the stations as they were, or write to another path")};
  }
  return std::nullopt;
}

void FixedWrites::write() {
  for (const std::int32_t variable : incomplete_) deferred_->merge(variable);
  for (const std::int32_t variable : others_) deferred_->replay(variable);
}

}  // namespace sluice::internal::daemon

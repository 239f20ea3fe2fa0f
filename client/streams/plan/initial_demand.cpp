#include "client/streams/plan/initial_demand.hpp"

#include <algorithm>

#include "client/streams/graph/windows.hpp"
#include "client/streams/plan/cf_references.hpp"
#include "client/streams/plan/stream_plan.hpp"

namespace sluice::internal::client {

InitialDemand::InitialDemand(const ContextSetup& setup, ModelClock clock) {
  for (const StreamRule& rule : setup.streams) {
    bool samples_start = true;  // A rule that does not fit the clock is reported at the first step.
    attempt([&] { samples_start = Windows(rule, clock, false).samples_step(); });
    if (!samples_start || !part_in(rule, setup)) continue;
    const auto is_reduced = [&](const OutputRule& output) {
      return output.operation.value_or(rule.content.operation) != Operation::instant;
    };
    if (!rule.content.outputs) {
      wants_all_ = wants_all_ || !is_reduced({});
      continue;
    }
    // A stream with reductions has no record of the initial state. One whose reductions are all of optional
    // fields may turn out to have none.
    const auto is_surely_reduced = [&](const OutputRule& each) {
      return is_reduced(each) && !each.is_optional;
    };
    if (std::ranges::any_of(*rule.content.outputs, is_surely_reduced)) continue;
    wants_some_ = true;
    for (const OutputRule& output : *rule.content.outputs) {
      for (const Located& each : setup.field_rules.model_fields_of(operands_of(output)))
        names_.insert(each.text);
      for (std::string& name : referred_names(output.attributes)) names_.insert(std::move(name));
    }
  }
}

bool InitialDemand::wants(const Field& field, bool is_referred_to) const {
  // A field that is defined later may refer to a fixed one.
  return field.is_fixed() || wants_all_ || names_.contains(field.variable().name) ||
         (wants_some_ && is_referred_to);
}

}  // namespace sluice::internal::client

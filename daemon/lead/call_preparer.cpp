#include "daemon/lead/call_preparer.hpp"

#include <algorithm>

namespace sluice::internal::daemon {

void CallPreparer::plan(Work& work, const PlanLayout& call, const Aligner::Step& step) {
  work.failure = call.failure.value;
  if (!work.failure)
    work.failure =
        attempt([&] { budget_.add_layout(work.participants, call.layout, call.cost.value.table_bytes); });
  std::int64_t largest_share = 1;
  for (const RankRequest& front : step.requests)
    largest_share = std::max(largest_share, std::get<PlanLayout>(front.request.call).cost.value.share);
  const auto spread = std::clamp<std::int64_t>(whole_share / largest_share, 1, most_spread_);
  // A rank waits for the answer to a layout for writing, and does not use or release a refused one.
  if (call.is_for_reading || !work.failure)
    layouts_[{work.participants, call.layout}] = {work.failure, static_cast<std::int32_t>(spread)};
}

void CallPreparer::prepare(Work& work, const Aligner::Step& step) {
  const Participants participants = work.participants;
  const auto on_begin = [&](const Begin& begin) {
    if (begin.schema) budget_.add_schema(participants, begin.collection, *begin.schema);
  };
  const auto on_round = [&](const Round& round) {
    for (const Slab& slab : round.slabs)
      work.size_bytes += slab.range.count * size_of(step.schema->variables[slab.variable].type);
  };
  const auto on_commit = [&](const Commit& commit) {
    if (const auto failed = failed_frames_.extract({participants, commit.collection}))
      work.failure = failed.mapped();
  };
  const auto on_release = [&](const Release& release) {
    budget_.release(participants, release.id);
    layouts_.erase({participants, release.id});
    failed_frames_.erase({participants, release.id});
  };
  const auto on_read = [&](const Read& read) {
    const auto layout = layouts_.find({participants, read.layout});
    if (layout != layouts_.end()) work.failure = layout->second.refusal;
    keep_first(work.failure, read.failure.value);
  };
  std::visit(Overloaded{on_begin, on_round, on_commit, on_release, on_read,
                        [&](const PlanLayout& call) { plan(work, call, step); },
                        [&](const FailFrame& call) {
                          failed_frames_[{participants, call.collection}] = call.cause.value;
                        },
                        [&](const Barrier& barrier) { work.failure = barrier.failure.value; },
                        Ignore<OpenContext, DefineLayout, Close, CloseContext, ControlRequest, Declare>{}},
             std::get<Call>(work.task));
}

std::int32_t CallPreparer::spread_of(Participants participants, Id layout) const {
  const auto found = layouts_.find({participants, layout});
  return found == layouts_.end() ? 1 : found->second.spread;
}

}  // namespace sluice::internal::daemon

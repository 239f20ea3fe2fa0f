#include "client/streams/run/stream_start.hpp"

#include <algorithm>

#include "client/streams/checkpoint/restored_files.hpp"
#include "client/streams/output/existing_files.hpp"

namespace sluice::internal::client {
namespace {

/// Tells the daemon what this context makes of each stream, so that it finds those that nobody writes.
void report_plans(Context& context, const std::vector<StreamPlan>& plans) {
  if (context.setup().is_attached) return;
  ReportStreams report;
  for (const StreamPlan& plan : plans)
    report.streams.push_back({plan.rule->name, !plan.files.empty(), plan.absent_fields});
  context.run_control_request(std::move(report), context.setup().name);
}

void log_streams_left_out(const ContextSetup& setup, const std::vector<StreamPlan>& plans,
                          const StreamSet& streams) {
  for (const StreamRule& rule : setup.streams) {
    if (rule.may_apply_to(setup.name) && !part_in(rule, setup))
      streams.log(Severity::info,
                  rule.place + ": this context is not in the stream's group, and leaves it out");
  }
  for (const StreamPlan& plan : plans) {
    if (plan.files.empty() && !plan.absent_fields.empty()) {
      streams.log(Severity::warning,
                  plan.rule->place + ": this context has none of the stream's fields, and leaves it out");
    }
  }
}

void check_files(Context& context, const StreamSet& streams, Instant time) {
  context.together([&] {
    if (context.setup().rank != 0) return;
    for (const StreamSet::Stream& stream : streams.streams()) refuse_existing_files(stream.sinks, time);
  });
  for (const FileSink* sink : streams.sinks()) refuse_overlap(context, *sink, time);
}

}  // namespace

std::unique_ptr<StreamSet> start_streams(const ModelAccess& model, ModelClock clock, Instant time,
                                         const Checkpoint* checkpoint) {
  Context& context = model.context;
  const SavedRun* saved = checkpoint != nullptr ? &checkpoint->saved() : nullptr;
  const std::string run = saved != nullptr && saved->version > 1 ? saved->run : context.setup().run;
  auto streams = std::make_unique<StreamSet>(model, run, clock, saved);
  std::vector<StreamPlan> plans;
  context.together([&] {
    plans = plan_streams(context.setup(), streams->catalogue());
    for (const StreamPlan& plan : plans) streams->add(plan, clock, saved);
  });
  const auto failure = attempt([&] {
    if (checkpoint != nullptr) {
      take_over_files(context, *checkpoint, *streams);
      checkpoint->load(*streams);
    } else {
      check_files(context, *streams, time);
    }
    streams->define();
    report_plans(context, plans);
    streams->declare_to_groups();
  });
  if (failure) {
    attempt([&] { streams->undefine(); });
    throw Error(*failure);
  }
  log_streams_left_out(context.setup(), plans, *streams);
  streams->put_companions();
  return streams;
}

void check_pooled_fields(Context& context, const StreamSet& streams) {
  const auto lacks_fields = [](const StreamSet::Stream& stream) {
    return !stream.plan.absent_fields.empty();
  };
  if (context.setup().is_attached || std::ranges::none_of(streams.streams(), lacks_fields)) return;
  context.run_control_request(ReportStreams{}, context.setup().name);
}

}  // namespace sluice::internal::client

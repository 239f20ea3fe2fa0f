#include "tests/simulation/stream_run.hpp"

#include <algorithm>
#include <deque>

#include "client/streams/run/streams.hpp"
#include "tests/simulation/shapes.hpp"

namespace sluice::internal::simulation {

namespace {

std::string checkpoint_path(std::int64_t step) {
  return StreamScenario::folder + ("checkpoint" + std::to_string(step));
}

}  // namespace

class StreamRun::Job final : public Program {
 public:
  Job(Random& random, StreamRun& run, bool is_faulty)
      : Program(context_name, static_cast<int>(random.between(1, 4))),
        run_(run),
        scenario_(run.scenario_),
        seed_(random.between(0, 1 << 30)),
        layout_(random, ranks_, scenario_.grid, true),
        restored_step_(run.checkpoints_.empty() ? 0 : *run.checkpoints_.rbegin()),
        last_step_(scenario_.last_step()),
        restores_first_(random.one_in(3)),
        states_start_(random.one_in(2)),
        asks_what_is_due_(random.one_in(2)),
        ignores_failed_records_(random.one_in(2)) {
    for (std::size_t i = 0; i < StreamScenario::model_fields; ++i) {
      const StreamScenario::Field& field = scenario_.fields[i];
      variables_.emplace_back(random, field.name, field.type, i != StreamScenario::area, layout_,
                              field.shape);
    }
    // Unless a job states its start, the product needs a second step before it trusts the first.
    const std::int64_t earliest = std::max<std::int64_t>(restored_step_ + 1, states_start_ ? 1 : 2);
    // A checkpoint after the last step would keep the open windows from being written.
    const std::int64_t odds = is_faulty ? random.between(2, 4) : 10;
    for (std::int64_t step = earliest; step < last_step_; ++step) {
      if (random.one_in(odds)) checkpoint_steps_.insert(step);
    }
    std::optional<std::int64_t> failing_disk_call;
    const std::int64_t fault = is_faulty ? random.between(1, 8) : 0;
    if (fault > 5) {
      failing_disk_call = random.between(0, random.one_of({20, 60, 200}));
    } else if (fault > 3 && earliest < last_step_) {
      last_step_ = random.between(earliest, last_step_ - 1);
      if (random.one_in(2)) checkpoint_steps_.insert(last_step_);
      if (!checkpoint_steps_.contains(last_step_)) run.has_stopped_without_checkpoint_ = true;
    } else if (fault > 0) {
      failure_plan_ =
          random.one_in(8) ? FailurePlan::stalls : random.one_of({FailurePlan::dies, FailurePlan::aborts});
      failing_rank_ = static_cast<int>(random.between(0, ranks_ - 1));
      failing_call_ = random.between(0, 3 * (last_step_ - restored_step_) + 1);
    }
    run.disk_.set_failures(StreamScenario::folder, is_faulty, failing_disk_call);
  }

  void configure(client::ContextSetup& setup) const override {
    setup.streams = run_.description_.streams;
    setup.field_rules = run_.description_.fields;
    setup.run = std::to_string(seed_);
  }

  void run(client::Context& context, int rank, const Hooks& hooks) override {
    if (rank == 0) ++run_.counts_.jobs;
    client::Streams streams(context);
    Rank self{context, streams, rank, hooks, Random(seed_ + rank)};
    if (const auto failure = attempt([&] { perform(self); })) {
      note(failure);
      attempt([&] { context.abort("a call has failed"); });
    }
    context.abandon_reads();
    note(attempt([&] { streams.finish(); }));
    note(attempt([&] { context.disconnect(); }));
    ++disconnected_ranks_;
    has_met_disk_failure_ = run_.disk_.has_failed_in_folder();
  }

  void verify(bool was_stopped) override {
    expect_that(!failure_ || was_stopped || failure_plan_ != FailurePlan::none || has_met_disk_failure_,
                "a job with streams failed for no reason: ", failure_.value_or(Failure{}).message);
  }

  [[nodiscard]] bool has_completed_run() const {
    return !failure_ && disconnected_ranks_ == ranks_ && last_step_ == scenario_.last_step();
  }

 private:
  struct Rank {
    client::Context& context;
    client::Streams& streams;
    int rank;
    const Hooks& hooks;
    Random random;
    std::size_t pauses = 0;
    std::vector<Id> fields{};
    std::vector<std::vector<std::int64_t>> positions{};
    /// The steps and the tickets of the checkpoints that it has yet to wait for.
    std::deque<std::pair<std::int64_t, client::Ticket>> checkpoints{};
  };

  void note(const std::optional<Failure>& failure) {
    expect_that(!failure || failure->message.find("does not answer") == std::string::npos,
                "a job with streams was left waiting");
    keep_first(failure_, failure);
  }

  /// Lets the rank compute, or meet its fault.
  void pause(Rank& self) const {
    if (self.random.one_in(6)) self.hooks.compute(std::chrono::microseconds(self.random.between(0, 2000)));
    inject_failure(self.context, self.rank, self.pauses++, self.hooks);
  }

  void define(Rank& self) const {
    const Id layout = self.context.define_layout([&] { return layout_.make(self.rank); });
    for (const RandomVariable& variable : variables_) {
      for (const Dimension& dimension : variable.own_dimensions)
        self.streams.define_dimension(fields_collection, dimension);
      const Id view =
          variable.views.empty() ? layout : self.context.define_view(layout, variable.views[self.rank]);
      self.fields.push_back(self.streams.define_variable(fields_collection, variable.name, variable.type,
                                                         variable.dimension_names(), view));
      Bytes fill(size_of(variable.type));
      store(variable.type, StreamScenario::fill, fill.data());
      self.streams.set_attribute(self.fields.back(), {std::string(fill_attribute), variable.type, fill});
      self.positions.push_back(variable.positions_of(self.rank, false));
    }
  }

  void restore(Rank& self) {
    if (restored_step_ == 0) return;
    const double time = self.streams.restore(checkpoint_path(restored_step_));
    expect_that(time == static_cast<double>(scenario_.times[restored_step_]),
                "a restore gives the wrong time");
    if (self.rank == 0) ++run_.counts_.restores;
  }

  void put(Rank& self, std::size_t field, std::int64_t step) const {
    const std::vector<std::int64_t>& positions = self.positions[field];
    const Type type = self.random.one_in(3) ? Type::f64 : variables_[field].type;
    const std::size_t size = size_of(type);
    Bytes data(positions.size() * size, std::byte{0x7f});
    for (std::size_t i = 0; i < positions.size(); ++i) {
      if (positions[i] >= 0) store(type, StreamScenario::value(field, step, positions[i]), &data[i * size]);
    }
    self.streams.put(self.fields[field], static_cast<int>(type), data.data(), std::ssize(positions));
  }

  void put_step(Rank& self, std::int64_t step) const {
    for (std::size_t field = 0; field < variables_.size(); ++field) {
      // A first step without any put may be taken to state the start.
      const bool may_skip = asks_what_is_due_ && step > 1;
      if (scenario_.puts(field, step) && (!may_skip || self.streams.is_due(self.fields[field])))
        put(self, field, step);
    }
  }

  /// The time moves on even if this reports that an earlier record has failed. A model may go on, and must
  /// then learn of the failure again from its next checkpoint.
  void set_time(Rank& self, std::int64_t step) {
    const auto failure = attempt([&] { self.streams.set_time(static_cast<double>(scenario_.times[step])); });
    note(failure);
    const bool may_go_on = ignores_failed_records_ && step > restored_step_ + 1;
    if (failure && (!may_go_on || failure->code != Code::io)) throw Error(*failure);
  }

  void await_checkpoints(Rank& self) {
    for (; !self.checkpoints.empty(); self.checkpoints.pop_front()) {
      const auto [step, ticket] = self.checkpoints.front();
      self.context.wait(ticket);
      if (!run_.checkpoints_.insert(step).second) continue;
      run_.reference_.verify_until(run_.disk_, step);
      ++run_.counts_.checkpoints;
    }
  }

  void perform(Rank& self) {
    self.context.open_context();
    self.streams.set_clock(scenario_.calendar.name, scenario_.calendar.start_text());
    if (restores_first_) restore(self);
    define(self);
    pause(self);
    if (!restores_first_) restore(self);
    put(self, StreamScenario::area, 0);
    if (states_start_) set_time(self, restored_step_);
    if (restored_step_ == 0) put_step(self, 0);
    for (std::int64_t step = restored_step_ + 1; step <= last_step_; ++step) {
      pause(self);
      set_time(self, step);
      pause(self);
      put_step(self, step);
      if (checkpoint_steps_.contains(step))
        self.checkpoints.emplace_back(step, self.streams.checkpoint(checkpoint_path(step)));
      pause(self);
      if (self.random.one_in(2)) await_checkpoints(self);
    }
    await_checkpoints(self);
    pause(self);
  }

  StreamRun& run_;
  const StreamScenario& scenario_;
  std::uint64_t seed_;
  RandomLayout layout_;
  std::vector<RandomVariable> variables_;
  std::int64_t restored_step_;  ///< It is 0 if the job starts afresh.
  std::int64_t last_step_;
  std::set<std::int64_t> checkpoint_steps_;
  bool restores_first_;  ///< It restores before it defines its fields.
  bool states_start_;    ///< It first sets the time that it starts from.
  bool asks_what_is_due_;
  bool ignores_failed_records_;
  std::optional<Failure> failure_;  ///< The first that any rank has seen.
  int disconnected_ranks_ = 0;
  bool has_met_disk_failure_ = false;
};

StreamRun::StreamRun(Random& random, Disk& disk, StreamCounts& counts)
    : random_(random),
      disk_(disk),
      counts_(counts),
      scenario_(random),
      description_(scenario_.description()),
      reference_(scenario_),
      faulty_jobs_left_(random.one_of({0, 1, 1, 1, 2, 2, 3})) {}

std::unique_ptr<Program> StreamRun::next_job() {
  constexpr std::int64_t most_jobs_without_faults = 2;  // The operator may end every one.
  if ((job_ != nullptr && job_->has_completed_run()) || faulty_jobs_left_ == -most_jobs_without_faults)
    return nullptr;
  // A model whose own restart file is lost goes back to the checkpoint before.
  if (checkpoints_.size() > 1 && random_.one_in(4)) checkpoints_.erase(std::prev(checkpoints_.end()));
  if (checkpoints_.empty() && scenario_.existing == Existing::refuse)
    disk_.remove_all(StreamScenario::folder);
  auto job = std::make_unique<Job>(random_, *this, faulty_jobs_left_-- > 0);
  job_ = job.get();
  return job;
}

void StreamRun::verify(bool was_stopped) {
  ++counts_.runs;
  if (!job_->has_completed_run()) {
    expect_that(was_stopped, "a run with streams never came to its end");
    if (!checkpoints_.empty()) counts_.records += reference_.verify_until(disk_, *checkpoints_.rbegin());
    return;
  }
  counts_.records += reference_.verify_all(disk_);
  ++counts_.complete_runs;
  counts_.streams += std::ssize(scenario_.streams);
  counts_.reductions_over_space += std::ranges::count(
      scenario_.fields, StreamScenario::Field::Kind::over_space, &StreamScenario::Field::kind);
  for (const StreamScenario::Stream& stream : scenario_.streams) {
    // A window of steps that a job has cut short may have gone to a file that no whole window reaches.
    if (has_stopped_without_checkpoint_ && stream.every.is_steps() && stream.has_reductions && stream.split)
      continue;
    for (const auto& [path, file] : disk_.files) {
      expect_that(!path.starts_with(StreamScenario::folder + stream.name) || reference_.has_file(path), path,
                  " is not a file of the unbroken run");
    }
  }
}

}  // namespace sluice::internal::simulation

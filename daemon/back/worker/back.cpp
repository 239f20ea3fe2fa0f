#include "daemon/back/worker/back.hpp"

#include <algorithm>

namespace sluice::internal::daemon {
namespace {

CrewPosition position_among(const std::vector<int>& backs, int self) {
  return {std::ranges::find(backs, self) - backs.begin(), std::ssize(backs)};
}

ReadScatter::ReaderPosition reader_position_of(const Topology& topology, int self) {
  const CrewId crew = topology.crew_of(self).value();
  const std::vector<int>& backs = topology.crews[crew].backs;
  ReadScatter::ReaderPosition reader{position_among(topology.readers_of(self, crew), self),
                                     std::ssize(backs)};
  for (const int back : backs)
    reader.fewest_readers = std::min(reader.fewest_readers, std::ssize(topology.readers_of(back, crew)));
  return reader;
}

}  // namespace

Back::Back(const Topology& topology, int self, Storage& storage, Mapper& mapper, const Policy& policy,
           Clock clock, Actions& actions)
    : topology_(topology),
      self_(self),
      crew_position_(position_among(topology.crews[topology.crew_of(self).value()].backs, self)),
      reader_(reader_position_of(topology, self)),
      storage_(storage),
      mapper_(mapper),
      tracing_(policy.tracing),
      clock_(std::move(clock)),
      actions_(actions),
      groups_(topology, self, crew_position_, storage, mapper),
      inputs_(storage, policy.block_bytes) {}

void Back::receive(ToBack message) {
  std::visit(Overloaded{[&](Job& job) { jobs_.push_back(std::move(job)); },
                        [&](Pieces& pieces) { pieces_[pieces.job].push_back(std::move(pieces)); }},
             message);
}

bool Back::has_work() const {
  if (jobs_.empty()) return false;
  const auto fronts = pieces_.find(jobs_.front().number);
  return jobs_.front().fronts == (fronts == pieces_.end() ? 0 : std::ssize(fronts->second));
}

void Back::work() {
  const Job job = std::move(jobs_.front());
  jobs_.pop_front();
  std::vector<Pieces> fronts = std::move(pieces_[job.number]);
  pieces_.erase(job.number);
  const Time start = clock_();
  JobDone done{job.number};
  inputs_.cache().limit(job.cache_bytes);
  storage_.limit_open_files(job.open_files_bytes);
  std::visit([&](const auto& task) { perform(job, task, std::move(fronts), done); }, job.task);
  done.busy = clock_() - start;
  ++jobs_done_;
  if (tracing_) {
    actions_.emplace_back(Send{
        Topology::coordinator,
        ToCoordinator{TraceTrack{"backs", self_, {TraceEvent::lasting(activity_of(job.task), done.busy)}}}});
  }
  actions_.emplace_back(Send{topology_.service_of(self_).lead(), ToLead{std::move(done)}});
}

Back::ParticipantsState& Back::state_of(Participants participants) {
  return states_
      .try_emplace(participants,
                   ParticipantsState{LayoutTables(topology_, self_, participants.context, mapper_)})
      .first->second;
}

Output& Back::output_of(const Job& job, Id collection) {
  if (job.assignment) return groups_.part_of(job, collection).output;
  return state_of(job.participants)
      .outputs.try_emplace(collection, std::bind_front(&Storage::open, &storage_), crew_position_)
      .first->second;
}

const LayoutTables& Back::layouts_of(const Job& job, Id collection) {
  if (job.assignment) {
    if (const auto& own = groups_.part_of(job, collection).layout_tables) return *own;
  }
  return state_of(job.participants).layout_tables;
}

void Back::write(const Job& job, const Round& round, const std::vector<Pieces>& fronts) {
  Output& output = output_of(job, round.collection);
  output.round(round, [&](const RoundTarget& target) {
    Assembler(layouts_of(job, round.collection), crew_position_, round, output.schema(), job.round_bytes)
        .write(fronts, scratch_, target);
  });
}

void Back::perform(const Job& job, FinalizeFile /*finalize*/, const std::vector<Pieces>& /*fronts*/,
                   JobDone& done) {
  groups_.finalize(job, done);
}

void Back::perform(const Job& job, const Call& call, std::vector<Pieces> fronts, JobDone& done) {
  std::optional<Failure>& failure = done.failure;
  const auto on_open = [&](const OpenContext&) {
    LayoutTables& layouts = state_of(job.participants).layout_tables;
    failure = attempt([&] { layouts.open_context(fronts); });
    layouts.define(no_layout, 1, std::move(fronts));
  };
  const auto on_layout = [&](const DefineLayout& layout) {
    if (self_ == topology_.service_of(self_).backs.front() && !layout.is_for_reading)
      failure = find_overlap(layout.dimensions, fronts);
    state_of(job.participants)
        .layout_tables.define(layout.layout, count_cells(layout.dimensions), std::move(fronts));
  };
  const auto on_release = [&](const Release& release) {
    ParticipantsState& state = state_of(job.participants);
    state.layout_tables.release(release.id);
    if (auto entry = state.outputs.extract(release.id)) failure = entry.mapped().close();
  };
  const auto on_begin = [&](const Begin& begin) {
    if (job.assignment) groups_.add_part(job, begin, std::move(fronts));
    output_of(job, begin.collection).begin(begin);
  };
  const auto on_commit = [&](const Commit& commit) {
    failure = output_of(job, commit.collection).commit(job.failure, commit.discard);
  };
  const auto on_close = [&](const Close& close) {
    failure =
        job.assignment ? groups_.close(job, close.collection) : output_of(job, close.collection).close();
  };
  std::visit(Overloaded{on_open, on_layout, on_release, on_begin, on_commit, on_close,
                        [&](const PlanLayout&) { failure = job.failure; },
                        [&](const Round& round) { write(job, round, fronts); },
                        [&](const CloseContext&) { failure = end(job.participants.context); },
                        [&](const Read& read) { find(job, read, done); },
                        // These calls never become jobs.
                        Ignore<FailFrame, Barrier, ControlRequest, Declare>{}},
             call);
}

Inputs::OwnFiles Back::files_of(ContextId context) {
  return [this, context](const std::string& path) -> std::optional<Output::Committed> {
    for (auto entry = states_.lower_bound({context}); entry != states_.lower_bound({context + 1}); ++entry) {
      for (const auto& [id, output] : entry->second.outputs) {
        if (auto committed = output.committed(path)) return committed;
      }
    }
    return std::nullopt;
  };
}

void Back::find(const Job& job, const Read& read, JobDone& done) {
  if (job.failure) {
    done.read_result = ReadLookup{{}, *job.failure};
  } else {
    done.failure = attempt(
        [&] { done.read_result = inputs_.find(read, job.number, files_of(job.participants.context)); });
  }
  if (crew_position_.index != 0) done.read_result.reset();
}

void Back::perform(const Job& job, const ReadSlab& read_slab, const std::vector<Pieces>& fronts,
                   JobDone& done) {
  ReadScatter scatter(topology_, state_of(job.participants).layout_tables, job, fronts);
  done.failure = attempt([&] {
    scatter.read(inputs_.file_of(read_slab, files_of(job.participants.context)), inputs_.cache(), reader_);
  });
  done.read_bytes = scatter.read_bytes();
  scatter.send(actions_);
}

std::optional<Failure> Back::end_all() {
  std::optional<Failure> failure;
  while (!states_.empty()) keep_first(failure, end(states_.begin()->first.context));
  return failure;
}

std::optional<Failure> Back::end(ContextId context) {
  std::optional<Failure> failure;
  const auto first = states_.lower_bound({context});
  const auto last = states_.lower_bound({context + 1});
  for (auto entry = first; entry != last; ++entry) {
    for (auto& [collection, output] : entry->second.outputs) keep_first(failure, output.close());
  }
  states_.erase(first, last);
  mapper_.unmap(context);
  inputs_.close_all();
  return failure;
}

}  // namespace sluice::internal::daemon

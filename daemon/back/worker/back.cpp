#include "daemon/back/worker/back.hpp"

#include <algorithm>

#include "daemon/back/write/assembler.hpp"

namespace sluice::internal::daemon {
namespace {

CrewPosition position_among(const std::vector<int>& backs, int self) {
  return {std::ranges::find(backs, self) - backs.begin(), std::ssize(backs)};
}

ReadScatter::Turn turn_of(const Topology& topology, int self) {
  const CrewId crew = topology.crew_of(self).value();
  const std::vector<int>& backs = topology.crews[crew].backs;
  ReadScatter::Turn turn{position_among(topology.readers_of(self, crew), self), std::ssize(backs)};
  for (const int back : backs)
    turn.smallest_crew = std::min(turn.smallest_crew, std::ssize(topology.readers_of(back, crew)));
  return turn;
}

}  // namespace

Back::Back(const Topology& topology, int self, Storage& storage, Mapper& mapper, const Policy& policy,
           Clock clock, Actions& actions)
    : topology_(topology),
      self_(self),
      crew_position_(position_among(topology.crews[topology.crew_of(self).value()].backs, self)),
      turn_(turn_of(topology, self)),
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

void Back::write(const Job& job, const Round& round, const std::vector<Pieces>& fronts,
                 const LayoutTables& layout_tables, Output& output) {
  output.round(round, [&](OutputFile& file, std::int64_t record) {
    Assembler(layout_tables, crew_position_, round, output.schema(), job.round_bytes)
        .write(fronts, buffer_, file, record);
  });
}

void Back::perform_in_group(const Job& job, const Call& call, std::vector<Pieces> fronts, JobDone& done) {
  if (const auto* begin = std::get_if<Begin>(&call)) return groups_.begin(job, *begin, std::move(fronts));
  const Id collection = collection_of(call).value();
  auto& [output, layout_tables] = groups_.part_of(job, collection);
  if (const auto* round = std::get_if<Round>(&call))
    write(job, *round, fronts, layout_tables ? *layout_tables : state_of(job.participants).layout_tables,
          output);
  if (const auto* commit = std::get_if<Commit>(&call))
    done.failure = output.commit(job.failure, commit->discard);
  if (std::holds_alternative<Close>(call)) done.failure = groups_.close(job, collection);
}

void Back::perform(const Job& job, FinalizeFile /*seal*/, const std::vector<Pieces>& /*fronts*/,
                   JobDone& done) {
  groups_.finalize(job, done);
}

void Back::perform(const Job& job, const Call& call, std::vector<Pieces> fronts, JobDone& done) {
  if (job.assignment) return perform_in_group(job, call, std::move(fronts), done);
  ParticipantsState& state = state_of(job.participants);
  LayoutTables& layout_tables = state.layout_tables;
  std::optional<Failure>& failure = done.failure;
  const auto output = [&](Id collection) -> Output& {
    return state.outputs.try_emplace(collection, std::bind_front(&Storage::open, &storage_), crew_position_)
        .first->second;
  };
  const auto define = [&](const DefineLayout& layout) {
    if (self_ == topology_.service_of(self_).backs.front() && !layout.is_for_reading)
      failure = find_overlap(layout.dimensions, fronts);
    layout_tables.define(layout.layout, count_cells(layout.dimensions), std::move(fronts));
  };
  std::visit(Overloaded{[&](const OpenContext&) {
                          failure = attempt([&] { layout_tables.open_context(fronts); });
                          layout_tables.define(no_layout, 1, std::move(fronts));
                        },
                        [&](const PlanLayout&) { failure = job.failure; }, define,
                        [&](const Release& release) {
                          layout_tables.release(release.id);
                          if (auto entry = state.outputs.extract(release.id))
                            failure = entry.mapped().close();
                        },
                        [&](const Begin& begin) { output(begin.collection).begin(begin); },
                        [&](const Round& round) {
                          write(job, round, fronts, layout_tables, output(round.collection));
                        },
                        [&](const Commit& commit) {
                          failure = output(commit.collection).commit(job.failure, commit.discard);
                        },
                        [&](const Close& close) { failure = output(close.collection).close(); },
                        [&](const CloseContext&) { failure = end(job.participants.context); },
                        [&](const Read& read) { find(job, read, done); }, [](const auto&) {}},
             call);
}

Inputs::OwnFiles Back::files_of(ContextId context) {
  return [this, context](const std::string& path) -> std::optional<Output::Committed> {
    for (auto participants = states_.lower_bound({context});
         participants != states_.lower_bound({context + 1}); ++participants) {
      for (const auto& [id, output] : participants->second.outputs) {
        if (auto committed = output.committed(path)) return committed;
      }
    }
    return std::nullopt;
  };
}

void Back::find(const Job& job, const Read& read, JobDone& done) {
  if (job.failure) {
    done.read_result = ReadResult{{}, *job.failure};
  } else {
    done.failure = attempt(
        [&] { done.read_result = inputs_.find(read, job.number, files_of(job.participants.context)); });
  }
  if (crew_position_.index != 0) done.read_result.reset();
}

void Back::perform(const Job& job, const ReadSlab& read_slab, const std::vector<Pieces>& fronts,
                   JobDone& done) {
  ReadScatter read_scatter(topology_, state_of(job.participants).layout_tables, job, fronts);
  done.failure = attempt([&] {
    read_scatter.read(inputs_.file_of(read_slab, files_of(job.participants.context)), inputs_.cache(), turn_);
  });
  done.read_bytes = read_scatter.read_bytes();
  read_scatter.send(actions_);
}

std::optional<Failure> Back::end(ContextId context) {
  std::optional<Failure> failure;
  const auto first = states_.lower_bound({context});
  const auto last = states_.lower_bound({context + 1});
  for (auto participants = first; participants != last; ++participants) {
    for (auto& [collection, output] : participants->second.outputs) keep_first(failure, output.close());
  }
  states_.erase(first, last);
  mapper_.unmap(context);
  inputs_.close_all();
  return failure;
}

}  // namespace sluice::internal::daemon

#include "daemon/back/back.hpp"

#include <algorithm>

#include "daemon/back/assembler.hpp"

namespace sluice::daemon {
namespace {

Seat seat_among(const std::vector<int>& backs, int self) {
  return {std::ranges::find(backs, self) - backs.begin(), std::ssize(backs)};
}

Dealer::Turn turn_of(const Roster& roster, int self) {
  const CrewId crew = roster.crew_of(self).value();
  const std::vector<int>& backs = roster.crews[crew].backs;
  Dealer::Turn turn{seat_among(roster.readers_of(self, crew), self), std::ssize(backs)};
  for (const int back : backs)
    turn.smallest_crew = std::min(turn.smallest_crew, std::ssize(roster.readers_of(back, crew)));
  return turn;
}

}  // namespace

Back::Back(const Roster& roster, int self, Storage& storage, Mapper& mapper, const Policy& policy,
           Clock clock, Actions& actions)
    : roster_(roster),
      self_(self),
      seat_(seat_among(roster.crews[roster.crew_of(self).value()].backs, self)),
      turn_(turn_of(roster, self)),
      storage_(storage),
      mapper_(mapper),
      tracing_(policy.tracing),
      clock_(std::move(clock)),
      actions_(actions),
      groups_(roster, self, seat_, storage, mapper),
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
  Done done{job.number};
  inputs_.cache().limit(job.cache_bytes);
  storage_.limit_open_files(job.open_files_bytes);
  std::visit([&](const auto& task) { perform(job, task, std::move(fronts), done); }, job.task);
  done.busy = clock_() - start;
  if (tracing_) {
    actions_.emplace_back(
        Send{Roster::desk, ToDesk{Track{"backs", self_, {Span::lasting(activity_of(job.task), done.busy)}}}});
  }
  actions_.emplace_back(Send{roster_.service_of(self_).lead(), ToLead{std::move(done)}});
}

Back::PartyState& Back::state_of(Party party) {
  return parties_.try_emplace(party, PartyState{Holders(roster_, self_, party.context, mapper_)})
      .first->second;
}

void Back::write(const Job& job, const Round& round, const std::vector<Pieces>& fronts,
                 const Holders& holders, Output& output) {
  output.round(round, [&](OutputFile& file, std::int64_t record) {
    Assembler(holders, seat_, round, output.schema(), job.round_bytes).write(fronts, buffer_, file, record);
  });
}

void Back::perform_in_group(const Job& job, const Call& call, std::vector<Pieces> fronts, Done& done) {
  if (const auto* begin = std::get_if<Begin>(&call)) return groups_.begin(job, *begin, std::move(fronts));
  const Id collection = collection_of(call).value();
  auto& [output, holders] = groups_.part_of(job, collection);
  if (const auto* round = std::get_if<Round>(&call))
    write(job, *round, fronts, holders ? *holders : state_of(job.party).holders, output);
  if (const auto* commit = std::get_if<Commit>(&call))
    done.failure = output.commit(job.failure, commit->discard);
  if (std::holds_alternative<Close>(call)) done.failure = groups_.close(job, collection);
}

void Back::perform(const Job& job, Seal /*seal*/, const std::vector<Pieces>& /*fronts*/, Done& done) {
  groups_.seal(job, done);
}

void Back::perform(const Job& job, const Call& call, std::vector<Pieces> fronts, Done& done) {
  if (job.assignment) return perform_in_group(job, call, std::move(fronts), done);
  PartyState& state = state_of(job.party);
  Holders& holders = state.holders;
  std::optional<Failure>& failure = done.failure;
  const auto output = [&](Id collection) -> Output& {
    return state.outputs.try_emplace(collection, std::bind_front(&Storage::open, &storage_), seat_)
        .first->second;
  };
  const auto define = [&](const DefineLayout& layout) {
    if (self_ == roster_.service_of(self_).backs.front() && !layout.is_for_reading)
      failure = find_overlap(layout.dimensions, fronts);
    holders.define(layout.layout, count_cells(layout.dimensions), std::move(fronts));
  };
  std::visit(
      Overloaded{[&](const Hello&) {
                   failure = attempt([&] { holders.greet(fronts); });
                   holders.define(no_layout, 1, std::move(fronts));
                 },
                 [&](const PlanLayout&) { failure = job.failure; }, define,
                 [&](const Release& release) {
                   holders.release(release.id);
                   if (auto entry = state.outputs.extract(release.id)) failure = entry.mapped().close();
                 },
                 [&](const Begin& begin) { output(begin.collection).begin(begin); },
                 [&](const Round& round) { write(job, round, fronts, holders, output(round.collection)); },
                 [&](const Commit& commit) {
                   failure = output(commit.collection).commit(job.failure, commit.discard);
                 },
                 [&](const Close& close) { failure = output(close.collection).close(); },
                 [&](const Goodbye&) { failure = end(job.party.context); },
                 [&](const Read& read) { find(job, read, done); }, [](const auto&) {}},
      call);
}

Inputs::OwnFiles Back::files_of(ContextId context) {
  return [this, context](const std::string& path) -> std::optional<Output::Committed> {
    for (auto party = parties_.lower_bound({context}); party != parties_.lower_bound({context + 1});
         ++party) {
      for (const auto& [id, output] : party->second.outputs) {
        if (auto committed = output.committed(path)) return committed;
      }
    }
    return std::nullopt;
  };
}

void Back::find(const Job& job, const Read& read, Done& done) {
  if (job.failure) {
    done.finding = Finding{{}, *job.failure};
  } else {
    done.failure =
        attempt([&] { done.finding = inputs_.find(read, job.number, files_of(job.party.context)); });
  }
  if (seat_.index != 0) done.finding.reset();
}

void Back::perform(const Job& job, const Passage& passage, const std::vector<Pieces>& fronts, Done& done) {
  Dealer dealer(roster_, state_of(job.party).holders, job, fronts);
  done.failure = attempt(
      [&] { dealer.read(inputs_.file_of(passage, files_of(job.party.context)), inputs_.cache(), turn_); });
  done.read_bytes = dealer.read_bytes();
  dealer.send(actions_);
}

std::optional<Failure> Back::end(ContextId context) {
  std::optional<Failure> failure;
  const auto first = parties_.lower_bound({context});
  const auto last = parties_.lower_bound({context + 1});
  for (auto party = first; party != last; ++party) {
    for (auto& [collection, output] : party->second.outputs) keep_first(failure, output.close());
  }
  parties_.erase(first, last);
  mapper_.unmap(context);
  inputs_.close_all();
  return failure;
}

}  // namespace sluice::daemon

#include "daemon/back/back.hpp"

#include <algorithm>
#include <array>

namespace sluice::daemon {
namespace {

std::string_view activity_of(const Call& call) {
  constexpr std::array<std::string_view, std::variant_size_v<Call>> names{
      "connect", "plan layout", "define layout", "free",  "begin",
      "write",   "spoil",       "commit",        "close", "disconnect"};
  return names.at(call.index());
}

}  // namespace

Back::Back(const Roster& roster, int self, Storage& storage, Mapper& mapper, bool tracing, Clock clock,
           Actions& actions)
    : roster_(roster),
      self_(self),
      seat_{std::ranges::find(roster.backs, self) - roster.backs.begin(), std::ssize(roster.backs)},
      storage_(storage),
      mapper_(mapper),
      tracing_(tracing),
      clock_(std::move(clock)),
      actions_(actions) {}

void Back::receive(ToBack message) {
  std::visit(Overloaded{[&](Job& job) { waiting_[job.number].job = std::move(job); },
                        [&](Pieces& pieces) { waiting_[pieces.job].fronts.push_back(std::move(pieces)); }},
             message);
}

bool Back::has_work() const {
  const auto next = waiting_.find(next_job_);
  if (next == waiting_.end()) return false;
  const auto& [job, fronts] = next->second;
  return job && job->fronts == std::ssize(fronts);
}

void Back::work() {
  Waiting next = std::move(waiting_.extract(next_job_++).mapped());
  const Job& job = next.job.value();
  const Time start = clock_();
  const auto failure = perform(job, std::move(next.fronts));
  const Duration busy = clock_() - start;
  if (tracing_) {
    actions_.emplace_back(
        Send{Roster::lead, ToLead{Track{"backs", self_, {Span::lasting(activity_of(job.call), busy)}}}});
  }
  actions_.emplace_back(Send{Roster::lead, ToLead{Done{job.number, failure, busy}}});
}

std::optional<Failure> Back::perform(const Job& job, std::vector<Pieces> fronts) {
  Served& context =
      contexts_.try_emplace(job.context, Served{Assembler(roster_, self_, seat_, job.context, mapper_)})
          .first->second;
  Assembler& assembler = context.assembler;
  const auto output = [&](Id collection) -> Output& {
    return context.outputs.try_emplace(collection, storage_, seat_).first->second;
  };
  const auto write = [&](const Round& round) {
    Output& target = output(round.collection);
    target.round(round, [&](OutputFile& file, std::int64_t record) {
      assembler.write(job, target.schema(), fronts, buffer_, [&](std::span<Write> batch) {
        for (Write& each : batch) each.record = record;
        file.write(batch);
      });
    });
  };
  std::optional<Failure> failure;
  std::visit(Overloaded{[&](const Hello&) {
                          failure = attempt([&] { assembler.greet(fronts); });
                          assembler.define(no_layout, {}, std::move(fronts));
                        },
                        [&](const PlanLayout&) { failure = job.failure; },
                        [&](const DefineLayout& layout) {
                          failure = assembler.define(layout.layout, layout.dimensions, std::move(fronts));
                        },
                        [&](const Release& release) {
                          assembler.release(release.id);
                          if (auto entry = context.outputs.extract(release.id))
                            failure = entry.mapped().close();
                        },
                        [&](const Begin& begin) { output(begin.collection).begin(begin); }, write,
                        [](const Spoil&) {},
                        [&](const Commit& commit) {
                          failure = output(commit.collection).commit(job.failure, commit.discard);
                        },
                        [&](const Close& close) { failure = output(close.collection).close(); },
                        [&](const Goodbye&) { failure = end(job.context, context); }},
             job.call);
  return failure;
}

std::optional<Failure> Back::end(ContextId id, Served& context) {
  std::optional<Failure> failure;
  for (auto& [collection, output] : context.outputs) keep_first(failure, output.close());
  contexts_.erase(id);
  mapper_.unmap(id);
  return failure;
}

}  // namespace sluice::daemon

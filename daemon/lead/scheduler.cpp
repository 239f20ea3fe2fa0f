#include "daemon/lead/scheduler.hpp"

#include <algorithm>

namespace sluice::internal::daemon {

void Scheduler::start_jobs(const SourcesByContext& all_sources) {
  if (service_.crews.size() > 1) start_jobs(all_crews, all_sources);
  for (const CrewId crew : service_.crews) start_jobs(crew, all_sources);
}

void Scheduler::start_jobs(CrewId crew, const SourcesByContext& all_sources) {
  ContextId& last_served = last_served_[crew];
  for (std::size_t idle = 0;
       idle < all_sources.size() && (crew == all_crews || shared_.crews.has_room(crew));) {
    const auto next = all_sources.upper_bound(last_served);
    const auto& [context, sources] = next == all_sources.end() ? *all_sources.begin() : *next;
    last_served = context;
    std::optional<Work> work;
    for (WorkSource* source : sources) {
      if (!work) work = source->take(context, crew);
    }
    idle = work ? 0 : idle + 1;
    if (work) start(std::move(*work));
  }
}

void Scheduler::start(Work work) {
  const ContextId context = work.participants.context;
  const JobNumber number = shared_.crews.next_number();
  const auto* call = std::get_if<Call>(&work.task);
  const bool needs_layouts = work.assignment && work.assignment->needs_layouts;
  // A front is told only if the backs wait for its pieces. Otherwise the StepOutcome from the context's own
  // lead could overtake the Dispatch from a group's lead.
  const bool needs_pieces = call == nullptr || kind_of(*call).has_pieces || needs_layouts;
  const std::span<const Sender> senders(work.senders.data(), needs_pieces ? work.senders.size() : 0);
  // A front assembles a round about as fast as a back writes it, so a larger crew would have to wait for it.
  const bool may_assemble = call_of<Round>(work.task) != nullptr && senders.size() == 1 &&
                            topology_.crews[work.crew].backs.size() <= 2 &&
                            shared_.crews.rounds_at(work.crew) >= 2;
  for (const auto [front, own_number] : senders) {
    shared_.send_to_front(front, call != nullptr ? ToFront{Dispatch{context, own_number, number, work.crew,
                                                                    needs_layouts, may_assemble}}
                                                 : ToFront{DispatchRead{context, own_number, number}});
  }
  const Job job{.number = number,
                .participants = work.participants,
                .task = work.task,
                .failure = work.failure,
                .fronts = static_cast<std::int32_t>(senders.size()),
                .round_bytes = work.round_bytes,
                // A back's view of its clients' buffers may take half of its memory.
                .cache_bytes = std::min(shared_.policy.cache_bytes, shared_.budget.free_bytes() / 3),
                .assignment = work.assignment,
                .open_files_bytes = shared_.budget.free_bytes() / 2};
  for (const int back : topology_.backs_of(service_, work.crew))
    shared_.actions.emplace_back(Send{back, ToBack{job}});
  shared_.crews.start(std::move(work), shared_.clock());
}

}  // namespace sluice::internal::daemon

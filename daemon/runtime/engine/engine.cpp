#include "daemon/runtime/engine/engine.hpp"

#include <limits>
#include <utility>

namespace sluice::internal::daemon {
namespace {

/// This limit keeps one busy source from starving the others.
constexpr int most_messages_per_pass = 256;

}  // namespace

Engine::Engine(Topology topology, int self, Policy policy, Parts parts)
    : topology_(std::move(topology)),
      self_(self),
      policy_(std::move(policy)),
      host_(parts.host),
      mapper_(parts.mapper),
      clock_(std::move(parts.clock)),
      assembly_buffer_(parts.assembly_buffer) {
  if (self == Topology::coordinator) coordinator_.emplace(topology_, policy_, clock_, actions_);
  take_roles(parts.storage);
}

void Engine::take_roles(Storage& storage) {
  if (topology_.is_lead(self_))
    lead_.emplace(topology_, topology_.service_of(self_), policy_, clock_, actions_);
  if (topology_.crew_of(self_)) back_.emplace(topology_, self_, storage, mapper_, policy_, clock_, actions_);
}

void Engine::answer(const IdleQuery& query) {
  IdleReply reply{query.question};
  if (lead_) {
    lead_->admit_from(query.first_context);
    reply.users = lead_->users();
  }
  // A context that has ended keeps its channels until its ranks next make a call.
  for (const auto& [id, context] : contexts_)
    reply.users.push_back(describe_context(id, context.session->name()));
  send_to_coordinator(std::move(reply));
}

void Engine::reassign(Reassign message) {
  topology_ = std::move(message.topology);
  if (message.has_new_role) {
    lead_.reset();
    back_.reset();
    take_roles(host_.change_role(topology_));
    if (lead_) lead_->admit_from(message.first_context);
  }
  send_to_coordinator(Reassigned{status()});
}

std::optional<Failure> Engine::close_back() {
  auto failure = back_.value().end_all();
  back_.reset();
  return failure;
}

void Engine::attach(const Attach& attach, Channel& channel, std::optional<Memory> staging) {
  ContextEntry& entry = contexts_.at(attach.context);
  // The mapper limits the resident set. On a rank that is also a back, only the back may use it.
  if (staging && !back_) {
    const Location location = staging->location;
    staging = {{mapper_.map(attach.context, location.memory) + location.offset, staging->bytes.size()},
               location,
               &mapper_,
               attach.context};
  }
  entry.session->attach(attach, staging);
  entry.channels[attach.rank] = &channel;
  if (is_over_mpi(attach.transport) && attach.location.machine == host_.process_status().location.machine)
    entry.has_local_mpi_client = true;
}

void Engine::lose(ContextId context, int rank) {
  const auto found = contexts_.find(context);
  if (found == contexts_.end()) return;
  // What the rank sent before it went still counts. MPI may need several polls to deliver its CloseChannel.
  FrontSession& session = *found->second.session;
  for (int polls = session.is_finished() ? 64 : 1; polls > 0; --polls)
    receive_from_client(context, session, rank, std::numeric_limits<std::int64_t>::max());
  found->second.channels.erase(rank);
  session.lose(rank, std::string(death_message));
  if (session.has_loss() && found->second.has_local_mpi_client) send_to_coordinator(LocalMpiClientLost{});
}

RankStatus Engine::status() {
  RankStatus status{self_, host_.process_status()};
  for (const auto& [id, context] : contexts_) status.front_sessions.push_back(context.session->status());
  if (lead_) status.service = lead_->status();
  return status;
}

void Engine::accept_context(const AcceptContext& setup) {
  Memory inbox;
  const auto failure = attempt([&] { inbox = host_.accept(setup); });
  ContextEntry& entry =
      contexts_
          .emplace(setup.context, ContextEntry{std::make_unique<FrontSession>(
                                      topology_, self_, setup, inbox, assembly_buffer_, clock_, actions_)})
          .first->second;
  if (failure)
    entry.session->report_failure({Code::connect, "it did not complete its connection: " + failure->message});
}

void Engine::deliver(const ToFront& message) {
  std::visit(Overloaded{[&](const AcceptContext& setup) { accept_context(setup); },
                        [&](const auto& other) {
                          // A back's pieces may come after the lead has ended their context.
                          const auto found = contexts_.find(other.context);
                          if (found != contexts_.end()) found->second.session->receive(other);
                        }},
             message);
}

void Engine::deliver(Message message) {
  std::visit(
      Overloaded{[&](ToCoordinator& each) { coordinator().receive(std::move(each)); },
                 [&](ToLead& each) {
                   // A message about a context that has ended may come after its service has been changed.
                   if (lead_) lead_->receive(std::move(each));
                 },
                 [&](IdleQuery& query) { answer(query); }, [&](Reassign& each) { reassign(std::move(each)); },
                 [&](RankSettings& settings) { host_.apply(settings); },
                 [&](RankLost& lost) { lost_rank_ = lost.rank; }, [&](ToFront& each) { deliver(each); },
                 [&](StatusPoll&) { send_to_coordinator(status()); },
                 [&](ToBack& each) { back_.value().receive(std::move(each)); },
                 [&](Exit&) { has_ended_ = true; }},
      message);
}

/// Calls `use` with the rank's channel, if it still works. A channel that fails ends only its own context.
template <class Use>
void Engine::with_channel(ContextId id, int rank, const Use& use) {
  const auto context = contexts_.find(id);
  if (context == contexts_.end() || !context->second.channels.contains(rank)) return;
  ContextEntry& entry = context->second;
  if (const auto failure = attempt([&] { use(*entry.channels.at(rank)); })) {
    entry.channels.erase(rank);
    entry.session->lose(rank, "was cut off: " + failure->message);
  }
}

bool Engine::receive_from_client(ContextId id, FrontSession& session, int rank, std::int64_t most_messages) {
  std::int64_t messages = 0;
  with_channel(id, rank, [&](Channel& channel) {
    for (; messages < most_messages && !session.has_left(rank); ++messages) {
      const auto message = channel.receive();
      if (!message) break;
      session.receive(rank, decode_client_message(*message));
    }
  });
  return messages > 0;
}

bool Engine::poll_channels(ContextId id, ContextEntry& context) {
  bool has_changes = false;
  FrontSession& session = *context.session;
  for (auto next = context.channels.begin(); next != context.channels.end();) {
    const int rank = (next++)->first;
    // Once the context has halted, the limit is much higher. All that the client had committed must still
    // count, and it adds no more.
    has_changes =
        receive_from_client(id, session, rank, session.is_halted() ? 64 * kib : most_messages_per_pass) ||
        has_changes;
    with_channel(id, rank, [&](Channel& channel) {
      if (session.is_finished() && !session.has_loss() && host_.is_alive(id, rank)) channel.discard_offers();
      const Channel::Backlog backlog = channel.progress();
      session.note_backlog(rank, backlog);
      is_transferring_ = is_transferring_ || backlog.fetching > 0;
      has_changes = has_changes || backlog.has_moved;
    });
  }
  return has_changes;
}

bool Engine::run_actions() {
  const bool has_actions = !actions_.empty();
  const auto send = [&](Send& action) {
    if (action.rank == self_) return deliver(std::move(action.message));
    host_.send(action.rank, encode_message(action.message));
  };
  // MPI may never return from sending to a dead rank, and may abort on receiving from one.
  const auto send_to_client = [&](SendToClient& action) {
    if (!host_.is_alive(action.context, action.client)) return;
    with_channel(action.context, action.client,
                 [&](Channel& channel) { channel.send(encode_reply(action.reply)); });
  };
  const auto fetch = [&](Fetch& action) {
    with_channel(action.context, action.client, [&](Channel& channel) {
      if (!host_.is_alive(action.context, action.client)) throw Error(Code::lost, "it has died");
      channel.fetch(action.destination);
    });
  };
  const auto deliver_payload = [&](Deliver& action) {
    if (!host_.is_alive(action.context, action.client)) return;
    with_channel(action.context, action.client,
                 [&](Channel& channel) { channel.deliver(action.offset, action.payload); });
  };
  const auto close_channels = [&](CloseChannels& done) {
    if (contexts_.erase(done.context) == 0) return;
    if (!back_) mapper_.unmap(done.context);
    host_.close_channels(done);
  };
  while (!actions_.empty()) {
    Action action = std::move(actions_.front());
    actions_.pop_front();
    std::visit(Overloaded{send, send_to_client, fetch, deliver_payload, close_channels,
                          [&](Log& log) { host_.log(log); }, [&](Report& report) { host_.report(report); },
                          [&](TraceTrack& track) { host_.write_trace(track); },
                          [&](Respond& response) { host_.respond(response); }},
               action);
  }
  return has_actions;
}

bool Engine::step() {
  bool has_worked = run_actions();
  for (int i = 0; i < most_messages_per_pass; ++i) {
    const auto message = host_.receive();
    if (!message) break;
    deliver(decode_message(*message));
    run_actions();
    has_worked = true;
  }
  is_transferring_ = false;
  for (auto& [id, context] : contexts_) {
    has_worked = poll_channels(id, context) || has_worked;
    context.session->advance();
    is_transferring_ = is_transferring_ || context.session->is_delivering();
  }
  has_worked = run_actions() || has_worked;
  if (lead_) lead_->advance();
  if (coordinator_) coordinator_->advance();
  return run_actions() || has_worked;
}

}  // namespace sluice::internal::daemon

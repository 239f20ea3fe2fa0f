#include "daemon/runtime/engine/engine.hpp"

#include <limits>
#include <utility>

namespace sluice::internal::daemon {
namespace {

/// So that one source that floods cannot keep the loop from the others.
constexpr int most_messages_per_pass = 256;

}  // namespace

Engine::Engine(const Topology& topology, int self, const Policy& policy, Parts parts)
    : topology_(topology), self_(self), host_(parts.host), clock_(std::move(parts.clock)) {
  if (self == Topology::coordinator) coordinator_.emplace(topology, policy, clock_, actions_);
  if (topology.is_lead(self)) lead_.emplace(topology, topology.service_of(self), policy, clock_, actions_);
  if (topology.crew_of(self))
    back_.emplace(topology, self, parts.storage, parts.mapper, policy, clock_, actions_);
}

void Engine::attach(const Attach& attach, Channel& channel, std::optional<Memory> staging) {
  Attached& attached = contexts_.at(attach.context);
  attached.front_session->attach(attach, staging);
  attached.channels[attach.rank] = &channel;
}

void Engine::lose(ContextId context, int rank) {
  const auto found = contexts_.find(context);
  if (found == contexts_.end()) return;
  // What it said before it went still counts. MPI may take several polls to bring out a farewell.
  FrontSession& front_session = *found->second.front_session;
  for (int polls = front_session.is_finished() ? 64 : 1; polls > 0; --polls)
    listen(context, front_session, rank, std::numeric_limits<std::int64_t>::max());
  found->second.channels.erase(rank);
  front_session.lose(rank, std::string(death));
}

RankStatus Engine::status_report() {
  RankStatus status_report{self_, host_.process_status()};
  for (const auto& [id, context] : contexts_)
    status_report.front_sessions.push_back(context.front_session->status_report());
  if (lead_) status_report.service = lead_->status_report();
  return status_report;
}

void Engine::open(const Open& open) {
  Memory inbox;
  const auto failure = attempt([&] { inbox = host_.accept(open); });
  Attached& attached =
      contexts_
          .emplace(open.context,
                   Attached{std::make_unique<FrontSession>(topology_, self_, open, inbox, clock_, actions_)})
          .first->second;
  if (failure)
    attached.front_session->report_failure(
        {Code::connect, "it did not complete its connection: " + failure->message});
}

void Engine::deliver(const ToFront& message) {
  std::visit(Overloaded{[&](const Open& opening) { open(opening); },
                        [&](const auto& other) {
                          // A back's pieces may come after the lead has ended their context.
                          const auto found = contexts_.find(other.context);
                          if (found != contexts_.end()) found->second.front_session->receive(other);
                        }},
             message);
}

void Engine::deliver(Message message) {
  std::visit(Overloaded{[&](ToCoordinator& each) { coordinator().receive(std::move(each)); },
                        [&](ToLead& each) { lead().receive(std::move(each)); },
                        [&](ToFront& each) { deliver(each); },
                        [&](StatusPoll&) { send_to_coordinator(status_report()); },
                        [&](ToBack& each) { back_.value().receive(std::move(each)); },
                        [&](Exit&) { has_ended_ = true; }},
             message);
}

/// A channel that fails costs its context, and nothing more.
template <class Use>
void Engine::with_channel(ContextId id, int rank, const Use& use) {
  const auto context = contexts_.find(id);
  if (context == contexts_.end() || !context->second.channels.contains(rank)) return;
  Attached& attached = context->second;
  if (const auto failure = attempt([&] { use(*attached.channels.at(rank)); })) {
    attached.channels.erase(rank);
    attached.front_session->lose(rank, "was cut off: " + failure->message);
  }
}

bool Engine::listen(ContextId id, FrontSession& front_session, int rank, std::int64_t most_messages) {
  std::int64_t messages = 0;
  with_channel(id, rank, [&](Channel& channel) {
    for (; messages < most_messages && !front_session.has_left(rank); ++messages) {
      const auto message = channel.receive();
      if (!message) break;
      front_session.receive(rank, decode_client_message(*message));
    }
  });
  return messages > 0;
}

bool Engine::poll_channels(ContextId id, Attached& context) {
  bool has_changes = false;
  FrontSession& front_session = *context.front_session;
  for (auto next = context.channels.begin(); next != context.channels.end();) {
    const int rank = (next++)->first;
    // Once it has halted, all that the client had committed counts, and the client adds no more.
    has_changes =
        listen(id, front_session, rank, front_session.is_halted() ? 64 * kib : most_messages_per_pass) ||
        has_changes;
    with_channel(id, rank, [&](Channel& channel) {
      if (front_session.is_finished() && !front_session.has_loss() && host_.is_alive(id, rank))
        channel.discard_offers();
      const Channel::Backlog backlog = channel.progress();
      front_session.note_backlog(rank, backlog);
      is_transferring_ = is_transferring_ || backlog.fetching > 0;
      has_changes = has_changes || backlog.has_moved;
    });
  }
  return has_changes;
}

bool Engine::act() {
  const bool has_actions = !actions_.empty();
  const auto send = [&](Send& mailbox_message) {
    if (mailbox_message.rank == self_) return deliver(std::move(mailbox_message.message));
    host_.send(mailbox_message.rank, encode_message(mailbox_message.message));
  };
  // MPI may never return from sending to a dead rank, and may abort on receiving from one.
  const auto tell = [&](SendToClient& word) {
    if (!host_.is_alive(word.context, word.client)) return;
    with_channel(word.context, word.client,
                 [&](Channel& channel) { channel.send(encode_reply(word.reply)); });
  };
  const auto fetch = [&](Fetch& wanted) {
    with_channel(wanted.context, wanted.client, [&](Channel& channel) {
      if (!host_.is_alive(wanted.context, wanted.client)) throw Error(Code::lost, "it has died");
      channel.fetch(wanted.room);
    });
  };
  const auto hand_over = [&](Deliver& inbox_block) {
    if (!host_.is_alive(inbox_block.context, inbox_block.client)) return;
    with_channel(inbox_block.context, inbox_block.client,
                 [&](Channel& channel) { channel.deliver(inbox_block.offset, inbox_block.payload); });
  };
  const auto retire = [&](CloseChannels& done) {
    if (contexts_.erase(done.context) > 0) host_.retire(done);
  };
  while (!actions_.empty()) {
    Action action = std::move(actions_.front());
    actions_.pop_front();
    std::visit(Overloaded{send, tell, fetch, hand_over, retire, [&](Log& log) { host_.log(log); },
                          [&](Report& report) { host_.report(report); },
                          [&](TraceTrack& track) { host_.draw(track); },
                          [&](Respond& response) { host_.respond(response); }},
               action);
  }
  return has_actions;
}

bool Engine::step() {
  bool has_worked = act();
  for (int i = 0; i < most_messages_per_pass; ++i) {
    const auto message = host_.receive();
    if (!message) break;
    deliver(decode_message(*message));
    act();
    has_worked = true;
  }
  is_transferring_ = false;
  for (auto& [id, context] : contexts_) {
    has_worked = poll_channels(id, context) || has_worked;
    context.front_session->advance();
    is_transferring_ = is_transferring_ || context.front_session->is_delivering();
  }
  has_worked = act() || has_worked;
  if (lead_) lead_->advance();
  if (coordinator_) coordinator_->advance();
  return act() || has_worked;
}

}  // namespace sluice::internal::daemon

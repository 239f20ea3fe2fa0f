#include "daemon/coordinator/notifier.hpp"

#include <algorithm>

#include "protocol/base/limits.hpp"

namespace sluice::internal::daemon {

std::vector<ContextId> Notifier::contexts(std::optional<std::string_view> name) const {
  std::vector<ContextId> found;
  for (const auto& [id, listener] : listeners_) {
    if (!name || listener.name == *name) found.push_back(id);
  }
  return found;
}

void Notifier::send(ContextId context, Reply reply) {
  if (knows(context))
    actions_.emplace_back(
        Send{listeners_.at(context).home_lead, ToLead{Broadcast{context, std::move(reply)}}});
}

void Notifier::answer(ContextId context, ControlReply reply) {
  if (reply.failure && knows(context)) reply.failure->message.insert(0, about(name_of(context)));
  send(context, std::move(reply));
}

bool Notifier::raise(ContextId context, const Event& event) {
  Listener& listener = listeners_.at(context);
  if (listener.unreceived == limits::unreceived_events) return false;
  ++listener.unreceived;
  send(context, event);
  return true;
}

void Notifier::note_received(ContextId context, EventsReceived received) {
  std::int64_t& unreceived = listeners_.at(context).unreceived;
  unreceived -= std::clamp<std::int64_t>(received.events, 0, unreceived);
}

}  // namespace sluice::internal::daemon

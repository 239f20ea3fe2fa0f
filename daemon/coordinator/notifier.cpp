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

void Notifier::tell(ContextId context, Reply reply) {
  if (knows(context))
    actions_.emplace_back(
        Send{listeners_.at(context).home_lead, ToLead{Broadcast{context, std::move(reply)}}});
}

void Notifier::answer(ContextId context, ControlReply control_reply) {
  if (control_reply.failure && knows(context))
    control_reply.failure->message.insert(0, about(name_of(context)));
  tell(context, std::move(control_reply));
}

bool Notifier::raise(ContextId context, const Event& event) {
  Listener& listener = listeners_.at(context);
  if (listener.unreceived == limits::unreceived_events) return false;
  ++listener.unreceived;
  tell(context, event);
  return true;
}

void Notifier::note(ContextId context, EventsReceived heard) {
  std::int64_t& unreceived = listeners_.at(context).unreceived;
  unreceived -= std::clamp<std::int64_t>(heard.events, 0, unreceived);
}

}  // namespace sluice::internal::daemon

#include "daemon/desk/herald.hpp"

#include <algorithm>

#include "protocol/limits.hpp"

namespace sluice::daemon {

std::vector<ContextId> Herald::contexts(std::optional<std::string_view> name) const {
  std::vector<ContextId> found;
  for (const auto& [id, listener] : listeners_) {
    if (!name || listener.name == *name) found.push_back(id);
  }
  return found;
}

void Herald::tell(ContextId context, Reply reply) {
  if (knows(context))
    actions_.emplace_back(Send{listeners_.at(context).home, ToLead{Announcement{context, std::move(reply)}}});
}

void Herald::answer(ContextId context, Verdict verdict) {
  if (verdict.failure && knows(context)) verdict.failure->message.insert(0, about(name_of(context)));
  tell(context, std::move(verdict));
}

bool Herald::raise(ContextId context, const Event& event) {
  Listener& listener = listeners_.at(context);
  if (listener.unheard == limits::unheard_events) return false;
  ++listener.unheard;
  tell(context, event);
  return true;
}

void Herald::note(ContextId context, Heard heard) {
  std::int64_t& unheard = listeners_.at(context).unheard;
  unheard -= std::clamp<std::int64_t>(heard.events, 0, unheard);
}

}  // namespace sluice::daemon

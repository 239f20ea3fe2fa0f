#pragma once

#include <map>

#include "daemon/core/messages/actions.hpp"

namespace sluice::internal::daemon {

/// The desk's voice: it tells the contexts that are in good health of verdicts and events.
class Notifier {
 public:
  explicit Notifier(Actions& actions) : actions_(actions) {}

  void add(ContextId context, std::string name, int home_lead) {
    listeners_[context] = {std::move(name), home_lead};
  }
  void remove(ContextId context) { listeners_.erase(context); }
  [[nodiscard]] bool knows(ContextId context) const { return listeners_.contains(context); }
  [[nodiscard]] const std::string& name_of(ContextId context) const { return listeners_.at(context).name; }
  /// Without a name, all.
  [[nodiscard]] std::vector<ContextId> contexts(std::optional<std::string_view> name = std::nullopt) const;

  /// Both do nothing for a context that has failed or gone.
  void send(ContextId context, Reply reply);
  void answer(ContextId context, ControlReply reply);

  /// Tells whether the context has room for another raised event.
  bool raise(ContextId context, const Event& event);
  void note_received(ContextId context, EventsReceived received);

 private:
  struct Listener {
    std::string name;
    int home_lead = 0;
    std::int64_t unreceived = 0;
  };

  Actions& actions_;
  std::map<ContextId, Listener> listeners_;
};

}  // namespace sluice::internal::daemon

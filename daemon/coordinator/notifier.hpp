#pragma once

#include <map>

#include "daemon/core/messages/actions.hpp"

namespace sluice::internal::daemon {

/// Sends the coordinator's replies and events to the contexts that are open and have not failed.
class Notifier {
 public:
  explicit Notifier(Actions& actions) : actions_(actions) {}

  void add(ContextId context, std::string name, int home_lead) {
    listeners_[context] = {std::move(name), home_lead};
  }
  void remove(ContextId context) { listeners_.erase(context); }
  [[nodiscard]] bool knows(ContextId context) const { return listeners_.contains(context); }
  [[nodiscard]] const std::string& name_of(ContextId context) const { return listeners_.at(context).name; }
  /// Returns the contexts with this name, or all contexts if no name is given.
  [[nodiscard]] std::vector<ContextId> contexts(std::optional<std::string_view> name = std::nullopt) const;

  /// These two send to all ranks of a context. They do nothing if it has failed or ended.
  void send(ContextId context, Reply reply);
  void answer(ContextId context, ControlReply reply);

  /// Sends a raised event. Returns false, and sends nothing, if the context has too many that it has not
  /// received.
  bool raise(ContextId context, const Event& event);
  /// Records that the context has received some raised events, which makes room for more.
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

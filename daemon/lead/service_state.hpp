#pragma once

#include "daemon/core/messages/actions.hpp"
#include "daemon/core/messages/policy.hpp"
#include "daemon/lead/budget.hpp"
#include "daemon/lead/crews.hpp"

namespace sluice::internal::daemon {

/// The state that all contexts of one service share at its lead.
struct ServiceState {
  int self = 0;  ///< The lead's rank.
  Policy policy;
  Clock clock;
  Actions& actions;
  Budget budget;
  Crews crews;

  void send_to_front(int front, ToFront message) const {
    actions.emplace_back(Send{front, std::move(message)});
  }
  void send_to_coordinator(ToCoordinator message) const {
    actions.emplace_back(Send{Topology::coordinator, std::move(message)});
  }
};

}  // namespace sluice::internal::daemon

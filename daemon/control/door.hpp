#pragma once

#include <deque>

#include "daemon/control/endpoint.hpp"
#include "daemon/loop/engine.hpp"
#include "protocol/mpi/mailbox.hpp"

namespace sluice::daemon {

/// A front's control traffic. Every front watches its clients' lifelines here. The lead also answers those
/// who knock, enter or stop, at its endpoint or, under MPMD, in the lobby.
class Door {
 public:
  /// For a daemon that was launched on its own.
  Door(const std::string& listen, const std::string& token) : endpoint_(std::in_place, listen, token) {}
  explicit Door(const mpi::Communicator& lobby)
      : lobby_(std::in_place, lobby, mpi::Tag::answer, mpi::Tag::question) {}

  [[nodiscard]] Address address() const { return endpoint_ ? endpoint_->address() : Address{}; }
  /// On the lead: what those who knock are told.
  void set_welcome(Welcome welcome) { welcome_ = std::move(welcome); }

  /// Tells whether anything happened. It admits one context at most, and the engine must step before the next
  /// poll: two contexts in MPI_Comm_connect at once could be accepted in each other's place.
  bool poll(Engine& engine);
  [[nodiscard]] bool is_alive(ContextId context, int rank) const;
  /// Answers those who asked the daemon to stop.
  void confirm_stop();

 private:
  using Caller = Endpoint::Caller;  ///< In the lobby, a rank.

  void take(Engine& engine, Caller caller, const Question& question);
  void hang_up(Engine& engine, Caller caller);
  void admit(Engine& engine, Caller caller, const Enter& enter);
  void answer(Caller caller, const Answer& answer);

  std::optional<Endpoint> endpoint_;
  std::optional<mpi::Mailbox> lobby_;
  std::optional<Welcome> welcome_;
  std::deque<std::pair<Caller, Enter>> entering_;
  std::map<Caller, Lifeline> lifelines_;
  std::map<std::pair<ContextId, int>, Caller> lifeline_callers_;
  std::map<Caller, ContextId> admitted_;
  std::vector<Caller> stoppers_;
};

}  // namespace sluice::daemon

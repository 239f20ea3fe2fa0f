#pragma once

#include <functional>

#include "daemon/core/messages/actions.hpp"

namespace sluice::internal::daemon {

/// Adds, resizes and removes services, one at a time. A change has three stages:
///   1. It waits until the coordinator knows of no user of the service.
///   2. It asks the service's ranks whether they are idle too. If one is not, it goes back to the first
///   stage.
///   3. It sends the new topology to all ranks, and waits until all have it.
/// No context may be given the service during the last two stages.
class ServiceChanger {
 public:
  /// What the changer needs to know about the coordinator's contexts.
  struct Contexts {
    /// Describes the contexts and groups that use the service with this lead.
    std::function<std::vector<std::string>(int lead)> users_of;
    std::function<ContextId()> next_number;
  };
  enum class Availability : std::uint8_t { open, draining, being_removed, changing };

  /// `topology` is the coordinator's, which this changes. A new service gets the settings of `usual`.
  ServiceChanger(Topology& topology, Topology::Spec usual, Contexts contexts, const Clock& clock,
                 Actions& actions)
      : topology_(topology),
        usual_(std::move(usual)),
        contexts_(std::move(contexts)),
        clock_(clock),
        actions_(actions) {}

  /// Starts a change, whose caller is answered when it has been made or has failed. Throws if it is refused.
  void start(Caller caller, const ServiceCommand& command);
  /// Gives up the change, unless the ranks are already making it. With `caller`, it must be that caller's.
  void cancel(const Failure& reason, std::optional<Caller> caller = std::nullopt);
  void receive(const IdleReply& reply);
  void receive(const Reassigned& reassigned);
  void advance();

  [[nodiscard]] Availability availability_of(const std::string& service) const;

 private:
  struct Change {
    enum class Stage : std::uint8_t { waiting, asking, reassigning };

    Caller caller = 0;
    ServiceCommand command;
    Topology result;
    std::vector<int> old_ranks;
    Time deadline;  ///< Until then, the ranks may still be closing the channels of contexts that have ended.
    Stage stage = Stage::waiting;
    Time next_question{};
    std::size_t awaited = 0;
    std::vector<std::string> users{};  ///< The users that the ranks have named.
  };

  [[nodiscard]] Topology result_of(const ServiceCommand& command) const;
  void refuse_for(const std::vector<std::string>& users);
  void reassign();

  Topology& topology_;
  Topology::Spec usual_;
  Contexts contexts_;
  const Clock& clock_;
  Actions& actions_;
  std::optional<Change> change_;
  std::int64_t question_ = 0;  ///< The number of the latest IdleQuery.
};

}  // namespace sluice::internal::daemon

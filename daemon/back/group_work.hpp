#pragma once

#include <deque>

#include "daemon/back/group_output.hpp"
#include "daemon/back/holders.hpp"
#include "daemon/back/output.hpp"

namespace sluice::daemon {

/// The groups' files at one back, and the members' collections that are writing them.
class GroupWork {
 public:
  struct Part {
    Output output;
    /// Of a context in another service, whose layouts come with its Begin.
    std::optional<Holders> holders{};
  };

  /// All outlive the work.
  GroupWork(const Roster& roster, int self, Seat seat, Storage& storage, Mapper& mapper)
      : roster_(roster), self_(self), seat_(seat), storage_(storage), mapper_(mapper) {}

  void begin(const Job& job, const Begin& begin, std::vector<Pieces> fronts);
  Part& part_of(const Job& job, Id collection) { return parts_.at({job.party.context, collection}); }
  std::optional<Failure> close(const Job& job, Id collection);
  void seal(const Job& job, Done& done);

 private:
  struct File {
    std::string path;
    GroupOutput output;
  };

  const Roster& roster_;
  int self_;
  Seat seat_;
  Storage& storage_;
  Mapper& mapper_;
  std::map<FileId, File> files_;
  std::deque<FileId> idle_;  ///< The least recently closed comes first.
  std::map<std::pair<ContextId, Id>, Part> parts_;
};

}  // namespace sluice::daemon

#pragma once

#include <deque>

#include "daemon/back/group/group_output.hpp"
#include "daemon/back/layouts/layout_tables.hpp"
#include "daemon/back/write/output.hpp"

namespace sluice::internal::daemon {

/// The groups' files at one back, and the members' collections that are writing them.
class GroupWork {
 public:
  struct Part {
    Output output;
    /// Of a context in another service, whose layouts come with its Begin.
    std::optional<LayoutTables> layout_tables{};
  };

  /// All outlive the work.
  GroupWork(const Topology& topology, int self, CrewPosition crew_position, Storage& storage, Mapper& mapper)
      : topology_(topology), self_(self), crew_position_(crew_position), storage_(storage), mapper_(mapper) {}

  /// Makes the part that a Begin is for, unless it exists, and takes the layouts that have come with it.
  void add_part(const Job& job, const Begin& begin, std::vector<Pieces> fronts);
  Part& part_of(const Job& job, Id collection) { return parts_.at({job.participants.context, collection}); }
  std::optional<Failure> close(const Job& job, Id collection);
  void finalize(const Job& job, JobDone& done);

 private:
  struct File {
    std::string path;
    GroupOutput output;
  };

  const Topology& topology_;
  int self_;
  CrewPosition crew_position_;
  Storage& storage_;
  Mapper& mapper_;
  std::map<FileId, File> files_;
  std::deque<FileId> idle_;  ///< The least recently closed comes first.
  std::map<std::pair<ContextId, Id>, Part> parts_;
};

}  // namespace sluice::internal::daemon

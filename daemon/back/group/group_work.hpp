#pragma once

#include <deque>

#include "daemon/back/group/group_output.hpp"
#include "daemon/back/layouts/layout_tables.hpp"
#include "daemon/back/write/output.hpp"

namespace sluice::internal::daemon {

/// Holds the groups' files at one back, and the members' collections that are writing them.
class GroupWork {
 public:
  /// One member's collection.
  struct Part {
    Output output;
    /// It is set for a context in another service, whose layouts come with its Begin.
    std::optional<LayoutTables> layout_tables{};
  };

  /// The references must outlive this object.
  GroupWork(const Topology& topology, int self, CrewPosition crew_position, Storage& storage, Mapper& mapper)
      : topology_(topology), self_(self), crew_position_(crew_position), storage_(storage), mapper_(mapper) {}

  /// Creates the part that a Begin is for, unless it exists, and stores the layouts that have come with it.
  void add_part(const Job& job, const Begin& begin, std::vector<Pieces> fronts);
  Part& part_of(const Job& job, Id collection) { return parts_.at({job.participants.context, collection}); }
  /// Closes a member's part. The file itself stays until it is finalized.
  std::optional<Failure> close(const Job& job, Id collection);
  /// Does one FinalizeFile job, and sets `done.has_more` if another is needed.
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
  /// The files that members have closed lately. The least recently closed comes first.
  std::deque<FileId> idle_;
  std::map<std::pair<ContextId, Id>, Part> parts_;
};

}  // namespace sluice::internal::daemon

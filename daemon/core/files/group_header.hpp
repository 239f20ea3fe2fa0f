#pragma once

#include "protocol/model/schema.hpp"

/// The header of a group's file: how it comes of the members' definitions, and what it says about them. A
/// variable either has the member dimension, or belongs to one member, or is *common* to all. docs/groups.md
/// has the attributes.
namespace sluice::internal::daemon {
/// What can be trusted of one member's part. The rest of it is filled when the file is sealed.
struct MemberProgress {
  std::int64_t records = 0;
  std::int64_t rewriting = -1;  ///< A record whose frame is being written over an earlier one.
  std::int64_t has_fixed = 0;
  std::int64_t is_closed = 0;  ///< 1 if it has closed the file in good order, or has no part in it.
  std::int64_t common = -1;    ///< A common variable that is being written in that record.
};

struct Contribution {
  std::string member;
  const Schema* definition = nullptr;
  bool has_no_part = false;
  bool may_come = true;  ///< Even if it has no definition now.
};

/// Where definitions disagree, the one that most members share holds. `options` are for want of any.
Schema agree_on_header(const std::vector<Contribution>& contributions, const FileOptions& options);
/// With whatever it lacks of this definition added at the end. Throws, naming the item, if they disagree.
Schema with_member(Schema header, const Schema& definition, const std::string& member);
/// With the changes that a member has made to its attributes. `positions` are its variables' in the header.
Schema with_changes(Schema header, const std::vector<std::int32_t>& positions, const Schema& before,
                    const Schema& after);

/// Empty unless it is a group's.
std::vector<std::string> members_of(const Schema& header);
std::vector<MemberProgress> progress_of(const Schema& header, std::int64_t records);
Schema with_progress(Schema header, const std::vector<MemberProgress>& progress, std::int64_t records);

/// False for a member that had nothing to write, as when it lacks a stream's fields.
bool has_part(const Schema& header, const std::string& member, const MemberProgress& progress);

/// For each member, which run of the group its part is of. The first is 0.
std::vector<std::int32_t> runs_of(const Schema& header);
Schema with_runs(Schema header, const std::vector<std::int32_t>& runs);

/// Whether a member says that its frame covers only the first part of a window, because its run has ended.
bool ends_short(const Schema& definition);
/// The members of whose last record that is true.
std::vector<std::string> members_ending_short(const Schema& header);
Schema with_members_ending_short(Schema header, const std::vector<std::string>& members);

/// Empty unless the variable is common, and only one member has had it so far.
std::string sole_writer_of(const Variable& variable);
Schema without_sole_writer(Schema header, std::int32_t variable);

/// Among the dimensions of one record.
std::optional<std::size_t> member_axis_of(const Variable& variable);
/// Empty unless it belongs to one member.
std::string owner_of(const Variable& variable);
bool is_common(const Variable& variable);
/// Whether it is the coordinate that Sluice has added, whose values are the members' indices.
bool is_member_index(const Variable& variable);

}  // namespace sluice::internal::daemon

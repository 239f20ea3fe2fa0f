#pragma once

#include "protocol/model/schema.hpp"

/// Builds the header of a group's file from the members' definitions, and reads what it says about them. A
/// variable either has the member dimension, or belongs to one member, or is *common* to all members.
/// docs/groups.md describes the attributes.
namespace sluice::internal::daemon {
/// Says how much of one member's part can be trusted. The rest is filled when the file is finalized.
struct MemberProgress {
  std::int64_t records = 0;
  std::int64_t rewriting = -1;  ///< The record that a frame is overwriting, or -1.
  /// It is 1 once the member's fixed variables hold values or fill.
  std::int64_t has_fixed = 0;
  /// It is 1 if the member has closed the file without a failure, or has no part in it.
  std::int64_t is_closed = 0;
  /// The common variable that the member is writing, in the record `rewriting`, or -1.
  std::int64_t common = -1;
};

/// What one member contributes to a file's header.
struct Contribution {
  std::string member;
  const Schema* definition = nullptr;
  bool has_no_part = false;
  bool may_come = true;  ///< The member may write the file later, even if it has no definition now.
};

/// Merges the members' definitions into one header. Where they disagree, the definition that most members
/// share wins. `options` is used if no member has a definition.
Schema agree_on_header(const std::vector<Contribution>& contributions, const FileOptions& options);
/// Returns the header with whatever it lacks of `definition` added at the end. If the two disagree, it throws
/// an error that names the item.
Schema with_member(Schema header, const Schema& definition, const std::string& member);
/// Returns the header with the changes that a member has made to its attributes. `positions` gives the
/// position in the header of each of the member's variables.
Schema with_changes(Schema header, const std::vector<std::int32_t>& positions, const Schema& before,
                    const Schema& after);

/// Returns the members' names. The list is empty if the file is not a group's.
std::vector<std::string> members_of(const Schema& header);
/// These two read and store each member's progress in the header of a file with `records` records.
std::vector<MemberProgress> progress_of(const Schema& header, std::int64_t records);
Schema with_progress(Schema header, const std::vector<MemberProgress>& progress, std::int64_t records);

/// Returns false for a member that had nothing to write, for example because it lacks a stream's fields.
bool has_part(const Schema& header, const std::string& member, const MemberProgress& progress);

/// Returns, for each member, the run of the group that wrote its part. The first run is 0.
std::vector<std::int32_t> runs_of(const Schema& header);
Schema with_runs(Schema header, const std::vector<std::int32_t>& runs);

/// Whether a member's frame covers only the first part of a time window, because its run has ended.
bool ends_short(const Schema& definition);
/// Returns the members whose last record covers only the first part of a time window.
std::vector<std::string> members_ending_short(const Schema& header);
Schema with_members_ending_short(Schema header, const std::vector<std::string>& members);

/// Returns the only member that has written a common variable so far. Otherwise the name is empty.
std::string sole_writer_of(const Variable& variable);
Schema without_sole_writer(Schema header, std::int32_t variable);

/// Returns the index of the member dimension among the dimensions of one record, if the variable has it.
std::optional<std::size_t> member_axis_of(const Variable& variable);
/// Returns the member that the variable belongs to. The name is empty if it belongs to no single member.
std::string owner_of(const Variable& variable);
bool is_common(const Variable& variable);
/// Whether this is the coordinate variable that Sluice adds, whose values are the members' indices.
bool is_member_index(const Variable& variable);

}  // namespace sluice::internal::daemon

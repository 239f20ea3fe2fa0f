#pragma once

#include <map>

#include "daemon/core/files/back_part.hpp"
#include "protocol/base/error.hpp"

namespace sluice::internal::daemon {

/// Writes a group's file at one back. Each member writes its own part through a MemberFile. What a member has
/// not written yet is filled only when the file is finalized, so a member that is far ahead costs only its
/// own bytes. The common variables are filled as the file grows. The first member to commit them writes them,
/// and the others must agree with its values.
class GroupOutput {
 public:
  GroupOutput(Storage& storage, CrewPosition crew_position, std::string path, Schema header);

  /// Opens one member's part, like Storage::open. The result must be destroyed before this object is.
  /// `has_rejoined` says that this daemon has served the member before.
  std::unique_ptr<OutputFile> open(std::int32_t member, bool has_rejoined, const Schema& definition,
                                   std::optional<std::int64_t> resumed_records);
  /// Records that the member has failed, so that closing does not mark its part as complete.
  void note_loss(std::int32_t member) { lost_.insert(member); }
  /// Whether the file is open although no member is writing it.
  [[nodiscard]] bool is_idle() const { return file_ && writers_.empty(); }
  /// Closes an idle file until it is needed again.
  void park();
  /// Fills about `most_bytes` at most of what the members have left unwritten. When nothing is left, it gives
  /// the file its final name, or discards a file that is not worth keeping, and returns true.
  bool finalize(std::int64_t most_bytes);

 private:
  friend class MemberFile;

  /// Says how a member that opens the file continues its part.
  struct Start {
    std::int32_t member = 0;
    MemberProgress progress{};
    /// The member starts its part from the beginning.
    bool is_afresh = false;
    /// The member continues from a checkpoint.
    bool is_restored = false;
    bool overwrites = false;
    bool has_rejoined = false;
  };

  void reopen();
  void extend(const Schema& wanted);
  [[nodiscard]] Writer writer() const;
  [[nodiscard]] std::int64_t records() const;
  void confirm(std::int32_t member, const MemberProgress& progress);
  void grow_to(std::int64_t records);
  [[nodiscard]] std::int64_t records_of_others(std::int32_t member) const;
  /// Whether another member relies on what the file holds in this record of a variable.
  [[nodiscard]] bool has_other_writers(std::int32_t member, std::int32_t variable, std::int64_t record) const;
  /// Whether this record is the last of every other member that has it, and covers a window that was cut
  /// short.
  [[nodiscard]] bool do_others_end_short(std::int32_t member, std::int64_t record) const;
  void start(const Start& start);
  void join_latest_run(const Start& start);
  void drop_others(std::int32_t member, std::int64_t record);
  void note_ending(std::int32_t member, bool is_short);
  /// Writes a common variable from the deferred writes. Without a comparison, the values replace those in the
  /// file.
  void write_common(std::int32_t member, std::int32_t variable, std::int64_t record, DeferredWrites& deferred,
                    const std::optional<Comparison>& comparison);
  void confirm_records(std::int32_t member, std::int64_t records);
  /// Ends a member's writing. If the member has not started, its part stays as it was.
  void close(std::int32_t member, bool has_started);
  void note_damage(const Failure& failure);

  Storage& storage_;
  CrewPosition crew_position_;
  std::string path_;
  /// The header that the members agreed on. Once the file has been parked, only its options are kept.
  Schema proposal_;
  std::vector<std::string> members_;
  std::unique_ptr<GroupFile> file_;
  std::unique_ptr<ParkedFile> parked_;
  bool is_inherited_ = false;
  bool replaces_another_ = false;
  bool has_confirmed_data_ = false;
  bool has_values_ = false;
  std::vector<MemberProgress> progress_;
  std::vector<MemberProgress> finalized_;  ///< How far `finalize` has filled each member's part.
  std::set<std::int32_t> writers_;
  std::set<std::int32_t> lost_;
  std::set<std::int32_t> started_;
  /// The record that each member has lost, because it covered a window that was cut short and another member
  /// has the whole window.
  std::map<std::int32_t, std::int64_t> dropped_records_;
  /// The number of records whose common variables hold values or fill.
  std::int64_t prepared_records_ = 0;
  std::set<std::int32_t> written_fixed_;  ///< The fixed common variables that have been written.
  /// It is set once the file is in a state that only `sluice recover` can repair.
  std::optional<Failure> damage_;
};

}  // namespace sluice::internal::daemon

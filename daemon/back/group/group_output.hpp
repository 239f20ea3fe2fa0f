#pragma once

#include <map>

#include "daemon/core/files/back_part.hpp"
#include "protocol/base/error.hpp"

namespace sluice::internal::daemon {

/// A group's file at one back. Each member writes its own part through a MemberFile, and nobody fills what it
/// has yet to write until the seal, so a member that is far ahead costs only its own bytes. The common
/// variables are filled as the file grows, and then written by the first to commit them. The others must
/// agree with it.
class GroupOutput {
 public:
  GroupOutput(Storage& storage, CrewPosition crew_position, std::string path, Schema header);

  /// As Storage::open. What it gives must be gone before this is. `has_rejoined` tells that this daemon has
  /// served the member before.
  std::unique_ptr<OutputFile> open(std::int32_t member, bool has_rejoined, const Schema& definition,
                                   std::optional<std::int64_t> resumed_records);
  /// Its close will not count as one in good order.
  void note_loss(std::int32_t member) { lost_.insert(member); }
  [[nodiscard]] bool is_idle() const { return file_ && writers_.empty(); }
  /// Closes an idle file until it is needed again.
  void park();
  /// Fills about so many bytes at most. Tells whether the file is done.
  bool finalize(std::int64_t most_bytes);

 private:
  friend class MemberFile;

  /// How a member that opens the file goes on with its part.
  struct Start {
    std::int32_t member = 0;
    MemberProgress progress{};
    bool is_afresh = false;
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
  /// Whether another member relies on what the file has in this record of a variable.
  [[nodiscard]] bool has_other_writers(std::int32_t member, std::int32_t variable, std::int64_t record) const;
  /// Whether all other members that have this record end with it, in a window that was cut short.
  [[nodiscard]] bool do_others_end_short(std::int32_t member, std::int64_t record) const;
  void start(const Start& start);
  void join_latest_run(const Start& start);
  void drop_others(std::int32_t member, std::int64_t record);
  void note_ending(std::int32_t member, bool is_short);
  /// Without a comparison, it replaces what the file has.
  void write_common(std::int32_t member, std::int32_t variable, std::int64_t record, Spool& spool,
                    const std::optional<Comparison>& comparison);
  void confirm_records(std::int32_t member, std::int64_t records);
  /// The part of a member that has not started stays as it was.
  void close(std::int32_t member, bool has_started);
  void note_damage(const Failure& failure);

  Storage& storage_;
  CrewPosition crew_position_;
  std::string path_;
  Schema proposal_;  ///< Once the file is worth keeping, its options alone.
  std::vector<std::string> members_;
  std::unique_ptr<GroupFile> file_;
  std::unique_ptr<ParkedFile> parked_;
  bool is_inherited_ = false;
  bool replaces_another_ = false;
  bool has_confirmed_data_ = false;
  bool has_values_ = false;
  std::vector<MemberProgress> progress_;
  std::vector<MemberProgress> finalized_;  ///< How far the seal has filled.
  std::set<std::int32_t> writers_;
  std::set<std::int32_t> lost_;
  std::set<std::int32_t> started_;
  /// By member: its last window, which was cut short, has made way for the whole one of another.
  std::map<std::int32_t, std::int64_t> dropped_records_;
  std::int64_t prepared_records_ = 0;     ///< Those whose common variables hold values or fill.
  std::set<std::int32_t> written_fixed_;  ///< Of the common variables.
  std::optional<Failure> damage_;
};

}  // namespace sluice::internal::daemon

#pragma once

#include <map>

#include "daemon/back/share.hpp"
#include "protocol/error.hpp"

namespace sluice::daemon {

/// A group's file at one back. Each member writes its own part through a MemberFile, and nobody fills what it
/// has yet to write until the seal, so a member that is far ahead costs only its own bytes. The common
/// variables are filled as the file grows, and then written by the first to commit them.
class GroupOutput {
 public:
  GroupOutput(Storage& storage, Seat seat, std::string path, Schema header);

  /// As Storage::open. What it gives must be gone before this is.
  std::unique_ptr<OutputFile> open(std::int32_t member, const Schema& definition,
                                   std::optional<std::int64_t> resumed_records);
  /// Its close will not count as one in good order.
  void note_loss(std::int32_t member) { lost_.insert(member); }
  [[nodiscard]] bool is_idle() const { return file_ && writers_.empty(); }
  /// Closes an idle file until it is needed again.
  void park();
  /// Fills about so many bytes at most. Tells whether the file is done.
  bool seal(std::int64_t most_bytes);

 private:
  friend class MemberFile;

  /// Who has written which records of one common variable.
  class Claims {
   public:
    [[nodiscard]] std::optional<std::int32_t> writer_of(std::int64_t record) const;
    void add(std::int64_t record, std::int32_t member);
    void cut_to(std::int64_t records);

   private:
    struct Run {
      std::int64_t end = 0;
      std::int32_t member = 0;
    };
    std::map<std::int64_t, Run> runs_;  ///< By their first record.
  };

  void reopen();
  void extend(const Schema& wanted);
  [[nodiscard]] Writer writer() const;
  [[nodiscard]] std::int64_t records() const;
  void vouch(std::int32_t member, const Progress& progress);
  void grow_to(std::int64_t records);
  [[nodiscard]] bool may_write(std::int32_t member, std::int32_t variable, std::int64_t record) const;
  void write_common(std::int32_t member, std::int32_t variable, std::int64_t record, Spool& spool);
  void settle(std::int32_t member, std::int64_t records);
  void close(std::int32_t member);
  void note_damage(const Failure& failure);

  Storage& storage_;
  Seat seat_;
  std::string path_;
  Schema proposal_;  ///< Once the file is worth keeping, its options alone.
  std::vector<std::string> members_;
  std::unique_ptr<GroupFile> file_;
  bool is_parked_ = false;
  bool is_inherited_ = false;
  bool replaces_another_ = false;
  bool is_settled_ = false;
  bool has_values_ = false;
  std::vector<Progress> progress_;
  std::vector<Progress> sealed_;  ///< How far the seal has filled.
  std::set<std::int32_t> writers_;
  std::set<std::int32_t> lost_;
  /// For each member that appends: the records that were there, whose common variables it leaves alone.
  std::map<std::int32_t, std::int64_t> found_records_;
  std::int64_t prepared_records_ = 0;  ///< Those whose common variables hold values or fill.
  std::map<std::int32_t, Claims> claims_;
  std::optional<Failure> damage_;
};

}  // namespace sluice::daemon

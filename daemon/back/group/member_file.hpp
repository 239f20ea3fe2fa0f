#pragma once

#include "daemon/back/group/group_output.hpp"
#include "daemon/back/write/record_times.hpp"

namespace sluice::internal::daemon {

/// One member's part of a group's file, as if it were a file of its own with the member's schema.
///
/// What a frame has of the common variables is held back until its commit, and compared with the other
/// members' values. A member that disagrees is refused from then on. So that it changes nothing, a member
/// that has written the file before has all of its first frame held back.
class MemberFile final : public OutputFile {
 public:
  /// The file has all of `definition`'s variables.
  MemberFile(GroupOutput& group, GroupOutput::Start start, Schema definition);
  MemberFile(const MemberFile&) = delete;
  MemberFile& operator=(const MemberFile&) = delete;
  ~MemberFile() override;

  [[nodiscard]] std::optional<std::int64_t> inherited_records() const override { return inherited_records_; }
  [[nodiscard]] bool replaces_another() const override { return false; }
  [[nodiscard]] std::string path() const override { return group_.file_->path(); }
  [[nodiscard]] std::string partial_path() const override { return group_.file_->partial_path(); }

  void update_attributes(const Schema& schema) override;
  void begin(std::int64_t record) override;
  void write(std::span<const Write> batch) override;
  void read(const Write& where, std::byte* out) override;
  void accept(const std::set<std::int32_t>& variables) override;
  void reject() override;
  void confirm_records(std::int64_t records) override;
  void publish() override;
  void discard() override { publish(); }

 private:
  /// Where two windows start together and end apart: whose was cut short because its run ended.
  enum class Shorter : std::uint8_t { neither, ours, theirs };

  [[nodiscard]] const std::string& name() const { return group_.members_[member_]; }
  /// Its part as it is to be continued, which the file may not say yet.
  [[nodiscard]] const MemberProgress& own() const {
    return start_ ? start_->progress : group_.progress_[member_];
  }
  [[noreturn]] void refuse(const Failure& failure);
  [[noreturn]] void refuse(const std::string& ours, const std::string& theirs);
  void note_rewriting();
  Shorter find_shorter_window(const std::set<std::int32_t>& variables);
  Comparison compare(std::int32_t variable);
  void require_rising_time(std::int32_t time);
  void compare_and_write(const std::set<std::int32_t>& variables);
  void write_first_frame();

  GroupOutput& group_;
  std::int32_t member_;
  std::optional<GroupOutput::Start> start_;  ///< Until it has taken effect.
  Schema definition_;
  std::optional<TimeAxis> axis_;
  std::vector<std::int32_t> positions_;  ///< In the file, of its variables.
  std::vector<bool> is_common_;
  std::optional<std::int64_t> inherited_records_;
  std::int64_t record_ = 0;
  bool is_in_frame_ = false;
  std::unique_ptr<Spool> common_;       ///< The frame's common variables, and its time.
  std::unique_ptr<Spool> first_frame_;  ///< Its other variables, while the start has yet to take effect.
  std::set<std::int64_t> failed_records_;
  std::optional<Failure> refusal_;
  bool has_closed_ = false;
};

}  // namespace sluice::internal::daemon

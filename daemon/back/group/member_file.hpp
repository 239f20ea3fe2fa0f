#pragma once

#include "daemon/back/group/group_output.hpp"
#include "daemon/back/write/record_times.hpp"

namespace sluice::internal::daemon {

/// Presents one member's part of a group's file as if it were a separate file with the member's schema.
///
/// A frame's common variables are held back until its commit, and are then compared with the other members'
/// values. A member that disagrees is refused from then on. If a member has written the file before, all of
/// its first frame is held back, so that a refusal leaves the file unchanged.
class MemberFile final : public OutputFile {
 public:
  /// The group's file must already have all the variables of `definition`.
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
  /// When two time windows start together and end apart, this says whose was cut short because its run ended.
  enum class Shorter : std::uint8_t { neither, ours, theirs };

  [[nodiscard]] const std::string& name() const { return group_.members_[member_]; }
  /// Returns the progress from which the member continues, which the file may not show yet.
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
  std::optional<GroupOutput::Start> start_;  ///< It is set until the start has taken effect in the file.
  Schema definition_;
  std::optional<TimeAxis> axis_;
  std::vector<std::int32_t> positions_;  ///< The position in the file of each of the member's variables.
  std::vector<bool> is_common_;
  std::optional<std::int64_t> inherited_records_;
  std::int64_t record_ = 0;
  bool is_in_frame_ = false;
  /// Holds the frame's common variables and its time.
  std::unique_ptr<DeferredWrites> common_;
  /// Holds the frame's other variables, while `start_` is set.
  std::unique_ptr<DeferredWrites> first_frame_;
  std::set<std::int64_t> failed_records_;
  std::optional<Failure> refusal_;
  bool has_closed_ = false;
};

}  // namespace sluice::internal::daemon

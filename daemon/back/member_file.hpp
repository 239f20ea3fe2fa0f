#pragma once

#include "daemon/back/group_output.hpp"

namespace sluice::daemon {

/// One member's part of a group's file, as if it were a file of its own with the member's schema.
class MemberFile final : public OutputFile {
 public:
  /// The file has all of `definition`'s variables.
  MemberFile(GroupOutput& group, std::int32_t member, Schema definition);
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
  void accept(const std::set<std::int32_t>& variables) override;
  void settle(std::int64_t records) override;
  void publish() override;
  void discard() override { publish(); }

 private:
  GroupOutput& group_;
  std::int32_t member_;
  Schema definition_;
  std::vector<std::int32_t> positions_;  ///< In the file, of its variables.
  std::vector<bool> is_common_;
  std::optional<std::int64_t> inherited_records_;
  std::int64_t record_ = 0;
  std::unique_ptr<Spool> spool_;  ///< Its values of the common variables, until it commits them.
  bool has_closed_ = false;
};

}  // namespace sluice::daemon

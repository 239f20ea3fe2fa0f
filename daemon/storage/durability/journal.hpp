#pragma once

#include <filesystem>

#include "daemon/core/files/group_header.hpp"
#include "daemon/storage/durability/writer_mark.hpp"
#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::daemon {
/// The names that an output goes by.
struct OutputNames {
  std::filesystem::path final;

  [[nodiscard]] std::filesystem::path partial() const { return final.string() + ".partial"; }
  [[nodiscard]] std::filesystem::path journal() const { return final.string() + ".partial.journal"; }
  /// A .partial file in the making, so that one with that name always has a whole header.
  [[nodiscard]] std::filesystem::path draft() const { return final.string() + ".partial.draft"; }
};

/// What can be trusted in a .partial file. Its own header cannot say: it counts a record from the first byte.
struct ConfirmedRecords {
  std::int64_t records = 0;
  std::int64_t rewriting = -1;   ///< One of those records that is being written again.
  std::int64_t has_fixed = 0;    ///< 1 once the fixed variables hold values or fill.
  std::int64_t may_replace = 0;  ///< 1 with existing: overwrite.
  std::int64_t header_bytes =
      0;                     ///< While the header is rewritten, a copy of the old one follows the entries.
  std::int64_t members = 0;  ///< Of a group's file. Each has an entry of its own behind this one.
};

std::string format_journal(const ConfirmedRecords& confirmed);
ConfirmedRecords parse_journal(std::string_view text);
std::string format_progress(const MemberProgress& progress);
MemberProgress parse_progress(std::string_view text);

/// The small file beside a .partial file that records what is vouched for. Whoever holds it owns the .partial
/// file and the draft, and keeps a second writer, in this daemon or another, away from the path.
class Journal {
 public:
  /// Creates it if need be. Throws if somebody else holds it.
  explicit Journal(const OutputNames& names);

  /// False once it has been removed or renamed, or another process has taken this one for dead.
  [[nodiscard]] bool is_ours() const { return mark_->is_in_place(); }
  /// Between the two it is still held, but takes no descriptor, and only `is_ours` and `remove` work.
  void suspend() { file_ = {}; }
  void resume();

  [[nodiscard]] bool is_empty() const;
  [[nodiscard]] ConfirmedRecords read() const;
  [[nodiscard]] std::vector<MemberProgress> read_members(const ConfirmedRecords& confirmed) const;
  [[nodiscard]] std::string saved_header(const ConfirmedRecords& confirmed) const;

  /// One write, smaller than a sector, so that a crash leaves the old entry or the new one.
  void write(const ConfirmedRecords& confirmed, bool sync) const;
  void write(std::int32_t member, const MemberProgress& progress, bool sync) const;
  void save_header(std::string_view header, ConfirmedRecords confirmed, bool sync) const;
  void remove() const;

 private:
  std::string path_;
  os::Descriptor file_;
  std::unique_ptr<WriterMark> mark_;
};

/// Whether `path` still leads to the open file.
bool is_at(const os::Descriptor& file, const std::filesystem::path& path);
/// Fails, rather than replace a file at `to`, unless `may_replace`.
void move_file(const std::filesystem::path& from, const std::filesystem::path& to, bool may_replace);
void sync_folder(const std::filesystem::path& file);

}  // namespace sluice::internal::daemon

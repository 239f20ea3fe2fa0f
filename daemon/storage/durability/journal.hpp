#pragma once

#include <filesystem>

#include "daemon/core/files/group_header.hpp"
#include "daemon/storage/durability/writer_mark.hpp"
#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::daemon {
/// The names that an output file has on disk.
struct OutputNames {
  std::filesystem::path final;

  [[nodiscard]] std::filesystem::path partial() const { return final.string() + ".partial"; }
  [[nodiscard]] std::filesystem::path journal() const { return final.string() + ".partial.journal"; }
  /// A file is created under this name and then renamed, so that a .partial file always has a complete
  /// header.
  [[nodiscard]] std::filesystem::path draft() const { return final.string() + ".partial.draft"; }
};

/// Says what can be trusted in a .partial file. The file's own header cannot say that, because it counts a
/// record as soon as its first byte is written.
struct ConfirmedRecords {
  std::int64_t records = 0;
  std::int64_t rewriting = -1;   ///< The confirmed record that is being overwritten, or -1.
  std::int64_t has_fixed = 0;    ///< It is 1 once the fixed variables hold values or fill.
  std::int64_t may_replace = 0;  ///< It is 1 if the file may replace one that has its final name.
  /// While the header is rewritten, this is the size of the copy of the old one that follows the entries. For
  /// NetCDF-4 the copy is that of an UndoLog.
  std::int64_t header_bytes = 0;
  /// The number of members of a group's file. Each has its own entry after this one.
  std::int64_t members = 0;
};

std::string format_journal(const ConfirmedRecords& confirmed);
ConfirmedRecords parse_journal(std::string_view text);
std::string format_progress(const MemberProgress& progress);
MemberProgress parse_progress(std::string_view text);

/// The small file beside a .partial file that records what has been confirmed. The process that holds the
/// journal owns the .partial file and the draft. That keeps a second writer, in this daemon or another, away
/// from the path.
class Journal {
 public:
  /// Locks the journal, and creates it if necessary. Throws if another writer holds it.
  explicit Journal(const OutputNames& names);

  /// Returns false once the journal has been removed or renamed, or another process has taken it over because
  /// it believed this one dead.
  [[nodiscard]] bool is_ours() const { return mark_->is_in_place(); }
  /// Between these two calls the journal is still held, but takes no descriptor. Only `is_ours` and `remove`
  /// work then.
  void suspend() { file_ = {}; }
  void resume();

  [[nodiscard]] bool is_empty() const;
  /// Journals of version 1 did not protect NetCDF-4 files.
  [[nodiscard]] bool is_first_version() const;
  [[nodiscard]] ConfirmedRecords read() const;
  [[nodiscard]] std::vector<MemberProgress> read_members(const ConfirmedRecords& confirmed) const;
  [[nodiscard]] std::string saved_header(const ConfirmedRecords& confirmed) const;

  /// Each entry takes one write that is smaller than a sector, so a crash leaves either the old entry or the
  /// new one.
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
/// Renames a file. Unless `may_replace` is set, it throws if there is a file at `to`.
void move_file(const std::filesystem::path& from, const std::filesystem::path& to, bool may_replace);
void sync_folder(const std::filesystem::path& file);

}  // namespace sluice::internal::daemon

#pragma once

#include "daemon/storage/durability/atomic_file.hpp"
#include "daemon/storage/durability/journal.hpp"
#include "protocol/model/file_options.hpp"

namespace sluice::internal::daemon {

/// Throws if the file exists, and is marked as belonging to another run.
void require_run(const std::filesystem::path& path, const std::string& run);

/// Does the file system operations around one output file, on the crew's first back: the lock, the renames,
/// the reserved space and the journal. After every step, `sluice recover` can get back everything that was
/// acknowledged. No step touches a name that another writer has taken over.
class FileTransaction {
 public:
  /// Creates the folders and takes the lock. Throws if `options.existing` forbids the files that are there.
  /// `resume` overwrites a file, but not one from another run.
  FileTransaction(const std::filesystem::path& path, const FileOptions& options);
  FileTransaction(const FileTransaction&) = delete;
  FileTransaction& operator=(const FileTransaction&) = delete;
  /// Removes the temporary files, except for a .partial file and its journal.
  ~FileTransaction();

  /// Returns the file's names. Symbolic links are resolved, so that one file has one lock.
  [[nodiscard]] const OutputNames& names() const { return names_; }
  [[nodiscard]] bool found_file() const { return found_file_; }

  /// Throws unless the journal, and the .partial file once there is one, still belong to this writer. After a
  /// commit has failed halfway they belong to `sluice recover`.
  void require_ownership() const;
  /// Returns a path that leads to the .partial file even if it is renamed or removed.
  [[nodiscard]] std::string stable_path() const { return cat("/proc/self/fd/", partial_.number()); }
  /// Between these two calls the file still belongs to this writer, but takes no descriptors.
  void suspend();
  void resume();

  /// Writes the members' entries to the journal of a group's file. Call it before the file is adopted.
  void write_member_entries(const std::vector<MemberProgress>& members);
  /// These two rename the draft, or the existing file, to the .partial name.
  void adopt_draft();
  void adopt_existing(std::int64_t records);
  /// Copies the .partial file to the draft.
  void copy_to_draft() const;
  /// Prepares a draft that will replace the .partial file: gives it the same permissions, and reserves its
  /// space.
  void prepare_draft(std::int64_t size_bytes) const;
  void drop_draft() const;

  /// Reserves the space for a record. `size_bytes` is the file's size with that record. `contents` describes
  /// the record in the error message if the disk is full.
  void begin(std::int64_t record, std::int64_t size_bytes, std::string_view contents);
  void lengthen(std::int64_t size_bytes) const;
  /// These two record in the journal what can now be trusted.
  void confirm_records(std::int64_t records);
  void confirm(std::int32_t member, const MemberProgress& progress) const;
  /// Call these two before and after rewriting the header, which a crash could leave half written.
  /// `save_header` returns the old header, for `restore_header`.
  [[nodiscard]] std::string save_header(std::int64_t header_bytes) const;
  void forget_header() const { journal_.write(confirmed_, sync_); }
  /// Undoes a rewrite that has failed. Call it instead of `forget_header`, while the file is closed.
  void restore_header(std::string_view saved) const;
  /// Returns a log that does the same for any bytes of the file. It must not outlive this object.
  [[nodiscard]] UndoLog undo_log();

  /// Gives the .partial file its final name.
  void publish();
  void discard();

 private:
  [[nodiscard]] bool is_partial_ours() const;
  void inspect(Existing existing);
  void adopt(const std::filesystem::path& from, bool may_replace);

  OutputNames names_;
  bool sync_;
  std::string run_;  ///< The run that the file is marked with. If it is empty, the file is not marked.
  Journal journal_;
  ConfirmedRecords confirmed_;
  bool found_file_ = false;
  bool is_continued_ = false;  ///< Whether the file was complete before this writer took it.
  bool is_in_commit_ = false;  ///< Whether the journal has old bytes from the UndoLog.
  os::Descriptor partial_;
  std::optional<std::uint64_t> inode_;  ///< The inode of the .partial file, once it is ours.
  std::int64_t reserved_bytes_ = 0;
};

}  // namespace sluice::internal::daemon

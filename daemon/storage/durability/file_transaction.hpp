#pragma once

#include "daemon/storage/durability/journal.hpp"
#include "protocol/model/file_options.hpp"

namespace sluice::internal::daemon {

/// Throws if the file is there, and is marked with another run.
void require_run(const std::filesystem::path& path, const std::string& run);

/// What a crew's first back does in the file system around one output: the lock, the names, the reserved
/// space and the journal. Each step leaves a state from which `sluice recover` gets everything acknowledged.
/// No step touches a name that has come to belong to another writer.
class FileTransaction {
 public:
  /// Creates the folders and takes the lock. Throws if `existing` forbids what it finds. `resume` overwrites,
  /// but not another run's file.
  FileTransaction(const std::filesystem::path& path, const FileOptions& options);
  FileTransaction(const FileTransaction&) = delete;
  FileTransaction& operator=(const FileTransaction&) = delete;
  /// Leaves nothing behind but a .partial file and its journal.
  ~FileTransaction();

  /// With symbolic links resolved, so that one file has one lock.
  [[nodiscard]] const OutputNames& names() const { return names_; }
  [[nodiscard]] bool found_file() const { return found_file_; }

  /// Throws unless the journal and the .partial file, once there is one, are still those of this writer.
  void require_ownership() const;
  /// A path that leads to the .partial file whatever becomes of its name.
  [[nodiscard]] std::string stable_path() const { return cat("/proc/self/fd/", partial_.number()); }
  /// Between the two the file stays this writer's, but takes no descriptors.
  void suspend();
  void resume();

  /// Of a group's file, before it is adopted.
  void write_member_entries(const std::vector<MemberProgress>& members);
  /// These give the file its .partial name.
  void adopt_draft();
  void adopt_existing(std::int64_t records);
  /// The existing file stays as it is until the copy replaces it.
  void adopt_copy(std::int64_t records);
  /// For a draft that is to replace the .partial file: gives it the same permissions, and reserves its space.
  void prepare_draft(std::int64_t size_bytes) const;
  void drop_draft() const;

  /// `size_bytes` is the file's with that record, and `contents` is for the error if there is no room.
  void begin(std::int64_t record, std::int64_t size_bytes, std::string_view contents);
  void lengthen(std::int64_t size_bytes) const;
  void confirm_records(std::int64_t records);
  void confirm(std::int32_t member, const MemberProgress& progress) const;
  /// Around a rewrite of the header, which a crash could tear.
  void save_header(std::int64_t header_bytes) const;
  void forget_header() const { journal_.write(confirmed_, sync_); }

  void publish();
  void discard();

 private:
  [[nodiscard]] bool is_partial_ours() const;
  void inspect(Existing existing);
  void adopt(const std::filesystem::path& from, bool may_replace);

  OutputNames names_;
  bool sync_;
  std::string run_;  ///< What the file is marked with, unless it is empty.
  Journal journal_;
  ConfirmedRecords confirmed_;
  bool found_file_ = false;
  os::Descriptor partial_;
  std::optional<std::uint64_t> inode_;  ///< Of the .partial file, once it is ours.
  std::int64_t reserved_bytes_ = 0;
};

}  // namespace sluice::internal::daemon

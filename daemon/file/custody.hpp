#pragma once

#include "daemon/file/journal.hpp"
#include "protocol/file_options.hpp"

namespace sluice::daemon {

/// What a crew's first back does in the file system around one output: the lock, the names, the reserved
/// space and the journal. Each step leaves a state from which `sluice recover` gets everything acknowledged.
class Custody {
 public:
  /// Creates the folders and takes the lock. Throws if `existing` forbids what it finds.
  Custody(const std::filesystem::path& path, const FileOptions& options);
  Custody(const Custody&) = delete;
  Custody& operator=(const Custody&) = delete;
  /// Leaves nothing behind but a .partial file and its journal.
  ~Custody();

  /// With symbolic links resolved, so that one file has one lock.
  [[nodiscard]] const Names& names() const { return names_; }
  [[nodiscard]] bool found_file() const { return found_file_; }

  /// Both give the file its .partial name.
  void adopt_draft();
  void adopt_existing(std::int64_t records);
  /// For changing the header of a copy, where that moves data.
  void copy_to_draft() const;

  /// `size_bytes` is the file's with that record, and `contents` is for the error if there is no room.
  void begin(std::int64_t record, std::int64_t size_bytes, std::string_view contents);
  void settle(std::int64_t records);
  /// Around a rewrite of the header, which a crash could tear.
  void save_header(std::int64_t header_bytes) const;
  void forget_header() const { journal_.write(vouched_, sync_); }

  void publish();
  void discard();

 private:
  void inspect(Existing existing);
  void hold(const std::filesystem::path& from, bool may_replace);
  void reserve(std::int64_t size_bytes, std::string_view contents);

  Names names_;
  bool sync_;
  Journal journal_;
  Vouched vouched_;
  bool found_file_ = false;
  os::Descriptor partial_;
  std::int64_t reserved_bytes_ = 0;
};

}  // namespace sluice::daemon

#include "daemon/storage/durability/file_transaction.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "protocol/base/units.hpp"
#include "protocol/platform/os/path.hpp"
#include "protocol/platform/os/run_mark.hpp"

namespace sluice::internal::daemon {
namespace {

namespace fs = std::filesystem;

OutputNames prepare(const fs::path& path) {
  OutputNames names{os::canonical_path(path)};
  std::error_code error;
  fs::create_directories(names.final.parent_path(), error);
  if (error)
    throw Error(Code::io, "cannot create the folder ", quote(names.final.parent_path().string()), ": ",
                error.message());
  // A reader needs the folders that the path passes through, even those that it leaves again by "..".
  fs::create_directories(path.parent_path(), error);
  names.final = fs::weakly_canonical(names.final, error);
  if (error) throw Error(Code::io, "cannot follow its path: ", error.message());
  return names;
}

std::optional<std::uint64_t> inode_of(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional<std::uint64_t>(status.st_ino) : std::nullopt;
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

/// Reserves disk space, so that one rank finds a full disk here, and not in the middle of a collective write.
void reserve(const os::Descriptor& file, Extent extent, std::string_view contents) {
  const std::string what = cat("cannot reserve ", format_size(extent.size), " for ", contents);
  // Check the free space first. fallocate would take all of it before failing, and not every file system
  // supports fallocate.
  struct statvfs space{};
  if (fstatvfs(file.number(), &space) == 0 && space.f_blocks > 0 &&
      extent.size / static_cast<std::int64_t>(space.f_frsize) > static_cast<std::int64_t>(space.f_bfree)) {
    errno = ENOSPC;
    throw os::system_error(what);
  }
  int status = 0;
  while ((status = fallocate(file.number(), FALLOC_FL_KEEP_SIZE, extent.offset, extent.size)) != 0 &&
         errno == EINTR) {
  }
  if (status != 0 && errno != EOPNOTSUPP && errno != ENOSYS) throw os::system_error(what);
}

}  // namespace

void require_run(const fs::path& path, const std::string& run) {
  if (os::run_of(path).value_or(run) != run) {
    throw Error(Code::exists, "it already exists, and another run has written it; move ",
                quote(path.string()), " away, or choose another path");
  }
}

FileTransaction::FileTransaction(const fs::path& path, const FileOptions& options)
    : names_(prepare(path)),
      sync_(options.sync),
      run_(options.group.empty() ? options.run : ""),
      journal_(names_) {
  confirmed_.may_replace =
      options.existing == Existing::overwrite || options.existing == Existing::resume ? 1 : 0;
  if (const auto failure = attempt([&] { inspect(options.existing); })) {
    if (journal_.is_empty()) journal_.remove();
    throw Error(*failure);
  }
  drop_draft();
}

FileTransaction::~FileTransaction() {  // NOLINT(bugprone-exception-escape): only running out of memory
                                       // throws.
  attempt([&] {
    drop_draft();
    if (!is_there(names_.partial()) || (!inode_ && journal_.is_empty())) journal_.remove();
  });
}

bool FileTransaction::is_partial_ours() const { return inode_ && inode_ == inode_of(names_.partial()); }

void FileTransaction::require_ownership() const {
  if (is_in_commit_)
    throw Error(Code::io, "a change to it has failed halfway; run 'sluice recover' on ",
                quote(names_.partial().string()));
  // Writes to a file that has been removed succeed, so lost data would be acknowledged.
  if (!journal_.is_ours() || (inode_ && !is_partial_ours())) {
    throw Error(Code::io, quote(names_.partial().string()),
                ", its journal or its folder has been removed or renamed, or another job has taken it over");
  }
}

void FileTransaction::suspend() {
  journal_.suspend();
  partial_ = {};
}

void FileTransaction::resume() {
  require_ownership();
  journal_.resume();
  partial_ = os::Descriptor::open(names_.partial(), O_RDWR);
  reserved_bytes_ = partial_.size_bytes();
}

void FileTransaction::inspect(Existing existing) {
  found_file_ = is_there(names_.final);
  std::error_code ignored;
  if (found_file_ && !fs::is_regular_file(names_.final, ignored)) {
    throw Error(Code::exists, "it already exists, and is not a regular file");
  }
  if (found_file_ && existing == Existing::refuse) {
    throw Error(Code::exists,
                "it already exists; set 'existing' to overwrite or append, or choose another path");
  }
  if (existing == Existing::resume) {
    require_run(names_.final, run_);
    require_run(names_.partial(), run_);
  }
  if (confirmed_.may_replace == 0 && is_there(names_.partial())) {
    throw Error(Code::exists, quote(names_.partial().string()),
                " already exists, left by a run that crashed; run 'sluice recover' on it, or remove it");
  }
}

/// Renames `from` to the .partial name, after the journal has been written.
void FileTransaction::adopt(const fs::path& from, bool may_replace) {
  require_ownership();
  os::Descriptor file = os::Descriptor::open(from, O_RDWR);
  if (!run_.empty()) os::set_run(file, run_);
  // A draft that replaces a continued file has the only copy of the earlier runs' records.
  if (sync_ || (is_continued_ && from == names_.draft())) file.sync();
  journal_.write(confirmed_, sync_);
  move_file(from, names_.partial(), may_replace);
  partial_ = std::move(file);
  inode_ = inode_of(stable_path());
  if (sync_) sync_folder(names_.final);
  reserved_bytes_ = 0;
}

void FileTransaction::write_member_entries(const std::vector<MemberProgress>& members) {
  confirmed_.members = std::ssize(members);
  for (std::int32_t member = 0; member < confirmed_.members; ++member)
    journal_.write(member, members[member], false);
}

void FileTransaction::adopt_draft() { adopt(names_.draft(), true); }

void FileTransaction::adopt_existing(std::int64_t records) {
  confirmed_.records = records;
  confirmed_.has_fixed = 1;
  is_continued_ = true;
  adopt(names_.final, false);
  reserved_bytes_ = partial_.size_bytes();
}

void FileTransaction::copy_to_draft() const {
  require_ownership();
  std::error_code error;
  fs::copy_file(names_.partial(), names_.draft(), fs::copy_options::overwrite_existing, error);
  if (error)
    throw Error(Code::io, "new variables are added in a copy, and copying it failed: ", error.message());
}

void FileTransaction::prepare_draft(std::int64_t size_bytes) const {
  std::error_code ignored;
  fs::permissions(names_.draft(), fs::status(names_.partial(), ignored).permissions(), ignored);
  reserve(os::Descriptor::open(names_.draft(), O_RDWR), {0, size_bytes}, "a copy with a longer header");
}

void FileTransaction::drop_draft() const {
  if (is_there(names_.draft()) && journal_.is_ours()) unlink(names_.draft().c_str());
}

void FileTransaction::lengthen(std::int64_t size_bytes) const {
  if (partial_.size_bytes() < size_bytes) partial_.resize(size_bytes);
}

void FileTransaction::begin(std::int64_t record, std::int64_t size_bytes, std::string_view contents) {
  require_ownership();
  if (size_bytes > reserved_bytes_)
    reserve(partial_, {reserved_bytes_, size_bytes - reserved_bytes_}, contents);
  reserved_bytes_ = std::max(reserved_bytes_, size_bytes);
  if (record >= confirmed_.records || confirmed_.members > 0) return;
  ConfirmedRecords next = confirmed_;
  next.rewriting = record;
  journal_.write(next, sync_);
  confirmed_ = next;
}

void FileTransaction::confirm_records(std::int64_t records) {
  require_ownership();
  const ConfirmedRecords next{.records = records,
                              .has_fixed = 1,
                              .may_replace = confirmed_.may_replace,
                              .members = confirmed_.members};
  journal_.write(next, sync_);
  confirmed_ = next;
}

void FileTransaction::confirm(std::int32_t member, const MemberProgress& progress) const {
  require_ownership();
  journal_.write(member, progress, sync_);
}

std::string FileTransaction::save_header(std::int64_t header_bytes) const {
  require_ownership();
  std::string header = partial_.read_at(0, header_bytes);
  journal_.save_header(header, confirmed_, sync_);
  return header;
}

void FileTransaction::restore_header(std::string_view saved) const {
  require_ownership();
  // An unchanged header is not written, because a disk that refused the rewrite may refuse this too.
  if (partial_.read_at(0, std::ssize(saved)) != saved) partial_.write_at(0, saved);
  if (sync_) partial_.sync();
  forget_header();
}

UndoLog FileTransaction::undo_log() {
  // If a loss of power left half a commit on the disk, it would cost the earlier runs' records too.
  const bool sync = sync_ || is_continued_;
  const auto save = [this, sync](std::string_view old) {
    require_ownership();
    journal_.save_header(old, confirmed_, sync);
    is_in_commit_ = true;
  };
  const auto forget = [this, sync] {
    journal_.write(confirmed_, sync);
    is_in_commit_ = false;
  };
  return {save, forget, sync};
}

void FileTransaction::publish() {
  if (sync_) partial_.sync();
  require_ownership();
  move_file(names_.partial(), names_.final, confirmed_.may_replace == 1);
  if (sync_) sync_folder(names_.final);
}

void FileTransaction::discard() {
  if (journal_.is_ours() && is_partial_ours()) unlink(names_.partial().c_str());
}

}  // namespace sluice::internal::daemon

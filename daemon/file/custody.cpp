#include "daemon/file/custody.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "protocol/os/run_mark.hpp"
#include "protocol/units.hpp"

namespace sluice::daemon {
namespace {

namespace fs = std::filesystem;

Names prepare(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error)
    throw Error(Code::io, "cannot create the folder ", quote(path.parent_path().string()), ": ",
                error.message());
  Names names{fs::weakly_canonical(path, error)};
  if (error) throw Error(Code::io, "cannot follow its path: ", error.message());
  return names;
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

/// A full disk is found here, by one rank, and not in the middle of a collective write.
void reserve(const os::Descriptor& file, Extent extent, std::string_view contents) {
  const std::string what = cat("cannot reserve ", format_size(extent.size), " for ", contents);
  // Asked first, since fallocate would take all that there is before it failed, and not every file system has
  // it.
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

Custody::Custody(const fs::path& path, const FileOptions& options)
    : names_(prepare(path)),
      sync_(options.sync),
      run_(options.group.empty() ? options.run : ""),
      journal_(names_) {
  vouched_.may_replace = options.existing == Existing::overwrite ? 1 : 0;
  if (const auto failure = attempt([&] { inspect(options.existing); })) {
    if (journal_.is_empty()) journal_.remove();
    throw Error(*failure);
  }
  drop_draft();
}

Custody::Custody(Names names, bool sync) : names_(std::move(names)), sync_(sync), journal_(names_) {
  const auto failure = attempt([&] {
    partial_ = os::Descriptor::open(names_.partial(), O_RDWR);
    vouched_ = journal_.read();
  });
  if (failure && journal_.is_empty()) journal_.remove();
  raise_if(failure);
  reserved_bytes_ = partial_.size_bytes();
}

Custody::~Custody() {
  drop_draft();
  if (!is_there(names_.partial()) || journal_.is_empty()) journal_.remove();
}

void Custody::inspect(Existing existing) {
  found_file_ = is_there(names_.final);
  std::error_code ignored;
  if (found_file_ && !fs::is_regular_file(names_.final, ignored)) {
    throw Error(Code::exists, "it already exists, and is not a regular file");
  }
  if (found_file_ && existing == Existing::refuse) {
    throw Error(Code::exists,
                "it already exists; set 'existing' to overwrite or append, or choose another path");
  }
  if (existing != Existing::overwrite && is_there(names_.partial())) {
    throw Error(Code::exists, quote(names_.partial().string()),
                " already exists, left by a run that crashed; run 'sluice recover' on it, or remove it");
  }
}

void Custody::hold(const fs::path& from, bool may_replace) {
  partial_ = os::Descriptor::open(from, O_RDWR);
  if (!run_.empty()) os::set_run(partial_, run_);
  if (sync_) partial_.sync();
  journal_.write(vouched_, sync_);
  move_file(from, names_.partial(), may_replace);
  if (sync_) sync_folder(names_.final);
  reserved_bytes_ = 0;
}

void Custody::enrol(const std::vector<Progress>& members) {
  vouched_.members = std::ssize(members);
  for (std::int32_t member = 0; member < vouched_.members; ++member)
    journal_.write(member, members[member], false);
}

void Custody::adopt_draft() { hold(names_.draft(), true); }

void Custody::adopt_existing(std::int64_t records) {
  vouched_.records = records;
  vouched_.has_fixed = 1;
  hold(names_.final, false);
  reserved_bytes_ = partial_.size_bytes();
}

void Custody::adopt_copy(std::int64_t records) {
  std::error_code error;
  fs::copy_file(names_.final, names_.draft(), fs::copy_options::overwrite_existing, error);
  if (error)
    throw Error(Code::io, "a NetCDF-4 file is continued in a copy, and copying it failed: ", error.message());
  vouched_.records = records;
  vouched_.has_fixed = vouched_.may_replace = 1;
  hold(names_.draft(), false);
  reserved_bytes_ = partial_.size_bytes();
}

void Custody::prepare_draft(std::int64_t size_bytes) const {
  std::error_code ignored;
  fs::permissions(names_.draft(), fs::status(names_.partial(), ignored).permissions(), ignored);
  reserve(os::Descriptor::open(names_.draft(), O_RDWR), {0, size_bytes}, "a copy with a longer header");
}

void Custody::drop_draft() const { unlink(names_.draft().c_str()); }

void Custody::lengthen(std::int64_t size_bytes) const {
  if (partial_.size_bytes() < size_bytes) partial_.resize(size_bytes);
}

void Custody::begin(std::int64_t record, std::int64_t size_bytes, std::string_view contents) {
  if (size_bytes > reserved_bytes_)
    reserve(partial_, {reserved_bytes_, size_bytes - reserved_bytes_}, contents);
  reserved_bytes_ = std::max(reserved_bytes_, size_bytes);
  if (record >= vouched_.records || vouched_.members > 0) return;
  Vouched next = vouched_;
  next.rewriting = record;
  journal_.write(next, sync_);
  vouched_ = next;
}

void Custody::settle(std::int64_t records) {
  // Writes to a file that has been removed succeed, and would be acknowledged for nothing.
  if (!is_at(partial_, names_.partial())) {
    throw Error(Code::io, quote(names_.partial().string()), " or its folder has been removed or renamed");
  }
  const Vouched next{
      .records = records, .has_fixed = 1, .may_replace = vouched_.may_replace, .members = vouched_.members};
  journal_.write(next, sync_);
  vouched_ = next;
}

void Custody::save_header(std::int64_t header_bytes) const {
  journal_.save_header(partial_.read_at(0, header_bytes), vouched_, sync_);
}

void Custody::publish() {
  if (sync_) partial_.sync();
  move_file(names_.partial(), names_.final, vouched_.may_replace == 1);
  if (sync_) sync_folder(names_.final);
}

void Custody::discard() {
  if (is_at(partial_, names_.partial())) unlink(names_.partial().c_str());
}

}  // namespace sluice::daemon

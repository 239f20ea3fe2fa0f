#include "daemon/storage/durability/journal.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal::daemon {
namespace {

constexpr std::string_view signature = "sluice-journal";
constexpr std::string_view journal_version = "2";
/// Version 1 is the same, except that it has no writer's mark, and keeps no old bytes of a NetCDF-4 file.
constexpr std::string_view first_journal_version = "1";
constexpr std::int64_t entry_bytes = 256;

template <class Entry>
struct Field {
  std::string_view name;
  std::int64_t Entry::* member;
  std::int64_t least;
  std::int64_t most;
};
constexpr std::array<Field<ConfirmedRecords>, 5> file_fields{
    {{"records", &ConfirmedRecords::records, 0, limits::records},
     {"rewriting", &ConfirmedRecords::rewriting, -1, limits::records},
     {"has-fixed", &ConfirmedRecords::has_fixed, 0, 1},
     {"may-replace", &ConfirmedRecords::may_replace, 0, 1},
     {"header-bytes", &ConfirmedRecords::header_bytes, 0, gib}}};
constexpr std::array<Field<ConfirmedRecords>, 1> group_fields{
    {{"members", &ConfirmedRecords::members, 1, limits::members}}};
constexpr std::array<Field<MemberProgress>, 5> member_fields{
    {{"records", &MemberProgress::records, 0, limits::records},
     {"rewriting", &MemberProgress::rewriting, -1, limits::records},
     {"has-fixed", &MemberProgress::has_fixed, 0, 1},
     {"is-closed", &MemberProgress::is_closed, 0, 1},
     {"common", &MemberProgress::common, -1, limits::collection_variables}}};

std::string lines_of(const auto& entry, const auto& fields) {
  std::string text;
  for (const auto& field : fields) text += cat(field.name, ' ', entry.*field.member, '\n');
  return text;
}

std::string padded(std::string text) {
  text.resize(entry_bytes - 1, ' ');
  return text + '\n';
}

/// Parses the fields from the front of `words`, and removes the words that it has used.
void parse_lines(std::span<const std::string>& words, auto& entry, const auto& fields) {
  for (const auto& field : fields) {
    if (words.size() < 2 || words[0] != field.name)
      throw Error(Code::mismatch, "it has no '", field.name, "' line");
    entry.*field.member = parse_integer(words[1], field.least, field.most);
    words = words.subspan(2);
  }
}

std::int64_t entries_bytes(const ConfirmedRecords& confirmed) {
  return (1 + confirmed.members) * entry_bytes;
}

}  // namespace

std::string format_journal(const ConfirmedRecords& confirmed) {
  return padded(cat(signature, ' ', journal_version, '\n', lines_of(confirmed, file_fields),
                    confirmed.members > 0 ? lines_of(confirmed, group_fields) : ""));
}

ConfirmedRecords parse_journal(std::string_view text) {
  const auto words = split_words(text.substr(0, WriterMark::offset));
  if (words.size() < 2 || words[0] != signature)
    throw Error(Code::mismatch, "it is not a journal of Sluice's");
  if (words[1] != journal_version && words[1] != first_journal_version) {
    throw Error(Code::mismatch, "it has format version ", quote(words[1]),
                ", and this Sluice reads versions up to ", journal_version);
  }
  ConfirmedRecords confirmed;
  auto rest = std::span(words).subspan(2);
  parse_lines(rest, confirmed, file_fields);
  if (!rest.empty()) parse_lines(rest, confirmed, group_fields);
  return confirmed;
}

std::string format_progress(const MemberProgress& progress) {
  return padded(lines_of(progress, member_fields));
}

MemberProgress parse_progress(std::string_view text) {
  const auto words = split_words(text);
  std::span rest(words);
  MemberProgress progress;
  parse_lines(rest, progress, member_fields);
  return progress;
}

Journal::Journal(const OutputNames& names) : path_(names.journal()) {
  bool is_new = false;
  // The previous holder may remove the journal after we have opened it and before we have locked it.
  while (!file_ || !is_at(file_, path_)) {
    file_ = os::Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    is_new = static_cast<bool>(file_);
    if (!is_new) file_ = os::Descriptor::open(path_, O_RDWR | O_CREAT | O_NOFOLLOW);
    // Any other failure means a file system without locks.
    if (flock(file_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw Error(Code::exists, "another collection, context or daemon is already writing it");
    }
    if (!is_new) WriterMark::require_no_writer(path_);
  }
  const auto failure = attempt([&] { mark_ = std::make_unique<WriterMark>(path_, file_, is_new); });
  if (failure && is_new) unlink(path_.c_str());
  raise_if(failure);
}

void Journal::resume() {
  file_ = os::Descriptor::open(path_, O_RDWR | O_NOFOLLOW);
  // Any process that has the lock now is only looking at the mark, and will leave the file to us.
  flock(file_.number(), LOCK_EX | LOCK_NB);
}

bool Journal::is_empty() const { return file_.read_at(0, 1).find_first_not_of('\0') == std::string::npos; }

bool Journal::is_first_version() const {
  return file_.read_at(0, entry_bytes).starts_with(cat(signature, ' ', first_journal_version, '\n'));
}

ConfirmedRecords Journal::read() const {
  try {
    return parse_journal(file_.read_at(0, entry_bytes));
  } catch (const Error& error) {
    throw Error(error.code(), "cannot use ", quote(path_), ": ", error.what());
  }
}

std::vector<MemberProgress> Journal::read_members(const ConfirmedRecords& confirmed) const {
  std::vector<MemberProgress> all;
  const auto failure = attempt([&] {
    for (std::int64_t member = 0; member < confirmed.members; ++member)
      all.push_back(parse_progress(file_.read_at((1 + member) * entry_bytes, entry_bytes)));
  });
  if (failure) throw Error(failure->code, "cannot use ", quote(path_), ": ", failure->message);
  return all;
}

void Journal::write(std::int32_t member, const MemberProgress& progress, bool sync) const {
  file_.write_at((1 + member) * entry_bytes, format_progress(progress));
  if (sync) file_.sync();
}

std::string Journal::saved_header(const ConfirmedRecords& confirmed) const {
  if (file_.size_bytes() < entries_bytes(confirmed) + confirmed.header_bytes) {
    throw Error(Code::mismatch, quote(path_), " has been cut short");
  }
  return file_.read_at(entries_bytes(confirmed), confirmed.header_bytes);
}

void Journal::write(const ConfirmedRecords& confirmed, bool sync) const {
  file_.write_at(0, format_journal(confirmed).substr(0, WriterMark::offset - 1) + '\n');
  mark_->forget_previous();
  if (sync) file_.sync();
}

void Journal::save_header(std::string_view header, ConfirmedRecords confirmed, bool sync) const {
  file_.write_at(entries_bytes(confirmed), header);
  if (sync) file_.sync();
  confirmed.header_bytes = std::ssize(header);
  write(confirmed, sync);
}

void Journal::remove() const {
  if (is_ours()) unlink(path_.c_str());
}

bool is_at(const os::Descriptor& file, const std::filesystem::path& path) {
  struct stat held{};
  struct stat named{};
  return fstat(file.number(), &held) == 0 && stat(path.c_str(), &named) == 0 && held.st_dev == named.st_dev &&
         held.st_ino == named.st_ino;
}

void move_file(const std::filesystem::path& from, const std::filesystem::path& to, bool may_replace) {
  int status = renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), may_replace ? 0 : RENAME_NOREPLACE);
  if (status != 0 && (errno == EINVAL || errno == ENOSYS)) {  // NFS and older Lustre lack the flag.
    const bool is_taken = access(to.c_str(), F_OK) == 0;
    errno = EEXIST;
    if (!is_taken) status = std::rename(from.c_str(), to.c_str());
  }
  if (status == 0) return;
  const Code code = errno == EEXIST ? Code::exists : Code::io;
  const std::string cause = std::generic_category().message(errno);
  throw Error(code, "cannot rename ", quote(from.string()), " to ", quote(to.string()), ": ", cause);
}

void sync_folder(const std::filesystem::path& file) {
  os::Descriptor::open(file.parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

}  // namespace sluice::internal::daemon

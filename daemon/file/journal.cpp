#include "daemon/file/journal.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "protocol/limits.hpp"
#include "protocol/units.hpp"

namespace sluice::daemon {
namespace {

constexpr std::string_view signature = "sluice-journal";
constexpr std::string_view journal_version = "1";
constexpr std::int64_t entry_bytes = 256;

struct Field {
  std::string_view name;
  std::int64_t Vouched::* member;
  std::int64_t least;
  std::int64_t most;
};
constexpr std::array<Field, 5> fields{{{"records", &Vouched::records, 0, limits::records},
                                       {"rewriting", &Vouched::rewriting, -1, limits::records},
                                       {"has-fixed", &Vouched::has_fixed, 0, 1},
                                       {"may-replace", &Vouched::may_replace, 0, 1},
                                       {"header-bytes", &Vouched::header_bytes, 0, gib}}};

}  // namespace

std::string format_journal(const Vouched& vouched) {
  std::string text = cat(signature, ' ', journal_version, '\n');
  for (const Field& field : fields) text += cat(field.name, ' ', vouched.*field.member, '\n');
  text.resize(entry_bytes - 1, ' ');
  return text + '\n';
}

Vouched parse_journal(std::string_view text) {
  const auto words = split_words(text);
  if (words.size() < 2 || words[0] != signature)
    throw Error(Code::mismatch, "it is not a journal of Sluice's");
  if (words[1] != journal_version) {
    throw Error(Code::mismatch, "it has format version ", quote(words[1]), ", and this Sluice reads version ",
                journal_version);
  }
  Vouched vouched;
  std::size_t at = 2;
  for (const Field& field : fields) {
    if (at + 1 >= words.size() || words[at] != field.name)
      throw Error(Code::mismatch, "it has no '", field.name, "' line");
    vouched.*field.member = parse_integer(words[at + 1], field.least, field.most);
    at += 2;
  }
  return vouched;
}

Journal::Journal(const Names& names) : path_(names.journal()) {
  // The holder before us may remove it between our opening and our locking.
  while (!file_ || !is_at(file_, path_)) {
    file_ = os::Descriptor::open(path_, O_RDWR | O_CREAT | O_NOFOLLOW);
    // Any other failure means a file system without locks. There, a .partial file is the only sign of a
    // writer.
    if (flock(file_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw Error(Code::exists, "another collection, context or daemon is already writing it");
    }
  }
}

Vouched Journal::read() const {
  try {
    return parse_journal(file_.read_at(0, entry_bytes));
  } catch (const Error& error) {
    throw Error(error.code(), "cannot use ", quote(path_.string()), ": ", error.what());
  }
}

std::string Journal::saved_header(const Vouched& vouched) const {
  if (file_.size_bytes() < entry_bytes + vouched.header_bytes) {
    throw Error(Code::mismatch, quote(path_.string()), " has been cut short");
  }
  return file_.read_at(entry_bytes, vouched.header_bytes);
}

void Journal::write(const Vouched& vouched, bool sync) const {
  file_.write_at(0, format_journal(vouched));
  if (sync) file_.sync();
}

void Journal::save_header(std::string_view header, Vouched vouched, bool sync) const {
  file_.write_at(entry_bytes, header);
  if (sync) file_.sync();
  vouched.header_bytes = std::ssize(header);
  write(vouched, sync);
}

void Journal::remove() const {
  if (is_at(file_, path_)) unlink(path_.c_str());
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

}  // namespace sluice::daemon

#include "daemon/storage/durability/writer_mark.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <map>
#include <mutex>
#include <thread>

#include "protocol/platform/os/identity.hpp"

namespace sluice::internal::daemon {
struct WriterMark::Entry {
  std::string journal;
  std::string line;  ///< The first line of the mark. No other mark has the same.
  std::mutex mutex;  ///< It is held while the mark is rewritten.
  bool is_released = false;
};

namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr auto beat_period = 1s;
/// A writer on another host counts as dead if its mark stays the same for this long.
constexpr auto dead_writer_silence = 8s;
/// For this long, a process that is being killed may still show in /proc, and a new journal may lack its
/// mark.
constexpr auto grace_period = 500ms;

/// Identifies the process that has written a mark.
struct Owner {
  std::string host;
  std::string location;  ///< See location_of.
  std::int64_t pid = 0;
  std::int64_t start = 0;
  std::int64_t serial = 0;

  [[nodiscard]] std::string process() const { return cat(host, ' ', pid, ' ', start); }
  [[nodiscard]] std::string line() const {
    return cat("writer ", process(), ' ', location, ' ', serial, '\n');
  }
};

struct Mark {
  Owner writer;
  std::int64_t beat = 0;  ///< The time of the last heartbeat, in seconds on the writer's own clock.
};

std::string padded_mark(std::string text) {
  text.resize(WriterMark::size_bytes - 1, ' ');
  return text + '\n';
}

std::string with_beat(const std::string& line) {
  return padded_mark(cat(line, "beat ", steady_clock::now().time_since_epoch() / 1s, '\n'));
}

std::optional<Mark> parse_mark(const std::string& text) {
  Mark mark;
  auto& [host, location, pid, start, serial] = mark.writer;
  std::string first;
  std::string second;
  std::istringstream words(text);
  words.imbue(std::locale::classic());
  words >> first >> host >> pid >> start >> location >> serial >> second >> mark.beat;
  return words && first == "writer" && second == "beat" && mark.beat >= 0 ? std::optional(mark)
                                                                          : std::nullopt;
}

/// Returns a text that is equal for two processes if they see each other in /proc and have opened the same
/// journal, and not a copy of it.
std::string location_of(const os::Descriptor& journal) {
  struct stat status{};
  if (fstat(journal.number(), &status) != 0) throw os::system_error("cannot look at its journal");
  return cat(std::hex, std::hash<std::string>()(cat(os::host_identity(), '/', status.st_ino)));
}

/// Returns the process's start time, which distinguishes it from a later process with the same id. Returns
/// nothing if it has ended.
std::optional<std::int64_t> start_of(std::int64_t pid) {
  std::string status;
  if (attempt([&] { status = os::read_file(cat("/proc/", pid, "/stat"), 4 * kib); })) return std::nullopt;
  const std::vector<std::string> fields = split_words(status.substr(status.rfind(')') + 1));
  if (fields.size() < 20 || fields[0] == "Z" || fields[0] == "X") return std::nullopt;
  return std::stoll(fields[19]);
}

/// The journal is opened again for every look at a mark, because only that bypasses a network file system's
/// cache.
os::Descriptor open_if_there(const std::string& journal, int flags) {
  os::Descriptor file(open(journal.c_str(), flags | O_CLOEXEC | O_NOFOLLOW));
  if (!file && errno != ENOENT && errno != ENOTDIR && errno != ESTALE)
    throw os::system_error("cannot open " + quote(journal));
  return file;
}

std::string read_mark(const os::Descriptor& journal) {
  return journal ? journal.read_at(WriterMark::offset, WriterMark::size_bytes) : "";
}

void replace_own_mark(const WriterMark::Entry& entry, const std::string& text) {
  attempt([&] {
    const os::Descriptor file = open_if_there(entry.journal, O_RDWR);
    if (read_mark(file).starts_with(entry.line)) file.write_at(WriterMark::offset, text);
  });
}

/// Holds the marks of this process, and runs the thread that keeps rewriting them.
class Heartbeat {
 public:
  static Heartbeat& instance() {
    // An attached engine closes its files after the program's static objects have been destroyed.
    static auto* const heartbeat = new Heartbeat;
    return *heartbeat;
  }

  void add(const std::shared_ptr<WriterMark::Entry>& entry) {
    const std::scoped_lock lock(mutex_);
    entries_[entry->line] = entry;
  }
  void remove(const std::string& line) {
    const std::scoped_lock lock(mutex_);
    entries_.erase(line);
  }
  bool has(const std::string& line) {
    const std::scoped_lock lock(mutex_);
    return entries_.contains(line);
  }

 private:
  Heartbeat() {
    std::thread([this] { run(); }).detach();
  }

  [[noreturn]] void run() {
    while (true) {
      std::this_thread::sleep_for(beat_period);
      std::unique_lock lock(mutex_);
      const auto entries = entries_;
      lock.unlock();
      for (const auto& [line, entry] : entries) {
        const std::scoped_lock own(entry->mutex);
        if (!entry->is_released) replace_own_mark(*entry, with_beat(entry->line));
      }
    }
  }

  std::mutex mutex_;
  /// The key is the entry's `line`.
  std::map<std::string_view, std::shared_ptr<WriterMark::Entry>> entries_;
};

bool is_running_here(const Owner& writer) {
  if (start_of(writer.pid) != writer.start) return false;
  return writer.pid != getpid() || Heartbeat::instance().has(writer.line());
}

/// Remembers the last heartbeat of each writer that was found dead, so that one wait serves for all files of
/// a job.
class SilentWriters {
 public:
  void add(const Mark& mark) {
    const std::scoped_lock lock(mutex_);
    beats_[mark.writer.process()] = mark.beat;
  }
  /// The beats may differ a little, because a writer does not mark all its journals in the same second.
  bool has(const Mark& mark) {
    const std::scoped_lock lock(mutex_);
    const auto found = beats_.find(mark.writer.process());
    return found != beats_.end() && mark.beat - found->second <= 2;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::int64_t> beats_;
};

Error taken_by(const Owner& writer) {
  return {Code::exists,       "process ",
          writer.pid,         " on host ",
          quote(writer.host), " is already writing it; wait for that job to end, or choose another path"};
}

}  // namespace

void WriterMark::require_no_writer(const std::filesystem::path& journal) {
  static auto& silent = *new SilentWriters;
  const auto start = steady_clock::now();
  std::optional<Mark> first;
  for (;; std::this_thread::sleep_for(50ms)) {
    const auto waited = steady_clock::now() - start;
    const os::Descriptor file = open_if_there(journal, O_RDONLY);
    const std::optional<Mark> mark = parse_mark(read_mark(file));
    if (!mark) {
      if (!file || file.size_bytes() > 0 || waited > grace_period) return;
      continue;
    }
    const Owner& writer = mark->writer;
    if (writer.location == location_of(file)) {
      if (!is_running_here(writer)) return;
      if (writer.pid == getpid() || waited > grace_period) throw taken_by(writer);
      continue;
    }
    if (!first) first = mark;
    if (mark->beat != first->beat || writer.line() != first->writer.line()) throw taken_by(writer);
    if (silent.has(*mark)) return;
    if (waited > dead_writer_silence) return silent.add(*mark);
  }
}

WriterMark::WriterMark(const std::filesystem::path& journal, const os::Descriptor& file, bool is_new)
    : entry_(std::make_shared<Entry>()), previous_(read_mark(file)) {
  static std::atomic<std::int64_t> marks = 0;
  std::string host = os::own_process_location().machine.substr(0, 32);
  std::ranges::replace(host, ' ', '_');
  entry_->journal = journal;
  entry_->line =
      Owner{host.empty() ? "?" : host, location_of(file), getpid(), start_of(getpid()).value_or(0), ++marks}
          .line();
  file.write_at(offset, with_beat(entry_->line));
  if (!is_new) {
    // If two processes have found the same writer dead, the one that marks the journal last gets it.
    file.sync();
    std::this_thread::sleep_for(10ms);
    if (!is_in_place()) throw Error(Code::exists, "another process is already writing it");
  }
  Heartbeat::instance().add(entry_);
}

WriterMark::~WriterMark() {  // NOLINT(bugprone-exception-escape): only running out of memory throws.
  Heartbeat::instance().remove(entry_->line);
  const std::scoped_lock lock(entry_->mutex);
  entry_->is_released = true;
  replace_own_mark(*entry_, padded_mark(previous_));
}

bool WriterMark::is_in_place() const {
  return read_mark(open_if_there(entry_->journal, O_RDONLY)).starts_with(entry_->line);
}

}  // namespace sluice::internal::daemon

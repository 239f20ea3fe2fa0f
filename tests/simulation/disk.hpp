#pragma once

#include <functional>
#include <map>

#include "daemon/core/files/storage.hpp"
#include "protocol/base/error.hpp"
#include "tests/simulation/random.hpp"

namespace sluice::internal::simulation {
/// A simulated file system in memory, which all crews share and which can fail. What was never written reads
/// as garbage.
class Disk {
 public:
  struct File {
    Schema schema;
    /// The key is a variable and a record.
    std::map<std::pair<std::int32_t, std::int64_t>, Bytes> data{};
    std::int64_t confirmed_records = 0;
    bool is_confirmed = false;
    bool is_published = false;
    std::uint64_t inode = 0;
    std::int64_t confirmations = 0;  ///< It stands for the time of the last change.
    std::optional<int> writers{};    ///< The crew that has it open.

    Bytes& record_of(std::int32_t variable, std::int64_t record);
  };

  /// One collective call in `failure_odds` fails, on every back. With 0, no call fails.
  Disk(std::uint64_t seed, std::int64_t failure_odds) : random_(seed), failure_odds_(failure_odds) {}

  /// Returns the Storage of one back. It checks that all backs of a crew make the same calls in the same
  /// order.
  std::unique_ptr<daemon::Storage> storage_for_back(int crew);
  /// Applies the writes of a job in the order of its collective calls. Call it after the backs have done the
  /// job one after another.
  void finish_job();
  /// Throws unless every back has made every call.
  void expect_crews_in_step() const;

  [[nodiscard]] bool can_fail() const { return failure_odds_ > 0; }
  File& create(const std::string& path, const Schema& schema);
  /// Gives the files in one folder failures of their own. They take the disk's random ones only if
  /// `fails_at_random`, and the call with the number `failing_call` fails, counted from now.
  void set_failures(std::string folder, bool fails_at_random, std::optional<std::int64_t> failing_call);
  /// Whether a call has failed in that folder since `set_failures`.
  [[nodiscard]] bool has_failed_in_folder() const { return folder_.has_failed; }
  /// Removes every file whose path starts with `prefix`.
  void remove_all(const std::string& prefix);

  /// The latest file of each path. Until it is published, it has the .partial name.
  std::map<std::string, File> files;

 private:
  class BackStorage;
  class BackFile;
  class BackDeferredWrites;
  class BackInput;
  using Files = std::map<std::string, File>;
  /// What a call has found or done.
  struct Outcome {
    std::optional<Failure> failure{};
    File* file = nullptr;
    std::optional<daemon::FileStamp> stamp{};
    bool replaces_another = false;
  };
  struct Collective {
    std::string call;
    Outcome outcome{};
  };
  struct Folder {
    std::string path;
    bool fails_at_random = true;
    std::optional<std::int64_t> calls_before_failure{};
    bool has_failed = false;
  };
  struct Row {
    std::size_t call = 0;  ///< The number of the collective call that writes it.
    std::byte* destination = nullptr;
    Bytes bytes;
  };
  struct Back {
    int crew = 0;
    std::size_t calls_made = 0;
  };

  Outcome join_collective(std::size_t back, std::string call, const std::string& path,
                          const std::function<Outcome()>& action = nullptr, bool may_fail = true);
  bool draw_failure(const std::string& path);
  File* find(const std::string& path);
  void remove(Files& from, const std::string& path);
  void publish(const std::string& path);
  void recover(const std::string& path, std::int64_t records);
  Outcome resume(const std::string& path, const Schema& schema, std::int64_t records);
  Outcome replace(const std::string& path, const Schema& schema);

  Random random_;
  std::int64_t failure_odds_;
  std::map<int, std::vector<Collective>> calls_;  ///< The key is the crew.
  Folder folder_;
  Files older_;  ///< The files that keep their final names until a later one is published.
  std::vector<Files::node_type> removed_;  ///< A back may still have them open.
  std::uint64_t inodes_ = 0;
  std::vector<Back> backs_;
  std::vector<Row> rows_;  ///< The writes of the current job.
};

}  // namespace sluice::internal::simulation

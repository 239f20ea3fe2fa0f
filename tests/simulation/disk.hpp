#pragma once

#include <map>

#include "daemon/core/files/storage.hpp"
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
    std::optional<int> writers{};  ///< The crew that has it open.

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
  std::map<std::string, File> files;

 private:
  class BackStorage;
  class BackFile;
  class BackDeferredWrites;
  class BackInput;
  struct Collective {
    std::string call;
    bool fails = false;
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

  void join_collective(std::size_t back, const std::string& call, bool may_fail = true);

  Random random_;
  std::int64_t failure_odds_;
  std::map<int, std::vector<Collective>> calls_;  ///< The key is the crew.
  std::vector<Back> backs_;
  std::vector<Row> rows_;  ///< The writes of the current job.
};

}  // namespace sluice::internal::simulation

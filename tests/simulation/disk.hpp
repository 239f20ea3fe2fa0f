#pragma once

#include <map>

#include "daemon/core/files/storage.hpp"
#include "tests/simulation/random.hpp"

namespace sluice::internal::simulation {
/// Files in memory, shared by all crews, with failures. What was never written reads as garbage.
class Disk {
 public:
  struct File {
    Schema schema;
    std::map<std::pair<std::int32_t, std::int64_t>, Bytes> data{};  ///< By variable and record.
    std::int64_t confirmed_records = 0;
    bool is_confirmed = false;
    bool is_published = false;
    std::uint64_t inode = 0;
    std::optional<int> writers{};  ///< The crew that has it open.

    Bytes& record_of(std::int32_t variable, std::int64_t record);
  };

  /// One collective call in `failure_odds` fails, on every back. With 0, none does.
  Disk(std::uint64_t seed, std::int64_t failure_odds) : random_(seed), failure_odds_(failure_odds) {}

  /// One back's way in. It checks that all backs of a crew make the same calls in the same order.
  std::unique_ptr<daemon::Storage> storage_for_back(int crew);
  /// The backs have done a job one after another. Its writes land now, in the order of its collective calls.
  void finish_job();
  /// Throws unless every back has made every call.
  void expect_crews_in_step() const;

  [[nodiscard]] bool can_fail() const { return failure_odds_ > 0; }
  File& create(const std::string& path, const Schema& schema);
  std::map<std::string, File> files;

 private:
  class BackStorage;
  class BackFile;
  class BackSpool;
  class BackInput;
  struct Collective {
    std::string call;
    bool fails = false;
  };

  struct Row {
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
  std::map<int, std::vector<Collective>> calls_;  ///< By crew.
  std::vector<Back> backs_;
  std::multimap<std::size_t, Row> rows_;  ///< Of the job at hand, by call.
};

}  // namespace sluice::internal::simulation

#pragma once

#include "tests/simulation/disk.hpp"
#include "tests/simulation/program.hpp"

namespace sluice::internal::simulation {

/// A random scenario for a group: how it forms, what its members write, where they fence, and how it ends.
class Ensemble {
 public:
  Ensemble(Random& random, Disk& disk);
  Ensemble(const Ensemble&) = delete;
  Ensemble& operator=(const Ensemble&) = delete;
  ~Ensemble() = default;

  /// Returns the group's rule for the daemon's YAML. The list is empty if the members form the group
  /// themselves.
  [[nodiscard]] std::vector<GroupRule> rules() const;
  /// Creates the members' programs, which must not outlive the ensemble.
  std::vector<std::unique_ptr<Program>> make_members(Random& random);
  /// Records that an operator or a stop of the daemon may interfere with the group.
  void note_operator_command() { is_disturbed_ = true; }
  /// Checks the group's files. Call it after the members' own `verify`.
  void verify() const;

 private:
  class Member;
  struct Step {
    enum class Kind : std::uint8_t { form, exchange_keys, begin, put, commit, close, fence, end };
    Kind kind = Kind::form;
    std::int64_t file = 0;
    std::int64_t record = 0;
  };
  using Frame = std::pair<std::int64_t, std::int64_t>;  ///< A file, and a record.
  /// What one member has done, and what the daemon has acknowledged to it.
  struct History {
    std::set<Frame> committed;
    std::set<Frame> acknowledged;
    std::set<std::int64_t> closed;
    std::int64_t fences = 0;
    bool has_left = false;
  };

  [[nodiscard]] std::vector<std::string> names() const;
  void verify(std::int64_t index, Disk::File& file) const;
  void verify_common(std::int64_t index, Disk::File& file, std::int32_t variable, std::int64_t record) const;

  Disk& disk_;
  std::int64_t length_;
  bool is_configured_;
  std::optional<std::size_t> decliner_;
  std::optional<std::size_t> late_definer_;  ///< The member that adds a further variable in the second file.
  std::vector<Step> steps_;
  std::vector<History> histories_;
  bool is_disturbed_ = false;
};

}  // namespace sluice::internal::simulation

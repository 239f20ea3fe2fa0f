#pragma once

#include "tests/simulation/disk.hpp"
#include "tests/simulation/stream_scenario.hpp"

namespace sluice::internal::simulation {

/// The files that one unbroken run of a scenario writes. They are computed naively on whole arrays, from the
/// rules in the manual, and with none of the product's code.
class StreamReference {
 public:
  /// A missing cell is NaN.
  using Values = std::vector<double>;
  struct Record {
    /// The step after whose puts the record is written. For a window that the run's end cuts short, it is the
    /// one after the last.
    std::int64_t step = 0;
    std::map<std::string, std::pair<Type, Values>> variables{};
  };

  explicit StreamReference(const StreamScenario& scenario);

  /// Throws unless the disk has every record that is written up to this step. Returns their number.
  std::int64_t verify_until(Disk& disk, std::int64_t step) const;
  /// Throws unless the disk has every file under its final name, with exactly its records. Returns their
  /// number.
  std::int64_t verify_all(Disk& disk) const;
  [[nodiscard]] bool has_file(const std::string& path) const { return files_.contains(path); }

 private:
  std::map<std::string, std::vector<Record>> files_;
};

}  // namespace sluice::internal::simulation

#pragma once

#include "client/streams/graph/node.hpp"

namespace sluice::client {

/// One reduction of one field over one window, cell by cell and in double. A cell's result depends on its own
/// values alone, so it is the same on any layout.
class Accumulator {
 public:
  Accumulator(Operation operation, std::int64_t count);

  void add(const Sample& sample, Share share);
  /// The window's result, with NaN where no value counted. Call `reset` before adding more.
  std::span<const double> finish();
  void reset();

  void save(StateArchive& archive);
  void restore(StateArchive& archive);

 private:
  [[nodiscard]] bool has_weights() const {
    return operation_ == Operation::mean || operation_ == Operation::sum;
  }
  template <class T>
  void add(const std::byte* from, std::int64_t count, std::int64_t slot, MissingCells::Interval missing,
           Share share);

  Operation operation_;
  std::vector<double> values_;
  Micros total_ = 0;
  std::vector<Micros> missed_;  ///< What each cell lacks of the total. Empty for as long as none does.
};

}  // namespace sluice::client

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace sluice::bench {

/// One rank's part of a workload: float variables on one horizontal decomposition, one after another in
/// memory.
struct Workload {
  struct Variable {
    std::string name;
    std::int64_t levels = 1;  ///< With one, it has no such dimension.
    std::int64_t offset = 0;  ///< In `values`.
  };

  /// `quick` keeps the shapes' kind, with fewer variables and steps.
  Workload(std::string workload_name, bool quick, int rank, int ranks);

  /// What the model would compute in this step, written to `out`.
  void compute(std::size_t variable, int step, float* out) const;
  void refill(int step);
  /// What the model does with its input: it goes through every value. Throws if one is wrong.
  void consume(int step, const float* input) const;
  /// The same value, for the reader.
  static float expected(std::size_t variable, int step, std::int64_t level, std::int64_t cell);

  [[nodiscard]] std::int64_t count(const Variable& variable) const {
    return variable.levels * std::ssize(cells);
  }
  [[nodiscard]] std::int64_t all_cells() const { return is_scattered ? shape[0] : shape[0] * shape[1]; }
  [[nodiscard]] std::span<const std::byte> bytes() const { return std::as_bytes(std::span(values)); }

  static constexpr std::int64_t many_levels = 72;
  std::string name;
  bool is_quick;
  int steps = 0;
  int stall_steps = 3;  ///< A run that sleeps for `compute_s` in each step has only this many.
  double compute_s = 0;
  bool is_scattered = false;
  std::vector<std::string> dimensions;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> block_start;
  std::vector<std::int64_t> block_count;
  std::vector<std::int64_t> cells;  ///< This rank's, as flat indices in memory order.
  std::vector<Variable> variables;
  std::vector<float> values;

 private:
  void take_block(int rank, int ranks);
  void take_columns(int rank, int ranks);

  std::vector<float> cell_values_;
};

}  // namespace sluice::bench

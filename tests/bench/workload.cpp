#include "tests/bench/workload.hpp"

#include <mpi.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <stdexcept>

namespace sluice::bench {

Workload::Workload(std::string workload_name, bool quick, int rank, int ranks)
    : name(std::move(workload_name)), is_quick(quick) {
  int flat = 0;
  int deep = 0;
  if (name == "grid" || name == "read" || name == "mean") {
    shape = {181, 360};
    deep = 8;
    steps = 10;
    compute_s = 0.3;
  } else if (name == "many") {
    shape = {96, 144};
    flat = 400;
    steps = 20;
    stall_steps = 8;
    compute_s = 0.05;
  } else if (name == "scattered") {
    shape = {13824};
    flat = 323;
    deep = 63;
    steps = 5;
    compute_s = 0.6;
  } else {
    throw std::invalid_argument("there is no workload '" + name + "'");
  }
  if (quick) {
    flat /= 8;
    deep = std::min(deep, 1);
    steps = stall_steps = 3;
    compute_s = 0.02;
  }
  is_scattered = shape.size() == 1;
  is_scattered ? take_columns(rank, ranks) : take_block(rank, ranks);
  cell_values_.assign(cells.begin(), cells.end());
  std::int64_t offset = 0;
  for (int i = 0; i < flat + deep; ++i) {
    variables.push_back({"v" + std::to_string(i), i < flat ? 1 : many_levels, offset});
    offset += count(variables.back());
  }
  values.resize(offset);
}

void Workload::take_block(int rank, int ranks) {
  dimensions = {"y", "x"};
  std::array<int, 2> grid{};
  MPI_Dims_create(ranks, 2, grid.data());
  const std::array<int, 2> position{rank / grid[1], rank % grid[1]};
  for (std::size_t d = 0; d < 2; ++d) {
    block_start.push_back(shape[d] * position.at(d) / grid.at(d));
    block_count.push_back(shape[d] * (position.at(d) + 1) / grid.at(d) - block_start[d]);
  }
  for (std::int64_t j = 0; j < block_count[0]; ++j) {
    for (std::int64_t i = 0; i < block_count[1]; ++i)
      cells.push_back((block_start[0] + j) * shape[1] + block_start[1] + i);
  }
}

void Workload::take_columns(int rank, int ranks) {
  dimensions = {"ncol"};
  std::vector<std::int64_t> all(shape[0]);
  std::iota(all.begin(), all.end(), 0);
  std::ranges::shuffle(all, std::mt19937_64(all.size()));
  cells.assign(all.begin() + shape[0] * rank / ranks, all.begin() + shape[0] * (rank + 1) / ranks);
}

float Workload::expected(std::size_t variable, int step, std::int64_t level, std::int64_t cell) {
  // Exact in a float, and different for neighbouring variables, levels and steps.
  const auto plane = (static_cast<std::int64_t>(variable) * 73 + level * 3 + std::int64_t{step} * 29) % 251;
  return static_cast<float>(plane * 65536 + cell);
}

void Workload::compute(std::size_t variable, int step, float* out) const {
  for (std::int64_t level = 0; level < variables[variable].levels; ++level) {
    const float base = expected(variable, step, level, 0);
    out = std::ranges::transform(cell_values_, out, [base](float cell) { return base + cell; }).out;
  }
}

void Workload::consume(int step, const float* input) const {
  for (std::size_t i = 0; i < variables.size(); ++i) {
    unsigned wrong = 0;
    for (std::int64_t level = 0; level < variables[i].levels; ++level) {
      const float base = expected(i, step, level, 0);
      for (const float cell : cell_values_) wrong |= *input++ != base + cell ? 1U : 0U;
    }
    if (wrong != 0)
      throw std::runtime_error(variables[i].name + " was read wrongly in step " + std::to_string(step));
  }
}

void Workload::refill(int step) {
  for (std::size_t i = 0; i < variables.size(); ++i) compute(i, step, values.data() + variables[i].offset);
}

}  // namespace sluice::bench

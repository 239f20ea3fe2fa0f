#include "tests/bench/backend.hpp"

#include <netcdf.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace sluice::bench {

void require_equal(float found, float expected, const std::string& variable) {
  if (found == expected) return;
  throw std::runtime_error(variable + " holds " + std::to_string(found) + " where " +
                           std::to_string(expected) + " belongs");
}

void verify_netcdf(const Setup& setup) {
  const auto check = [](int status) {
    if (status != NC_NOERR) throw std::runtime_error(std::string("reading back: ") + nc_strerror(status));
  };
  const Workload& workload = setup.workload;
  int file = 0;
  check(nc_open(setup.path.c_str(), NC_NOWRITE, &file));
  std::vector<float> values(Workload::many_levels * workload.all_cells());
  for (int step = 0; step < workload.steps; ++step) {
    for (std::size_t i = 0; i < workload.variables.size(); ++i) {
      const auto& [name, levels, offset] = workload.variables[i];
      std::vector<std::size_t> count(workload.shape.begin(), workload.shape.end());
      if (levels > 1) count.insert(count.begin(), levels);
      count.insert(count.begin(), 1);
      std::vector<std::size_t> start(count.size());
      start[0] = step;
      int id = 0;
      check(nc_inq_varid(file, name.c_str(), &id));
      check(nc_get_vara_float(file, id, start.data(), count.data(), values.data()));
      const float* value = values.data();
      for (std::int64_t level = 0; level < levels; ++level) {
        const float base = Workload::expected(i, step, level, 0);
        const auto cells = static_cast<int>(workload.all_cells());
        int wrong = 0;
        for (int cell = 0; cell < cells; ++cell)
          wrong += value[cell] != base + static_cast<float>(cell) ? 1 : 0;
        for (int cell = 0; wrong > 0 && cell < cells; ++cell)
          require_equal(value[cell], base + static_cast<float>(cell), name);
        value += cells;
      }
    }
  }
  check(nc_close(file));
}

Sorter::Sorter(const Workload& workload)
    : workload_(workload), order_(workload.cells.size()), cells_(workload.cells) {
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::sort(order_, {}, [&](std::int32_t position) { return workload.cells[position]; });
  std::ranges::sort(cells_);
  if (workload.is_scattered) sorted_.resize(workload.values.size());
}

float* Sorter::sort(std::size_t first, std::size_t end) {
  const auto& variables = workload_.variables;
  const float* from = workload_.values.data() + variables[first].offset;
  if (!workload_.is_scattered)
    return const_cast<float*>(from);  // NOLINT(*-const-cast): the peers' calls lack const.
  const float* const last =
      workload_.values.data() + variables[end - 1].offset + workload_.count(variables[end - 1]);
  for (float* to = sorted_.data(); from < last; from += order_.size()) {
    for (std::size_t i = 0; i < order_.size(); i += 16) __builtin_prefetch(from + order_.size() + i);
    for (const std::int32_t position : order_) *to++ = from[position];
  }
  return sorted_.data();
}

}  // namespace sluice::bench

// PnetCDF called by the model itself, in the fastest ways that we know.
#include <malloc.h>
#include <pnetcdf.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "tests/bench/backend.hpp"

namespace sluice::bench {
namespace {

void check(int status) {
  if (status != NC_NOERR) throw std::runtime_error(ncmpi_strerror(status));
}

class Pnetcdf final : public Backend {
 public:
  explicit Pnetcdf(const Setup& setup) : setup_(setup), workload_(setup.workload), sorter_(setup.workload) {
    // As in Sluice's daemon: PnetCDF's buffers are reused rather than faulted in for each write.
    mallopt(M_MMAP_THRESHOLD, 16 << 20);  // NOLINT(concurrency-mt-unsafe)
    mallopt(M_TRIM_THRESHOLD, 64 << 20);  // NOLINT(concurrency-mt-unsafe)
    MPI_Info hints = MPI_INFO_NULL;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "nc_in_place_swap", "disable");
    check(ncmpi_create(setup.ranks, setup.path.c_str(), NC_CLOBBER | NC_64BIT_DATA, hints, &file_));
    MPI_Info_free(&hints);
    int time = 0;
    int level = 0;
    check(ncmpi_def_dim(file_, "time", NC_UNLIMITED, &time));
    check(ncmpi_def_dim(file_, "lev", Workload::many_levels, &level));
    std::vector<int> horizontal(workload_.shape.size());
    for (std::size_t d = 0; d < horizontal.size(); ++d) {
      check(ncmpi_def_dim(file_, workload_.dimensions[d].c_str(), workload_.shape[d], &horizontal[d]));
    }
    for (const auto& variable : workload_.variables) {
      std::vector<int> dimensions = variable.levels > 1 ? std::vector{time, level} : std::vector{time};
      dimensions.insert(dimensions.end(), horizontal.begin(), horizontal.end());
      int id = 0;
      check(ncmpi_def_var(file_, variable.name.c_str(), NC_FLOAT, static_cast<int>(dimensions.size()),
                          dimensions.data(), &id));
    }
    check(ncmpi_enddef(file_));
  }

  double hand_over(int step) override {
    std::int64_t queued = 0;
    for (std::size_t i = 0; i < workload_.variables.size(); ++i) {
      const float* values = sorter_.sort(i, i + 1);
      const std::int64_t levels = workload_.variables[i].levels;
      // One rank is fastest in slabs that stay in cache. Several are fastest with one collective wait for
      // all.
      const std::int64_t slab_levels =
          setup_.size > 1 ? levels : std::max<std::int64_t>(1, slab_count / workload_.all_cells());
      for (std::int64_t level = 0; level < levels; level += slab_levels) {
        const std::int64_t count = std::min(slab_levels, levels - level);
        queue(static_cast<int>(i), step, level, count, values + level * std::ssize(workload_.cells));
        queued += count * workload_.all_cells();
        if (setup_.size == 1 && 2 * queued > slab_count) {
          check(ncmpi_wait_all(file_, NC_REQ_ALL, nullptr, nullptr));
          queued = 0;
        }
      }
    }
    check(ncmpi_wait_all(file_, NC_REQ_ALL, nullptr, nullptr));
    return 0;
  }

  void close() override { check(ncmpi_close(file_)); }
  void verify() const override { verify_netcdf(setup_); }

 private:
  static constexpr std::int64_t slab_count = 1 << 18;

  /// The values are copied as they are queued.
  void queue(int variable, int step, std::int64_t level, std::int64_t levels, const float* values) {
    const bool is_deep = workload_.variables[variable].levels > 1;
    const auto corner = [&](MPI_Offset first, MPI_Offset second, const std::vector<std::int64_t>& rest) {
      std::vector<MPI_Offset> all = is_deep ? std::vector{first, second} : std::vector{first};
      all.insert(all.end(), rest.begin(), rest.end());
      return all;
    };
    int request = 0;
    if (!workload_.is_scattered || setup_.size == 1) {
      const auto start =
          corner(step, level, workload_.is_scattered ? std::vector<std::int64_t>{0} : workload_.block_start);
      const auto count = corner(1, levels, workload_.is_scattered ? workload_.shape : workload_.block_count);
      return check(ncmpi_iput_vara_float(file_, variable, start.data(), count.data(), values, &request));
    }
    std::vector<std::array<MPI_Offset, 3>> corners;
    for (std::int64_t each = level; each < level + levels; ++each) {
      for (const std::int64_t cell : sorter_.cells()) corners.push_back({step, is_deep ? each : cell, cell});
    }
    std::vector<MPI_Offset*> starts;
    for (auto& each : corners) starts.push_back(each.data());
    check(ncmpi_put_varn_float_all(file_, variable, static_cast<int>(starts.size()), starts.data(), nullptr,
                                   values));
  }

  Setup setup_;
  const Workload& workload_;
  Sorter sorter_;
  int file_ = 0;
};

class PnetcdfReader final : public Reader {
 public:
  explicit PnetcdfReader(const Setup& setup) : setup_(setup), values_(setup.workload.values) {
    check(ncmpi_open(setup.ranks, setup.path.c_str(), NC_NOWRITE, MPI_INFO_NULL, &file_));
  }

  const float* fetch(int step) override {
    const Workload& workload = setup_.workload;
    // One rank is fastest in slabs whose byte swap stays in cache, and several with one collective wait.
    const std::int64_t slab_levels = setup_.size > 1 ? Workload::many_levels : 4;
    for (int i = 0; i < std::ssize(workload.variables); ++i) {
      for (std::int64_t level = 0; level < Workload::many_levels; level += slab_levels) {
        const std::array<MPI_Offset, 4> start{step, level, workload.block_start[0], workload.block_start[1]};
        const std::array<MPI_Offset, 4> count{1, slab_levels, workload.block_count[0],
                                              workload.block_count[1]};
        float* const out = &values_[workload.variables[i].offset + level * std::ssize(workload.cells)];
        check(setup_.size > 1 ? ncmpi_iget_vara_float(file_, i, start.data(), count.data(), out, nullptr)
                              : ncmpi_get_vara_float_all(file_, i, start.data(), count.data(), out));
      }
    }
    check(ncmpi_wait_all(file_, NC_REQ_ALL, nullptr, nullptr));
    return values_.data();
  }
  void close() override { check(ncmpi_close(file_)); }

 private:
  Setup setup_;
  std::vector<float> values_;
  int file_ = 0;
};

}  // namespace

std::unique_ptr<Reader> make_pnetcdf_reader(const Setup& setup) {
  return std::make_unique<PnetcdfReader>(setup);
}
std::unique_ptr<Backend> make_pnetcdf(const Setup& setup) { return std::make_unique<Pnetcdf>(setup); }

}  // namespace sluice::bench

// ParallelIO in async mode, with one I/O rank, through PIOc_write_darray_multi.
#include <mpi.h>
#include <pio.h>

#include <stdexcept>

#include "tests/bench/backend.hpp"
#include "tests/bench/probes.hpp"

namespace sluice::bench {
namespace {

int io_system = 0;

void check_pio(int status) {
  if (status != PIO_NOERR) throw std::runtime_error("ParallelIO failed with " + std::to_string(status));
}

/// On the I/O rank, this returns when the clients free the I/O system.
void start_parallelio(MPI_Comm with_io_rank) {
  sleeping_barrier(with_io_rank, 0.02);  // The I/O rank waits here while other backends are timed.
  int clients = size_of(with_io_rank) - 1;
  MPI_Comm io = MPI_COMM_NULL;
  MPI_Comm model = MPI_COMM_NULL;
  check_pio(PIOc_init_async(with_io_rank, 1, nullptr, 1, &clients, nullptr, &io, &model, PIO_REARR_BOX,
                            &io_system));
}

/// Its I/O rank cannot take an unsorted map.
int decompose(const Workload& workload, const std::vector<std::int64_t>& cells, std::int64_t levels) {
  std::vector<int> shape(workload.shape.begin(), workload.shape.end());
  if (levels > 1) shape.insert(shape.begin(), static_cast<int>(levels));
  std::vector<PIO_Offset> map;
  for (std::int64_t level = 0; level < levels; ++level) {
    for (const std::int64_t cell : cells) map.push_back(level * workload.all_cells() + cell);
  }
  int id = 0;
  check_pio(PIOc_init_decomp(io_system, PIO_FLOAT, static_cast<int>(shape.size()), shape.data(),
                             static_cast<int>(map.size()), map.data(), &id, PIO_REARR_BOX, nullptr, nullptr));
  return id;
}

class Parallelio final : public Backend {
 public:
  explicit Parallelio(const Setup& setup) : setup_(setup), sorter_(setup.workload) {
    const Workload& workload = setup.workload;
    int type = PIO_IOTYPE_PNETCDF;
    check_pio(PIOc_createfile(io_system, &file_, &type, setup.path.c_str(), PIO_CLOBBER | PIO_64BIT_DATA));
    check_pio(PIOc_set_fill(file_, PIO_NOFILL, &type));
    std::vector<int> deep(2 + workload.shape.size());
    check_pio(PIOc_def_dim(file_, "time", PIO_UNLIMITED, deep.data()));
    check_pio(PIOc_def_dim(file_, "lev", Workload::many_levels, &deep[1]));
    for (std::size_t d = 0; d < workload.shape.size(); ++d) {
      check_pio(PIOc_def_dim(file_, workload.dimensions[d].c_str(), workload.shape[d], &deep[2 + d]));
    }
    std::vector<int> flat = deep;
    flat.erase(flat.begin() + 1);
    for (const auto& variable : workload.variables) {
      const auto& dimensions = variable.levels > 1 ? deep : flat;
      int id = 0;
      check_pio(PIOc_def_var(file_, variable.name.c_str(), PIO_FLOAT, static_cast<int>(dimensions.size()),
                             dimensions.data(), &id));
      if (groups_.empty() || groups_.back().levels != variable.levels)
        groups_.push_back({variable.levels, decompose(workload, sorter_.cells(), variable.levels), {}});
      groups_.back().variables.push_back(id);
    }
    check_pio(PIOc_enddef(file_));
  }

  double hand_over(int step) override {
    for (const Group& group : groups_) {
      const std::vector<int> frames(group.variables.size(), step);
      for (const int variable : group.variables) {
        if (step == 0) check_pio(PIOc_setframe(file_, variable, step));
      }
      check_pio(PIOc_write_darray_multi(
          file_, group.variables.data(), group.decomposition, static_cast<int>(frames.size()),
          group.levels * std::ssize(sorter_.cells()),
          sorter_.sort(group.variables.front(), group.variables.back() + 1), frames.data(), nullptr, true));
    }
    return 0;
  }

  void close() override {
    check_pio(PIOc_closefile(file_));
    for (const Group& group : groups_) check_pio(PIOc_freedecomp(io_system, group.decomposition));
    check_pio(PIOc_free_iosystem(io_system));
  }
  void verify() const override { verify_netcdf(setup_); }

 private:
  struct Group {
    std::int64_t levels;
    int decomposition;
    std::vector<int> variables;
  };

  Setup setup_;
  Sorter sorter_;
  int file_ = 0;
  std::vector<Group> groups_;
};

class ParallelioReader final : public Reader {
 public:
  explicit ParallelioReader(const Setup& setup)
      : workload_(setup.workload),
        values_(workload_.values),
        decomposition_(decompose(workload_, workload_.cells, Workload::many_levels)) {
    int type = PIO_IOTYPE_PNETCDF;
    check_pio(PIOc_openfile(io_system, &file_, &type, setup.path.c_str(), PIO_NOWRITE));
  }

  const float* fetch(int step) override {
    for (int i = 0; i < std::ssize(workload_.variables); ++i) {
      const auto& variable = workload_.variables[i];
      check_pio(PIOc_setframe(file_, i, step));
      check_pio(
          PIOc_read_darray(file_, i, decomposition_, workload_.count(variable), &values_[variable.offset]));
    }
    return values_.data();
  }
  void close() override {
    check_pio(PIOc_closefile(file_));
    check_pio(PIOc_freedecomp(io_system, decomposition_));
    check_pio(PIOc_free_iosystem(io_system));
  }

 private:
  const Workload& workload_;
  std::vector<float> values_;
  int decomposition_;
  int file_ = 0;
};

}  // namespace

std::unique_ptr<Reader> make_parallelio_reader(const Setup& setup) {
  start_parallelio(setup.with_io_rank);
  return std::make_unique<ParallelioReader>(setup);
}

void serve_parallelio(MPI_Comm with_io_rank, int runs) {
  for (int run = 0; run < runs; ++run) start_parallelio(with_io_rank);
}

std::unique_ptr<Backend> make_parallelio(const Setup& setup) {
  start_parallelio(setup.with_io_rank);
  return std::make_unique<Parallelio>(setup);
}

}  // namespace sluice::bench

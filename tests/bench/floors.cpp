// What no library can beat: one copy for the stall, and one raw write for the total.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "tests/bench/backend.hpp"

namespace sluice::bench {
namespace {

class Memcpy final : public Backend {
 public:
  explicit Memcpy(const Setup& setup) : workload_(setup.workload), copy_(workload_.values.size(), -1) {}

  double hand_over(int /*step*/) override {
    std::memcpy(copy_.data(), workload_.values.data(), workload_.bytes().size());
    return 0;
  }
  void close() override {}
  void verify() const override {
    if (copy_ != workload_.values) throw std::runtime_error("the copy differs");
  }

 private:
  const Workload& workload_;
  std::vector<float> copy_;
};

class Pwrite final : public Backend {
 public:
  explicit Pwrite(const Setup& setup)
      : setup_(setup), file_(open(setup.path.c_str(), O_WRONLY | O_CREAT, 0644)) {
    const std::int64_t own_bytes = std::ssize(setup.workload.bytes());
    MPI_Exscan(&own_bytes, &offset_, 1, MPI_INT64_T, MPI_SUM, setup.ranks);
    MPI_Allreduce(&own_bytes, &step_bytes_, 1, MPI_INT64_T, MPI_SUM, setup.ranks);
    if (setup.rank == 0) offset_ = 0;
  }

  double hand_over(int step) override {
    const auto bytes = setup_.workload.bytes();
    if (pwrite(file_, bytes.data(), bytes.size(), step * step_bytes_ + offset_) != std::ssize(bytes)) {
      throw std::runtime_error("pwrite failed");
    }
    return 0;
  }
  void close() override { ::close(file_); }

  void verify() const override {
    const Workload& workload = setup_.workload;
    const int file = open(setup_.path.c_str(), O_RDONLY);
    std::int64_t offset = 0;
    for (int rank = 0; rank < setup_.size; ++rank) {
      Workload theirs(workload.name, workload.is_quick, rank, setup_.size);
      std::vector<float> found(theirs.values.size());
      for (int step = 0; step < workload.steps; ++step) {
        theirs.refill(step);
        if (pread(file, found.data(), theirs.bytes().size(), step * step_bytes_ + offset) < 0 ||
            std::memcmp(found.data(), theirs.values.data(), theirs.bytes().size()) != 0) {
          throw std::runtime_error("the raw file differs");
        }
      }
      offset += std::ssize(theirs.bytes());
    }
    ::close(file);
  }

 private:
  Setup setup_;
  int file_;
  std::int64_t offset_ = 0;
  std::int64_t step_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Backend> make_memcpy(const Setup& setup) { return std::make_unique<Memcpy>(setup); }
std::unique_ptr<Backend> make_pwrite(const Setup& setup) { return std::make_unique<Pwrite>(setup); }

}  // namespace sluice::bench

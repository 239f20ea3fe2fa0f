#include <sluice/sluice.hpp>

#include "tests/bench/backend.hpp"

namespace sluice::bench {
namespace {

class Sluice final : public Backend {
 public:
  Sluice(const Setup& setup, const std::string& transport, bool reserves)
      : setup_(setup),
        reserves_(reserves),
        context_(setup.ranks, "bench", {{"transport", transport}}),
        collection_(context_.define_collection("bench")) {
    const Workload& workload = setup.workload;
    const std::string horizontal = workload.is_scattered ? "ncol" : "y x";
    const std::vector<Block> blocks{{workload.block_start, workload.block_count}};
    const Layout layout = workload.is_scattered
                              ? context_.layout_indices(horizontal, workload.shape, workload.cells)
                              : context_.layout_blocks(horizontal, workload.shape, blocks);
    collection_.define_dimension("time", unlimited);
    collection_.define_dimension("lev", Workload::many_levels);
    for (const auto& variable : workload.variables) {
      const std::string dimensions = (variable.levels > 1 ? "time lev " : "time ") + horizontal;
      variables_.push_back(collection_.define_variable<float>(variable.name, dimensions, layout));
    }
  }

  [[nodiscard]] bool computes_in_place() const override { return reserves_; }

  double hand_over(int step) override {
    const Workload& workload = setup_.workload;
    double computing_s = 0;
    collection_.begin(setup_.path);
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      const std::int64_t count = workload.count(workload.variables[i]);
      if (reserves_) {
        float* room = variables_[i].reserve(count);
        const double start_s = MPI_Wtime();
        workload.compute(i, step, room);
        computing_s += MPI_Wtime() - start_s;
      } else {
        variables_[i].put(workload.values.data() + workload.variables[i].offset, count);
      }
    }
    collection_.commit();
    return computing_s;
  }

  void close() override { collection_.close_file().wait(); }
  void verify() const override { verify_netcdf(setup_); }

 private:
  Setup setup_;
  bool reserves_;
  Context context_;
  Collection collection_;
  std::vector<Variable<float>> variables_;
};

}  // namespace

std::unique_ptr<Backend> make_sluice(const Setup& setup, const std::string& transport, bool reserves) {
  return std::make_unique<Sluice>(setup, transport, reserves);
}

}  // namespace sluice::bench

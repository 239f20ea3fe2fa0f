#include <array>
#include <sluice/sluice.hpp>

#include "tests/bench/backend.hpp"

namespace sluice::bench {
namespace {

class Sluice final : public Backend {
 public:
  Sluice(const Setup& setup, const std::string& transport, const std::string& variant)
      : setup_(setup),
        reserves_(variant == "reserve"),
        context_(setup.ranks, "bench", {{"transport", transport}}),
        collection_(context_.define_collection(
            "bench", variant == "zstd" ? Hints{{"format", "netcdf4"}, {"compression", "zstd"}} : Hints{})) {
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

/// Reads one step ahead, into the other of two arrays.
class SluiceReader final : public Reader {
 public:
  SluiceReader(const Setup& setup, const std::string& transport)
      : setup_(setup),
        context_(setup.ranks, "bench", {{"transport", transport}}),
        layout_(context_.layout_blocks("y x", setup.workload.shape,
                                       {{setup.workload.block_start, setup.workload.block_count}})),
        arrays_{setup.workload.values, setup.workload.values} {}

  const float* fetch(int step) override {
    if (step == 0) ask(0);
    for (const Ticket& ticket : std::exchange(tickets_, {})) ticket.wait();
    if (step + 1 < setup_.workload.steps) ask(step + 1);
    return arrays_.at(step % 2).data();
  }
  void close() override {}

 private:
  void ask(int step) {
    for (const auto& variable : setup_.workload.variables) {
      tickets_.push_back(context_.prefetch({setup_.path, variable.name, step}, layout_,
                                           &arrays_.at(step % 2)[variable.offset],
                                           setup_.workload.count(variable)));
    }
  }

  Setup setup_;
  Context context_;
  Layout layout_;
  std::array<std::vector<float>, 2> arrays_;
  std::vector<Ticket> tickets_;
};

}  // namespace

std::unique_ptr<Reader> make_sluice_reader(const Setup& setup, const std::string& transport) {
  return std::make_unique<SluiceReader>(setup, transport);
}

std::unique_ptr<Backend> make_sluice(const Setup& setup, const std::string& transport,
                                     const std::string& variant) {
  return std::make_unique<Sluice>(setup, transport, variant);
}

}  // namespace sluice::bench

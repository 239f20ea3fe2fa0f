// A step that only adds to a mean: through a stream, and as the plain loop that is its floor.
#include <netcdf.h>

#include <sluice/sluice.hpp>

#include "tests/bench/backend.hpp"

namespace sluice::bench {
namespace {

double expected_sum(const Workload& workload, std::size_t variable, std::int64_t level, std::int64_t cell) {
  double sum = 0;
  for (int step = 0; step < workload.steps; ++step) sum += Workload::expected(variable, step, level, cell);
  return sum;
}

class PlainLoop final : public Backend {
 public:
  explicit PlainLoop(const Setup& setup) : workload_(setup.workload), sums_(workload_.values.size()) {}

  double hand_over(int /*step*/) override {
    for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] += workload_.values[i];
    return 0;
  }
  void close() override {}
  void verify() const override {
    const double* sum = sums_.data();
    for (std::size_t i = 0; i < workload_.variables.size(); ++i) {
      for (std::int64_t level = 0; level < Workload::many_levels; ++level) {
        for (const std::int64_t cell : workload_.cells) {
          if (*sum++ != expected_sum(workload_, i, level, cell)) throw std::runtime_error("the sum is wrong");
        }
      }
    }
  }

 private:
  const Workload& workload_;
  std::vector<double> sums_;
};

/// The daemon has a stream with one long mean of every field, into the setup's path.
class StreamMean final : public Backend {
 public:
  explicit StreamMean(const Setup& setup) : setup_(setup), context_(setup.ranks, "bench") {
    const Workload& workload = setup.workload;
    const Layout layout =
        context_.layout_blocks("y x", workload.shape, {{workload.block_start, workload.block_count}});
    context_.set_clock("noleap", "2000-01-01");
    context_.fields().define_dimension("lev", Workload::many_levels);
    for (const auto& variable : workload.variables)
      fields_.push_back(context_.fields().define_variable<float>(variable.name, "time lev y x", layout));
    context_.set_time(0);
  }

  double hand_over(int step) override {
    const Workload& workload = setup_.workload;
    context_.set_time(step + 1);
    for (std::size_t i = 0; i < fields_.size(); ++i)
      fields_[i].put(&workload.values[workload.variables[i].offset], workload.count(workload.variables[i]));
    return 0;
  }
  void close() override { context_.disconnect(); }

  void verify() const override {
    const Workload& workload = setup_.workload;
    std::vector<float> means(Workload::many_levels * workload.all_cells());
    int file = 0;
    int status = nc_open(setup_.path.c_str(), NC_NOWRITE, &file);
    for (std::size_t i = 0; i < workload.variables.size(); ++i) {
      int id = 0;
      status |= nc_inq_varid(file, workload.variables[i].name.c_str(), &id);
      if ((status | nc_get_var_float(file, id, means.data())) != NC_NOERR)
        throw std::runtime_error("cannot read the means back");
      for (std::int64_t at = 0; at < std::ssize(means); ++at) {
        const double sum = expected_sum(workload, i, at / workload.all_cells(), at % workload.all_cells());
        require_equal(means[at], static_cast<float>(sum / workload.steps), workload.variables[i].name);
      }
    }
    nc_close(file);
  }

 private:
  Setup setup_;
  Context context_;
  std::vector<Variable<float>> fields_;
};

}  // namespace

std::unique_ptr<Backend> make_plain_loop(const Setup& setup) { return std::make_unique<PlainLoop>(setup); }
std::unique_ptr<Backend> make_stream_mean(const Setup& setup) { return std::make_unique<StreamMean>(setup); }

}  // namespace sluice::bench

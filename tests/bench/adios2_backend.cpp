// ADIOS2's BP5 with asynchronous writes. It has no index lists, so scattered columns stay in each rank's
// order.
#include <adios2.h>

#include "tests/bench/backend.hpp"

namespace sluice::bench {
namespace {

adios2::Dims with_levels(std::size_t levels, const std::vector<std::int64_t>& horizontal) {
  adios2::Dims all{levels};
  all.insert(all.end(), horizontal.begin(), horizontal.end());
  return all;
}

adios2::Box<adios2::Dims> box_of(const Workload& workload, std::int64_t levels, int rank, int ranks) {
  if (!workload.is_scattered)
    return {with_levels(0, workload.block_start), with_levels(levels, workload.block_count)};
  return {with_levels(0, {workload.all_cells() * rank / ranks}),
          with_levels(levels, {std::ssize(workload.cells)})};
}

class Adios2 final : public Backend {
 public:
  explicit Adios2(const Setup& setup) : setup_(setup), adios_(setup.ranks), io_(adios_.DeclareIO("bench")) {
    io_.SetEngine("BP5");
    io_.SetParameters({{"AsyncWrite", "true"}, {"StatsLevel", "0"}});
    for (const auto& variable : setup.workload.variables) {
      const auto [start, count] = box_of(setup.workload, variable.levels, setup.rank, setup.size);
      variables_.push_back(io_.DefineVariable<float>(
          variable.name, with_levels(variable.levels, setup.workload.shape), start, count, true));
    }
    engine_ = io_.Open(setup.path, adios2::Mode::Write);
  }

  double hand_over(int /*step*/) override {
    engine_.BeginStep();
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      engine_.Put(variables_[i], setup_.workload.values.data() + setup_.workload.variables[i].offset);
    }
    engine_.EndStep();
    return 0;
  }

  void close() override { engine_.Close(); }

  void verify() const override {
    adios2::ADIOS adios(MPI_COMM_SELF);
    adios2::IO io = adios.DeclareIO("verify");
    adios2::Engine reader = io.Open(setup_.path, adios2::Mode::ReadRandomAccess);
    for (int rank = 0; rank < setup_.size; ++rank) {
      Workload theirs(setup_.workload.name, setup_.workload.is_quick, rank, setup_.size);
      std::vector<float> found(theirs.values.size());
      for (int step = 0; step < setup_.workload.steps; ++step) {
        for (const auto& [name, levels, offset] : theirs.variables) {
          auto variable = io.InquireVariable<float>(name);
          variable.SetStepSelection({step, 1});
          variable.SetSelection(box_of(theirs, levels, rank, setup_.size));
          reader.Get(variable, found.data() + offset, adios2::Mode::Sync);
        }
        theirs.refill(step);
        if (found != theirs.values) throw std::runtime_error("the BP5 file differs");
      }
    }
    reader.Close();
  }

 private:
  Setup setup_;
  adios2::ADIOS adios_;
  adios2::IO io_;
  adios2::Engine engine_;
  std::vector<adios2::Variable<float>> variables_;
};

}  // namespace

std::unique_ptr<Backend> make_adios2(const Setup& setup) { return std::make_unique<Adios2>(setup); }

}  // namespace sluice::bench

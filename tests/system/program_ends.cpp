// program_ends HOW: writes two steps of a field, and then ends in one of the ways that test_program_ends.py
// tries.
#include <cstdlib>
#include <optional>
#include <sluice/sluice.hpp>
#include <string>

namespace {

/// A static one is made before Sluice starts, so its destructor runs after any exit handler that Sluice could
/// register.
struct Model {
  std::optional<sluice::Runtime> runtime;
  std::optional<sluice::Context> io;
  std::optional<sluice::Variable<double>> field;
  bool steps_at_exit = false;

  Model() = default;
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model() {  // NOLINT(bugprone-exception-escape): the test then fails, as it should.
    if (steps_at_exit) step(3);
  }

  void step(int number) const {
    io.value().set_time(number);
    field.value().put(static_cast<double>(number));
  }
};

}  // namespace

int main(int /*count*/, char** words) {  // NOLINT(bugprone-exception-escape)
  const std::string how = words[1];
  if (how == "mpi_finalize" || how == "static") MPI_Init(nullptr, nullptr);
  if (how == "static") std::atexit([] { MPI_Finalize(); });
  static Model static_model;
  Model own_model;
  Model& model = how == "static" ? static_model : own_model;
  MPI_Comm ranks = model.runtime.emplace().communicator();
  int rank = 0;
  MPI_Comm_rank(ranks, &rank);
  sluice::Context& io = model.io.emplace(ranks, "model");
  io.set_clock("noleap", "2000-01-01");
  model.field = io.fields().define_variable<double>("T", "time");
  model.step(1);
  model.step(2);
  if (how == "discard" || (how == "mpi_finalize" && words[2] != nullptr)) {
    sluice_id lost = 0;
    sluice_def_collection(io.get(), "lost", MPI_INFO_NULL, &lost);
    sluice_begin(io.get(), lost, "lost.nc", SLUICE_NEXT);
  }

  // NOLINTBEGIN(concurrency-mt-unsafe)
  if (how == "exit") std::exit(0);
  if (how == "mpi_finalize") MPI_Finalize();
  if (how == "static") model.steps_at_exit = true;
  if (how == "one_exits" || how == "one_fails") {
    io.checkpoint("saved.nc").wait();
    MPI_Barrier(ranks);
    if (rank == 1) std::exit(how == "one_exits" ? 0 : 3);
    MPI_Barrier(ranks);
  }
  // NOLINTEND(concurrency-mt-unsafe)
}

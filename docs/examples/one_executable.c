/* One executable that is both the model and the daemon: mpiexec -n 6 one_executable [io.yaml] */
#include <sluice/sluice.h>
#include <stdio.h>

static int run_model(void) {
  MPI_Comm ranks;
  sluice_context* io;
  sluice_id results, answer;
  const int value = 42;
  const int failed = sluice_init(&ranks) || sluice_connect(ranks, "model", MPI_INFO_NULL, &io) ||
                     sluice_def_collection(io, "results", MPI_INFO_NULL, &results) ||
                     sluice_def_var(io, results, "answer", SLUICE_INT, "", SLUICE_NONE, &answer) ||
                     sluice_begin(io, results, "answer.nc", 0) ||
                     sluice_put(io, answer, SLUICE_INT, &value, 1) || sluice_commit(io, results, NULL) ||
                     sluice_log(io, SLUICE_LOG_INFO, "done");
  if (failed) fprintf(stderr, "%s\n", sluice_last_error());
  return sluice_finalize() || failed;
}

int main(int argc, char** argv) {
  int threads, rank, size, failed;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threads);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank >= size - 2) {
    failed = sluice_serve(argc > 1 ? argv[1] : NULL);
  } else {
    failed = run_model();
  }
  MPI_Finalize();
  return failed ? 1 : 0;
}

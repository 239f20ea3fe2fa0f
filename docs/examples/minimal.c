/* Each rank writes its rows of a field, for three steps. */
#include <sluice/sluice.h>
#include <stdio.h>

enum { ROWS = 2, COLUMNS = 5 };

static void check(int status) {
  if (status == SLUICE_OK) return;
  fprintf(stderr, "%s\n", sluice_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(void) {
  MPI_Comm model; /* Use it in the place of MPI_COMM_WORLD. */
  check(sluice_init(&model));
  int rank;
  int ranks;
  MPI_Comm_rank(model, &rank);
  MPI_Comm_size(model, &ranks);

  sluice_context* io;
  check(sluice_connect(model, "minimal", MPI_INFO_NULL, &io));

  const int64_t shape[] = {(int64_t)ROWS * ranks, COLUMNS};
  const int64_t start[] = {(int64_t)ROWS * rank, 0};
  const int64_t count[] = {ROWS, COLUMNS};
  sluice_id grid;
  sluice_id history;
  sluice_id temperature;
  check(sluice_layout_blocks(io, "y x", shape, 1, start, count, NULL, &grid));
  check(sluice_def_collection(io, "history", MPI_INFO_NULL, &history));
  check(sluice_def_dim(io, history, "time", SLUICE_UNLIMITED));
  check(sluice_def_var(io, history, "T", SLUICE_FLOAT, "time y x", grid, &temperature));
  check(sluice_put_att(io, temperature, "units", SLUICE_CHAR, 1, "K"));

  for (int step = 0; step < 3; ++step) {
    double field[ROWS * COLUMNS];
    for (int i = 0; i < ROWS * COLUMNS; ++i) field[i] = 273 + 10 * step + rank;

    check(sluice_begin(io, history, "minimal.nc", SLUICE_NEXT));
    check(sluice_put(io, temperature, SLUICE_DOUBLE, field, (int64_t)ROWS * COLUMNS));
    check(sluice_commit(io, history, NULL));
  }

  check(sluice_disconnect(io)); /* Waits for the file, and reports any failure. */
  check(sluice_finalize());
  return 0;
}

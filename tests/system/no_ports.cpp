// Preloaded, it makes an MPI whose ports do not work.
#include <mpi.h>

// NOLINTNEXTLINE(readability-identifier-naming)
int MPI_Open_port(MPI_Info /*info*/, char* /*port_name*/) { return MPI_ERR_PORT; }

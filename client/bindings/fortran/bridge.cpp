// The calls that take MPI's C handles, which the Fortran module cannot make by itself.
#include <sluice/bindings.h>

#include "client/bindings/fortran/arguments.hpp"

using sluice::fortran::Hints;

extern "C" {

int sluice_bridge_init(int* comm) {
  MPI_Comm own = MPI_COMM_NULL;
  const int status = sluice_init(&own);
  *comm = status == SLUICE_OK ? MPI_Comm_c2f(own) : 0;
  return status;
}

int sluice_bridge_connect(int comm, const char* name, const char* hints, sluice_context** context) {
  int is_running = 0;
  MPI_Initialized(&is_running);
  return sluice_binding_connect_fortran(is_running != 0 ? MPI_Comm_f2c(comm) : MPI_COMM_NULL, name,
                                        Hints(hints).handle(), context);
}

int sluice_bridge_def_collection(sluice_context* context, const char* name, const char* hints,
                                 sluice_id* collection) {
  return sluice_def_collection(context, name, Hints(hints).handle(), collection);
}

int sluice_bridge_set_var_hints(sluice_context* context, sluice_id var, const char* hints) {
  return sluice_set_var_hints(context, var, Hints(hints).handle());
}

int sluice_bridge_inq_file(sluice_context* context, const char* path, const char* hints,
                           const sluice_file_info** info) {
  return sluice_inq_file(context, path, Hints(hints).handle(), info);
}

int sluice_bridge_lookup(sluice_context* context, const char* key, const char* hints, const void** value,
                         int64_t* size) {
  return sluice_lookup(context, key, Hints(hints).handle(), value, size);
}
}

/* The calls that only Sluice's own bindings make. This header is not installed.
 *
 * Where a public call takes a count, these take the array's shape, slowest dimension first, and check it. */
#ifndef SLUICE_BINDINGS_H
#define SLUICE_BINDINGS_H

#include <sluice/sluice.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Connects a context whose messages name the fastest dimension first, and count from 1. Arguments stay as in
 * C. */
SLUICE_API int sluice_binding_connect_fortran(MPI_Comm comm, const char* name, MPI_Info hints,
                                              sluice_context** context);
/* Acts as sluice_put if dims is NULL, and otherwise as sluice_put_hyperslab. */
SLUICE_API int sluice_binding_put(sluice_context* context, sluice_id var, const char* dims,
                                  const int64_t* starts, const int64_t* counts, int type, const void* data,
                                  int ndims, const int64_t* shape);
/* Acts as sluice_get. */
SLUICE_API int sluice_binding_get(sluice_context* context, sluice_id field, int type, void* data, int ndims,
                                  const int64_t* shape);
/* Acts as sluice_reserve, but fails unless type is the variable's type. */
SLUICE_API int sluice_binding_reserve(sluice_context* context, sluice_id var, int type, int ndims,
                                      const int64_t* shape, void** data);
/* Fails a put with a cause that the binding has found. */
SLUICE_API int sluice_binding_refuse_put(sluice_context* context, sluice_id var, const char* cause);
/* Fails the definition of a layout, on all ranks, with a cause that the binding has found. */
SLUICE_API int sluice_binding_refuse_layout(sluice_context* context, const char* cause);
/* Acts as sluice_prefetch_hyperslab. */
SLUICE_API int sluice_binding_prefetch(sluice_context* context, const char* path, const char* var,
                                       int64_t record, const char* dims, const int64_t* starts,
                                       const int64_t* counts, sluice_id layout, int type, void* data,
                                       int ndims, const int64_t* shape, MPI_Info hints,
                                       sluice_ticket* ticket);
/* Gives the value that marks a missing cell of the variable, in the variable's type. */
SLUICE_API int sluice_binding_missing_value(sluice_context* context, sluice_id var, void* value);
/* Sets has_daemon to 1 if sluice_init has found a daemon in this launch, and otherwise to 0. */
SLUICE_API int sluice_binding_has_daemon(int* has_daemon);
/* Runs `action` as one call on the context, and gives it the library's own object for that context. The XIOS
 * binding builds its graph on it, so `version` must be the library's. `action` may throw. */
SLUICE_API int sluice_binding_run(sluice_context* context, const char* version, const char* call,
                                  void (*action)(void* object, const void* argument), const void* argument);

#ifdef __cplusplus
}
#endif

#endif

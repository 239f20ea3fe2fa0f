/* Sluice: hand a model's arrays to an I/O server. docs/interface.md is the manual for this header.
 *
 * Calls return 0 or a SLUICE_E... code, and sluice_last_error() then gives the cause. They never throw.
 * Shapes are in C order and indices start at 0. `dims` is a list of names separated by spaces.
 * Every rank of a context makes the same calls in the same order, except for wait, test, is_due, abort,
 * query, log, poll, fail_frame, group_join, group_members, the calls on handlers, and work with the hint
 * scope=rank. A context is used by one thread at a time. */
#ifndef SLUICE_SLUICE_H
#define SLUICE_SLUICE_H

/* NOLINTBEGIN(modernize-*,performance-enum-size,readability-identifier-naming): this is C. */
#include <mpi.h>
#include <stdint.h>

#define SLUICE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sluice_context sluice_context;
typedef int32_t sluice_id;
typedef int64_t sluice_ticket;

enum { SLUICE_NONE = -1, SLUICE_NEXT = -2, SLUICE_UNLIMITED = 0, SLUICE_FIELDS = 0 };

/* The values are netCDF's nc_type codes. */
enum {
  SLUICE_BYTE = 1,
  SLUICE_CHAR = 2,
  SLUICE_SHORT = 3,
  SLUICE_INT = 4,
  SLUICE_FLOAT = 5,
  SLUICE_DOUBLE = 6,
  SLUICE_UBYTE = 7,
  SLUICE_USHORT = 8,
  SLUICE_UINT = 9,
  SLUICE_INT64 = 10,
  SLUICE_UINT64 = 11,
  SLUICE_STRING = 12 /* For def_var: characters, of which those along the last dimension are one string. */
};

enum {
  SLUICE_OK = 0,
  SLUICE_EINVAL = 1,     /* A bad argument. */
  SLUICE_EBADID = 2,     /* A context, id or ticket that does not exist, or no longer does. */
  SLUICE_EORDER = 3,     /* A call out of order. */
  SLUICE_ERANGE = 4,     /* A value does not fit the variable's type. */
  SLUICE_EMISMATCH = 5,  /* Ranks disagree, or a file or a daemon is not what was expected. */
  SLUICE_EEXIST = 6,     /* The file exists, or is being written. */
  SLUICE_EIO = 7,        /* The file system or PnetCDF failed. */
  SLUICE_ECONNECT = 8,   /* No daemon was reached. */
  SLUICE_ETIMEOUT = 9,   /* A wait made no progress. */
  SLUICE_ELIMIT = 10,    /* A stated limit or a cap would be exceeded. */
  SLUICE_EABORTED = 11,  /* A rank called sluice_abort. */
  SLUICE_ELOST = 12,     /* The daemon, another rank or a member died. */
  SLUICE_ESTOPPED = 13,  /* The daemon was told to stop. */
  SLUICE_EMPI = 14,      /* An MPI call failed. */
  SLUICE_ENOMEM = 15,    /* Memory ran out. */
  SLUICE_EINTERNAL = 16, /* A bug in Sluice. */
  SLUICE_EABSENT = 17    /* No such key or context is there. */
};

/* Starts MPI if the program has not, and gives the ranks of this program alone. Under MPMD, init and
 * finalize are collective over MPI_COMM_WORLD. A program that is launched on its own may skip both. */
SLUICE_API int sluice_init(MPI_Comm* app);
/* Disconnects what is still connected, and ends MPI if sluice_init started it. */
SLUICE_API int sluice_finalize(void);
/* In place of sluice_init and sluice_finalize: makes this rank one of the daemon's, until the launch's other
 * ranks have finalized. configuration is a YAML file, or NULL. */
SLUICE_API int sluice_serve(const char* configuration);
/* For a failure that the caller cannot pass on, as in a destructor: prints the message, and has this process
 * exit with the status 1 in the place of 0. */
SLUICE_API void sluice_fail_at_exit(int code, const char* message);
/* The message of this thread's latest failed call. */
SLUICE_API const char* sluice_last_error(void);

/* $SLUICE_CONTEXT, if it is set, replaces name. hints: contact, wait_for, timeout, service, buffer, transport
 */
SLUICE_API int sluice_connect(MPI_Comm comm, const char* name, MPI_Info hints, sluice_context** context);
/* Finishes all committed work, closes the files, frees the context, and reports the first failure not yet
 * reported. An uncommitted frame is discarded and reported. */
SLUICE_API int sluice_disconnect(sluice_context* context);
/* From any one rank: fails the context with this reason, and closes its files with their complete frames. */
SLUICE_API int sluice_abort(sluice_context* context, const char* reason);
/* From any one rank: what `sluice status --json` prints. It stays valid until this context's next query. */
SLUICE_API int sluice_query(sluice_context* context, const char** json);
/* From any ranks: a line for the daemon's log. One that many ranks send appears once, with a count. */
enum { SLUICE_LOG_DEBUG = 0, SLUICE_LOG_INFO = 1, SLUICE_LOG_WARNING = 2, SLUICE_LOG_ERROR = 3 };
SLUICE_API int sluice_log(sluice_context* context, int level, const char* text);
/* A layout, variable or collection. A layout lives on for the variables that use it, and freeing it waits for
 * the reads that do. */
SLUICE_API int sluice_free(sluice_context* context, sluice_id id);

/* A rank holds any number of blocks, or none. starts and counts are nblocks x ndims. In memory each block
 * has halo[d] extra cells on both sides of dimension d (NULL: none), and the blocks follow one another. */
SLUICE_API int sluice_layout_blocks(sluice_context* context, const char* dims, const int64_t* shape,
                                    int64_t nblocks, const int64_t* starts, const int64_t* counts,
                                    const int64_t* halo, sluice_id* layout);
/* Flat indices into shape, in any order. -1 marks a local element that is not written. */
SLUICE_API int sluice_layout_indices(sluice_context* context, const char* dims, const int64_t* shape,
                                     int64_t n, const int64_t* indices, sluice_id* layout);
/* The same cells, laid out differently in memory. order names all of a variable's dimensions but the
 * unlimited one, slowest first, and pad_low and pad_high (NULL: none) replace the halo along each. */
SLUICE_API int sluice_layout_view(sluice_context* context, sluice_id layout, const char* order,
                                  const int64_t* pad_low, const int64_t* pad_high, sluice_id* view);

/* hints: format, existing, sync, compression, compression_level, significant_digits, scope (context | rank),
 * group. In a group's collection, a dimension named "member" is indexed by the member, and is not part of its
 * data. */
SLUICE_API int sluice_def_collection(sluice_context* context, const char* name, MPI_Info hints,
                                     sluice_id* collection);
SLUICE_API int sluice_def_dim(sluice_context* context, sluice_id collection, const char* name,
                              int64_t length);
/* The layout's dimensions stand together in dims and need no def_dim. The others are whole on every rank.
 * With SLUICE_NONE, rank 0's data is written, and the others may pass NULL. */
SLUICE_API int sluice_def_var(sluice_context* context, sluice_id collection, const char* name, int type,
                              const char* dims, sluice_id layout, sluice_id* var);
/* For the variable's next NetCDF-4 files. hints: compression, compression_level, significant_digits */
SLUICE_API int sluice_set_var_hints(sluice_context* context, sluice_id var, MPI_Info hints);
/* target: a variable, or a collection for a global attribute. NULL values with n = 0 removes it. */
SLUICE_API int sluice_put_att(sluice_context* context, sluice_id target, const char* name, int type,
                              int64_t n, const void* values);

/* A new path closes the collection's current file. record: an index, or SLUICE_NEXT. */
SLUICE_API int sluice_begin(sluice_context* context, sluice_id collection, const char* path, int64_t record);
/* type is that of data. count is the number of elements in data, halos included. data may be reused at once.
 * A failed put fails its frame on all ranks; the caller still commits. */
SLUICE_API int sluice_put(sluice_context* context, sluice_id var, int type, const void* data, int64_t count);
/* Part of a variable, such as one level: starts and counts have an entry for each name in dims, none of which
 * is the layout's or unlimited. A frame may have any number of parts, and what none covers reads as fill. */
SLUICE_API int sluice_put_hyperslab(sluice_context* context, sluice_id var, const char* dims,
                                    const int64_t* starts, const int64_t* counts, int type, const void* data,
                                    int64_t count);
/* Instead of put: room in the variable's type, to fill before the next call on this context. */
SLUICE_API int sluice_reserve(sluice_context* context, sluice_id var, int64_t count, void** data);
/* From any one rank: fails the open frame on all, as a failed put does. The caller still commits. */
SLUICE_API int sluice_fail_frame(sluice_context* context, sluice_id collection, const char* reason);
/* ticket may be NULL, here and in sluice_close_file. */
SLUICE_API int sluice_commit(sluice_context* context, sluice_id collection, sluice_ticket* ticket);
SLUICE_API int sluice_close_file(sluice_context* context, sluice_id collection, sluice_ticket* ticket);
/* Both return the ticket's outcome, once it is done. */
SLUICE_API int sluice_wait(sluice_context* context, sluice_ticket ticket);
SLUICE_API int sluice_test(sluice_context* context, sluice_ticket ticket, int* done);

/* Returns at once. Any later call may deliver into data: leave it alone until this rank has seen the ticket
 * done. The layout's dimensions are found in the variable by name, and halos are filled. With SLUICE_NONE
 * every rank gets all of it, unless it passes NULL. record indexes the unlimited dimension; SLUICE_NONE takes
 * all of it. hints: dims (the file's names for the layout's), unpack, missing, wait_for, refresh, scope */
SLUICE_API int sluice_prefetch(sluice_context* context, const char* path, const char* var, int64_t record,
                               sluice_id layout, int type, void* data, int64_t count, MPI_Info hints,
                               sluice_ticket* ticket);
/* The same, as if the variable had only these indices along the file's dimensions in dims. */
SLUICE_API int sluice_prefetch_hyperslab(sluice_context* context, const char* path, const char* var,
                                         int64_t record, const char* dims, const int64_t* starts,
                                         const int64_t* counts, sluice_id layout, int type, void* data,
                                         int64_t count, MPI_Info hints, sluice_ticket* ticket);

/* Fields are the variables of the collection SLUICE_FIELDS: def_dim, def_var, put_att, put and reserve work
 * on them, with no begin or commit, and the YAML's streams say what is written. A field whose first dimension
 * is unlimited, as "time" is without a def_dim, is put at most once a step. Any other is put once. calendar
 * is one of CF's, and start is the run's, as in "1850-01-01 00:00:00". */
SLUICE_API int sluice_set_clock(sluice_context* context, const char* calendar, const char* start);
/* Seconds since the start, rounded to a microsecond. The puts that follow are valid at this time, and stand
 * for the interval since the time set before. It also returns the failure of an earlier record, once that is
 * known. */
SLUICE_API int sluice_set_time(sluice_context* context, double seconds);
/* Does any stream want the field in this step? */
SLUICE_API int sluice_is_due(sluice_context* context, sluice_id field, int* due);
/* After a step's puts: saves the open windows. The ticket, which may be NULL, covers all output before it. */
SLUICE_API int sluice_checkpoint(sluice_context* context, const char* path, sluice_ticket* ticket);
/* Before the first step: goes on from a checkpoint, in the same files, and gives its time. */
SLUICE_API int sluice_restore(sluice_context* context, const char* path, double* seconds);

/* members: context names, the caller's among them. Their order gives each member its index. Both return at
 * once, and the ticket is done when all members have answered. group and formed may be NULL. */
SLUICE_API int sluice_group_invite(sluice_context* context, const char* name, const char* members,
                                   sluice_id* group, sluice_ticket* formed);
/* Before or after the invitation arrives. Rank 0's answer counts, so a handler may call it. */
SLUICE_API int sluice_group_join(sluice_context* context, const char* name, int accept, sluice_id* group,
                                 sluice_ticket* formed);
/* Once this rank has seen the group form: the names, their number and this context's index. Any may be NULL.
 */
SLUICE_API int sluice_group_members(sluice_context* context, sluice_id group, const char** members, int* size,
                                    int* index);
/* The ticket is done when every member has made its fence, and what each had committed before is written. */
SLUICE_API int sluice_group_fence(sluice_context* context, sluice_id group, sluice_ticket* ticket);
/* Both close this context's files of the group, and wait for that. One member's dissolve ends it for all. */
SLUICE_API int sluice_group_leave(sluice_context* context, sluice_id group);
SLUICE_API int sluice_group_dissolve(sluice_context* context, sluice_id group);

enum {
  SLUICE_EVENT_ANY = 0,
  SLUICE_EVENT_INVITED = 1,
  SLUICE_EVENT_FORMED = 2,
  SLUICE_EVENT_MEMBER_LEFT = 3,
  SLUICE_EVENT_MEMBER_LOST = 4,
  SLUICE_EVENT_DISSOLVED = 5,
  SLUICE_EVENT_WRITE_FAILED = 6,
  SLUICE_EVENT_STOPPING = 7,
  SLUICE_EVENT_RAISED = 8
};

/* It is valid while the handler runs. No text is NULL. */
typedef struct sluice_event {
  int kind;
  const char* name;    /* Of the group, or of a raised event. */
  const char* source;  /* The context that invited, left, was lost, dissolved or raised. */
  const char* message; /* The cause or, of an invitation, the members. */
  const void* value;   /* Of a raised event. A NUL follows it. */
  int64_t size;
} sluice_event;
typedef void (*sluice_handler)(sluice_context* context, const sluice_event* event, void* argument);

/* On this rank alone. Handlers run on the caller's thread, at the end of this context's calls and during its
 * waits. They may call group_join, group_members, wait, test, is_due, query, log, abort and these two. */
SLUICE_API int sluice_add_handler(sluice_context* context, int kind, sluice_handler handler, void* argument,
                                  sluice_id* id);
SLUICE_API int sluice_remove_handler(sluice_context* context, sluice_id id);
/* On this rank alone: runs the handlers, and waits up to so many seconds for an event that has one. */
SLUICE_API int sluice_poll(sluice_context* context, double seconds);
/* audience: names of contexts and groups, or NULL for all other contexts. Rank 0's value counts. */
SLUICE_API int sluice_raise(sluice_context* context, const char* name, const char* audience,
                            const void* value, int64_t size);

/* The directory of the daemon. Rank 0's value counts, and a key goes when its context does. */
SLUICE_API int sluice_publish(sluice_context* context, const char* key, const void* value, int64_t size);
SLUICE_API int sluice_withdraw(sluice_context* context, const char* key);
/* The value, with a NUL behind it, stays valid until this context's next look-up. hints: wait_for */
SLUICE_API int sluice_lookup(sluice_context* context, const char* key, MPI_Info hints, const void** value,
                             int64_t* size);

typedef struct sluice_dim_info {
  const char* name;
  int64_t length; /* Of an unlimited one, so far. */
  int unlimited;
} sluice_dim_info;

typedef struct sluice_att_info {
  const char* name;
  int type;
  int64_t n;
  const void* values; /* Text is followed by a NUL. */
} sluice_att_info;

typedef struct sluice_var_info {
  const char* name;
  int type;
  int64_t ndims;
  const sluice_dim_info* dims;
  int64_t natts;
  const sluice_att_info* atts;
} sluice_var_info;

typedef struct sluice_file_info {
  int64_t ndims;
  const sluice_dim_info* dims;
  int64_t nvars;
  const sluice_var_info* vars;
  int64_t natts;
  const sluice_att_info* atts;
} sluice_file_info;

/* Waits for a file's header, which is this rank's until sluice_free_info. hints: wait_for, refresh, scope */
SLUICE_API int sluice_inq_file(sluice_context* context, const char* path, MPI_Info hints,
                               const sluice_file_info** info);
/* These look a name up in it, on this rank alone. var is NULL for a global attribute. */
SLUICE_API int sluice_inq_dim(const sluice_file_info* info, const char* name, const sluice_dim_info** dim);
SLUICE_API int sluice_inq_var(const sluice_file_info* info, const char* name, const sluice_var_info** var);
SLUICE_API int sluice_inq_att(const sluice_file_info* info, const char* var, const char* name,
                              const sluice_att_info** att);
SLUICE_API int sluice_free_info(const sluice_file_info* info);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,performance-enum-size,readability-identifier-naming) */

#endif

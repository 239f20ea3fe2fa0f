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

/* One model's connection to the daemon. */
typedef struct sluice_context sluice_context;
/* Identifies a layout, collection, variable, group or handler within one context. */
typedef int32_t sluice_id;
/* A handle for work that goes on in the background. See sluice_wait. */
typedef int64_t sluice_ticket;

/* SLUICE_NONE means no layout, or all records of a read. SLUICE_NEXT is the record at the end of a file.
 * SLUICE_UNLIMITED is the length of an unlimited dimension. SLUICE_FIELDS is the collection of the fields. */
enum { SLUICE_NONE = -1, SLUICE_NEXT = -2, SLUICE_UNLIMITED = 0, SLUICE_FIELDS = 0 };

/* The types of values. The numbers are netCDF's nc_type codes. */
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
  SLUICE_STRING = 12 /* Only for sluice_def_var. The characters along the last dimension are one string. */
};

/* The codes that the calls return. */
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
  SLUICE_EABORTED = 11,  /* A rank called sluice_abort or sluice_fail_frame. */
  SLUICE_ELOST = 12,     /* The daemon, another rank or a member died. */
  SLUICE_ESTOPPED = 13,  /* The daemon was told to stop. */
  SLUICE_EMPI = 14,      /* An MPI call failed. */
  SLUICE_ENOMEM = 15,    /* Memory ran out. */
  SLUICE_EINTERNAL = 16, /* A bug in Sluice. */
  SLUICE_EABSENT = 17    /* The key or the context does not exist. */
};

/* Starts MPI if the program has not, and gives a communicator with only this program's ranks. If the daemon
 * is in the same launch, sluice_init and sluice_finalize are collective over MPI_COMM_WORLD. A program that
 * is launched separately may skip both. */
SLUICE_API int sluice_init(MPI_Comm* app);
/* Disconnects the remaining contexts, and ends MPI if sluice_init started it. */
SLUICE_API int sluice_finalize(void);
/* Makes this rank a part of the daemon, until the launch's other ranks have finalized. Call it instead of
 * sluice_init and sluice_finalize. configuration is a YAML file, or NULL. */
SLUICE_API int sluice_serve(const char* configuration);
/* Prints the message, and makes this process exit with the status 1 instead of 0. Use it for a failure that
 * you cannot pass on, as in a destructor. */
SLUICE_API void sluice_fail_at_exit(int code, const char* message);
/* Returns the message of this thread's latest failed call. */
SLUICE_API const char* sluice_last_error(void);

/* Makes a context from the ranks of comm. If $SLUICE_CONTEXT is set, it replaces name.
 * Hints: contact, wait_for, timeout, service, buffer, transport. */
SLUICE_API int sluice_connect(MPI_Comm comm, const char* name, MPI_Info hints, sluice_context** context);
/* Finishes all committed work, closes the files, frees the context, and reports the first failure not yet
 * reported. An uncommitted frame is discarded and reported. */
SLUICE_API int sluice_disconnect(sluice_context* context);
/* Fails the context with this reason, and closes its files with their complete frames. Any one rank may call
 * it. */
SLUICE_API int sluice_abort(sluice_context* context, const char* reason);
/* Gives the daemon's status, as `sluice status --json` prints it. Any one rank may call it. The text stays
 * valid until this context's next query. */
SLUICE_API int sluice_query(sluice_context* context, const char** json);
/* The levels of sluice_log. */
enum { SLUICE_LOG_DEBUG = 0, SLUICE_LOG_INFO = 1, SLUICE_LOG_WARNING = 2, SLUICE_LOG_ERROR = 3 };
/* Adds a line to the daemon's log. Any rank may call it. A line that many ranks send appears once, with a
 * count. */
SLUICE_API int sluice_log(sluice_context* context, int level, const char* text);
/* Removes a variable, closes and removes a collection, or frees a layout. Freeing a layout waits for the
 * reads that use it, and the variables that use it keep working. */
SLUICE_API int sluice_free(sluice_context* context, sluice_id id);

/* Defines a layout in which this rank holds any number of rectangular blocks, or none. shape has the full
 * length of each dimension in dims. starts and counts have nblocks x ndims entries. In memory the blocks
 * follow one another, and each has halo[d] extra cells on both sides of dimension d. halo may be NULL. */
SLUICE_API int sluice_layout_blocks(sluice_context* context, const char* dims, const int64_t* shape,
                                    int64_t nblocks, const int64_t* starts, const int64_t* counts,
                                    const int64_t* halo, sluice_id* layout);
/* Defines a layout in which this rank holds a list of n cells. indices are flat indices into shape, in any
 * order. -1 marks an element that is not written. */
SLUICE_API int sluice_layout_indices(sluice_context* context, const char* dims, const int64_t* shape,
                                     int64_t n, const int64_t* indices, sluice_id* layout);
/* Defines a layout that has the same cells as another, arranged differently in memory. order names all of a
 * variable's dimensions except the unlimited one, slowest first. pad_low and pad_high give the extra cells
 * before and after each of them, and replace the halo. Either may be NULL. */
SLUICE_API int sluice_layout_view(sluice_context* context, sluice_id layout, const char* order,
                                  const int64_t* pad_low, const int64_t* pad_high, sluice_id* view);

/* Makes an empty collection. In a group's collection, a dimension named "member" is indexed by the member,
 * and is not part of the array that is put.
 * Hints: format, existing, sync, compression, compression_level, significant_digits, group, and scope, which
 * is "context" or "rank". */
SLUICE_API int sluice_def_collection(sluice_context* context, const char* name, MPI_Info hints,
                                     sluice_id* collection);
/* Defines a dimension. length may be SLUICE_UNLIMITED. A layout's dimensions need no definition, and "time"
 * is unlimited unless you define it otherwise. */
SLUICE_API int sluice_def_dim(sluice_context* context, sluice_id collection, const char* name,
                              int64_t length);
/* Defines a variable. The layout's dimensions must be next to each other in dims, and every rank holds the
 * full length of the others. With the layout SLUICE_NONE, rank 0's data is written, and the other ranks may
 * put NULL. */
SLUICE_API int sluice_def_var(sluice_context* context, sluice_id collection, const char* name, int type,
                              const char* dims, sluice_id layout, sluice_id* var);
/* Sets the variable's compression for its next NetCDF-4 files.
 * Hints: compression, compression_level, significant_digits. */
SLUICE_API int sluice_set_var_hints(sluice_context* context, sluice_id var, MPI_Info hints);
/* Sets an attribute to n values. target is a variable, or a collection for a global attribute. Passing NULL
 * for values with n = 0 removes the attribute. */
SLUICE_API int sluice_put_att(sluice_context* context, sluice_id target, const char* name, int type,
                              int64_t n, const void* values);

/* Opens a frame in the file at path. record is an index, or SLUICE_NEXT for the end of the file. A new path
 * closes the collection's current file. */
SLUICE_API int sluice_begin(sluice_context* context, sluice_id collection, const char* path, int64_t record);
/* Copies a variable's values, so data may be reused at once. type is the type of data, and count is its
 * number of elements, halos included. A failed put fails its frame on all ranks, and you must still
 * commit. */
SLUICE_API int sluice_put(sluice_context* context, sluice_id var, int type, const void* data, int64_t count);
/* Puts a part of a variable, such as one level. starts and counts have an entry for each name in dims, which
 * may not name the layout's dimensions or the unlimited one. A frame may have any number of parts, and what
 * none of them covers reads as fill. */
SLUICE_API int sluice_put_hyperslab(sluice_context* context, sluice_id var, const char* dims,
                                    const int64_t* starts, const int64_t* counts, int type, const void* data,
                                    int64_t count);
/* Gives memory for count elements of the variable's type, instead of a put. Fill it before your next call on
 * this context. */
SLUICE_API int sluice_reserve(sluice_context* context, sluice_id var, int64_t count, void** data);
/* Fails the open frame on all ranks, as a failed put does. Any one rank may call it. You must still
 * commit. */
SLUICE_API int sluice_fail_frame(sluice_context* context, sluice_id collection, const char* reason);
/* Ends the frame, and gives a ticket that is done when the frame is written. ticket may be NULL. */
SLUICE_API int sluice_commit(sluice_context* context, sluice_id collection, sluice_ticket* ticket);
/* Closes the collection's current file. When the ticket succeeds, the file has its final name. ticket may be
 * NULL. */
SLUICE_API int sluice_close_file(sluice_context* context, sluice_id collection, sluice_ticket* ticket);
/* Waits until the ticket is done, and returns its outcome. You may wait on a ticket many times, or never. */
SLUICE_API int sluice_wait(sluice_context* context, sluice_ticket ticket);
/* Sets done to 1 if the ticket is done, and then returns its outcome. Otherwise it sets done to 0. It does
 * not wait. */
SLUICE_API int sluice_test(sluice_context* context, sluice_ticket ticket, int* done);

/* Starts to read a variable into data, and returns at once. Any later call may write to data, so do not use
 * it until this rank has seen that the ticket is done.
 *
 * The layout's dimensions are found in the variable by name, and halos are filled. With the layout
 * SLUICE_NONE every rank gets the whole variable, unless it passes NULL. record is an index along the
 * unlimited dimension, or SLUICE_NONE for all records.
 * Hints: dims (the file's names for the layout's dimensions), unpack, missing, wait_for, refresh, scope. */
SLUICE_API int sluice_prefetch(sluice_context* context, const char* path, const char* var, int64_t record,
                               sluice_id layout, int type, void* data, int64_t count, MPI_Info hints,
                               sluice_ticket* ticket);
/* Reads like sluice_prefetch, but as if the variable had only the given indices along the file's dimensions
 * in dims. */
SLUICE_API int sluice_prefetch_hyperslab(sluice_context* context, const char* path, const char* var,
                                         int64_t record, const char* dims, const int64_t* starts,
                                         const int64_t* counts, sluice_id layout, int type, void* data,
                                         int64_t count, MPI_Info hints, sluice_ticket* ticket);

/* Fields are the variables of the collection SLUICE_FIELDS. The calls def_dim, def_var, put_att, put and
 * reserve work on them with no begin or commit, and the YAML's streams say what is written. A field whose
 * first dimension is unlimited, as "time" is by default, is put at most once in each step. Any other field is
 * put once. */

/* Sets the calendar, which is one of CF's, and the date at which the run starts, as in "1850-01-01
 * 00:00:00". */
SLUICE_API int sluice_set_clock(sluice_context* context, const char* calendar, const char* start);
/* Begins a step. seconds is the time since the run's start, and is rounded to a microsecond. The puts that
 * follow are valid at this time, and stand for the interval since the previous time. The call also returns
 * the failure of an earlier record, once that is known. */
SLUICE_API int sluice_set_time(sluice_context* context, double seconds);
/* Sets due to 1 if any stream wants the field in this step, and otherwise to 0. */
SLUICE_API int sluice_is_due(sluice_context* context, sluice_id field, int* due);
/* Fills data with the YAML's input of the field's name, at the time last set. count is the number of
 * elements, halos included. Every rank gets the whole of a field without a layout. */
SLUICE_API int sluice_get(sluice_context* context, sluice_id field, int type, void* data, int64_t count);
/* Saves the streams' open windows. Call it after a step's puts. The ticket, which may be NULL, also covers
 * all earlier output. */
SLUICE_API int sluice_checkpoint(sluice_context* context, const char* path, sluice_ticket* ticket);
/* Continues the streams from a checkpoint, in the same files, and gives the checkpoint's time. Call it before
 * the first step. */
SLUICE_API int sluice_restore(sluice_context* context, const char* path, double* seconds);

/* Invites contexts to form a group, and returns at once. members has their names, including the caller's, and
 * its order gives each member its index. The ticket formed is done when all members have answered. group and
 * formed may be NULL. */
SLUICE_API int sluice_group_invite(sluice_context* context, const char* name, const char* members,
                                   sluice_id* group, sluice_ticket* formed);
/* Accepts or declines an invitation, before or after it arrives, and returns at once. Only rank 0's answer is
 * used, so a handler may call this. group and formed are as in sluice_group_invite. */
SLUICE_API int sluice_group_join(sluice_context* context, const char* name, int accept, sluice_id* group,
                                 sluice_ticket* formed);
/* Gives the members' names, their number and this context's index, once this rank has seen the group form.
 * Any of the three pointers may be NULL. */
SLUICE_API int sluice_group_members(sluice_context* context, sluice_id group, const char** members, int* size,
                                    int* index);
/* Gives a ticket that is done when every member has made its fence, and what each had committed before is
 * written. */
SLUICE_API int sluice_group_fence(sluice_context* context, sluice_id group, sluice_ticket* ticket);
/* Closes this context's files of the group, waits for that, and leaves the group. */
SLUICE_API int sluice_group_leave(sluice_context* context, sluice_id group);
/* Does the same as sluice_group_leave, and ends the group for all members. */
SLUICE_API int sluice_group_dissolve(sluice_context* context, sluice_id group);

/* The kinds of events. A handler for SLUICE_EVENT_ANY gets all of them. */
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

/* An event, as a handler receives it. It is valid only while the handler runs. None of its strings is
 * NULL. */
typedef struct sluice_event {
  int kind;
  const char* name;    /* The name of the group, or of a raised event. */
  const char* source;  /* The context that invited, left, was lost, dissolved or raised. */
  const char* message; /* The cause. For an invitation, the members. */
  const void* value;   /* The value of a raised event, of size bytes. A NUL follows it. */
  int64_t size;
} sluice_event;
typedef void (*sluice_handler)(sluice_context* context, const sluice_event* event, void* argument);

/* Registers a handler for one kind of event, on this rank alone. Handlers run on the caller's thread, at the
 * end of this context's calls and during its waits. They may call group_join, group_members, wait, test,
 * is_due, query, log, abort, add_handler and remove_handler. */
SLUICE_API int sluice_add_handler(sluice_context* context, int kind, sluice_handler handler, void* argument,
                                  sluice_id* id);
/* Unregisters a handler, on this rank alone. */
SLUICE_API int sluice_remove_handler(sluice_context* context, sluice_id id);
/* Runs the handlers, on this rank alone. If no event has arrived for them, it waits up to the given seconds
 * for one. */
SLUICE_API int sluice_poll(sluice_context* context, double seconds);
/* Sends an event with rank 0's value. audience names contexts and groups, or is NULL for all other
 * contexts. */
SLUICE_API int sluice_raise(sluice_context* context, const char* name, const char* audience,
                            const void* value, int64_t size);

/* Sets a key in the daemon's directory to rank 0's value. The key is removed when its context ends. */
SLUICE_API int sluice_publish(sluice_context* context, const char* key, const void* value, int64_t size);
/* Removes one of this context's keys from the directory. */
SLUICE_API int sluice_withdraw(sluice_context* context, const char* key);
/* Gives every rank the value of a key, or returns SLUICE_EABSENT. A NUL follows the value, which stays valid
 * until this context's next look-up.
 * Hints: wait_for. */
SLUICE_API int sluice_lookup(sluice_context* context, const char* key, MPI_Info hints, const void** value,
                             int64_t* size);

typedef struct sluice_dim_info {
  const char* name;
  int64_t length; /* For an unlimited dimension, its current length. */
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

/* A file's header: its dimensions, variables and global attributes. */
typedef struct sluice_file_info {
  int64_t ndims;
  const sluice_dim_info* dims;
  int64_t nvars;
  const sluice_var_info* vars;
  int64_t natts;
  const sluice_att_info* atts;
} sluice_file_info;

/* Reads a file's header, and waits for it. It stays valid on this rank until sluice_free_info.
 * Hints: wait_for, refresh, scope. */
SLUICE_API int sluice_inq_file(sluice_context* context, const char* path, MPI_Info hints,
                               const sluice_file_info** info);
/* Finds a dimension in a header by name, on this rank alone. */
SLUICE_API int sluice_inq_dim(const sluice_file_info* info, const char* name, const sluice_dim_info** dim);
/* Finds a variable in a header by name, on this rank alone. */
SLUICE_API int sluice_inq_var(const sluice_file_info* info, const char* name, const sluice_var_info** var);
/* Finds an attribute in a header by name, on this rank alone. var is NULL for a global attribute. */
SLUICE_API int sluice_inq_att(const sluice_file_info* info, const char* var, const char* name,
                              const sluice_att_info** att);
/* Frees a header from sluice_inq_file. info may be NULL. */
SLUICE_API int sluice_free_info(const sluice_file_info* info);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,performance-enum-size,readability-identifier-naming) */

#endif

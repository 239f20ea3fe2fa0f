// The C boundary: checks pointers, finds the context, and turns exceptions into codes.
#include <sluice/sluice.h>

#include <atomic>
#include <filesystem>
#include <utility>

#include "client/api/connection.hpp"
#include "client/context/context.hpp"
#include "protocol/limits.hpp"
#include "protocol/mpi/info.hpp"
#include "protocol/os/watchdog.hpp"
#include "protocol/units.hpp"

using namespace sluice::client;

namespace {

constexpr bool is_code(int number, Code code) { return number == static_cast<int>(code); }
static_assert(is_code(SLUICE_EINVAL, Code::invalid) && is_code(SLUICE_EBADID, Code::unknown_id) &&
              is_code(SLUICE_EORDER, Code::out_of_order) && is_code(SLUICE_ERANGE, Code::range) &&
              is_code(SLUICE_EMISMATCH, Code::mismatch) && is_code(SLUICE_EEXIST, Code::exists) &&
              is_code(SLUICE_EIO, Code::io) && is_code(SLUICE_ECONNECT, Code::connect) &&
              is_code(SLUICE_ETIMEOUT, Code::timeout) && is_code(SLUICE_ELIMIT, Code::limit) &&
              is_code(SLUICE_EABORTED, Code::aborted) && is_code(SLUICE_ELOST, Code::lost) &&
              is_code(SLUICE_ESTOPPED, Code::stopped) && is_code(SLUICE_EMPI, Code::mpi) &&
              is_code(SLUICE_ENOMEM, Code::memory) && is_code(SLUICE_EINTERNAL, Code::internal));
static_assert(SLUICE_NONE == no_layout && SLUICE_NEXT == next_record && SLUICE_UNLIMITED == unlimited);

struct Connected {
  Connection connection;
  Context context;

  Connected(MPI_Comm ranks, const char* name, MPI_Info hints, std::optional<Process::Lobby> lobby)
      : connection(ranks, name, hints, std::move(lobby)), context(connection, connection.agreement()) {}

  void disconnect() {
    auto failure = attempt([&] {
      const Context::Entry entry(context, "sluice_disconnect");
      context.disconnect();
    });
    if (context.has_parted()) keep_first(failure, attempt([&] { connection.part(); }));
    raise_if(failure);
  }
};

/// A sluice_context pointer is a number that is never reused, so a stale one is an error and not a crash.
struct Library {
  std::mutex mutex;
  std::map<std::uintptr_t, std::unique_ptr<Connected>> contexts;
  std::uintptr_t last_handle = 0;
  std::atomic<std::uint64_t> disconnections = 0;
  std::unique_ptr<Process> process;
  bool hears_of_finalize = false;
};

/// Never destroyed: at exit, MPI may be gone or a progress thread still running.
Library& library() {
  static auto* const instance = new Library;
  return *instance;
}

thread_local std::string last_error;

template <class Action>
int guarded(const Action& action) noexcept {
  const auto fail = [](Code code, const char* message) {
    last_error = message;
    return static_cast<int>(code);
  };
  try {
    action();
    return SLUICE_OK;
  } catch (const Error& error) {
    return fail(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return fail(Code::memory, "out of memory");
  } catch (const std::exception& error) {
    return fail(Code::internal, error.what());
  }
}

template <class T>
T* required(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw Error(Code::invalid, name, " is NULL");
  return pointer;
}

auto find(sluice_context* handle) {
  const auto found = library().contexts.find(reinterpret_cast<std::uintptr_t>(required(handle, "context")));
  if (found == library().contexts.end()) throw Error(Code::unknown_id, "the context has been disconnected");
  return found;
}

/// A thread remembers its last context, because taking the lock would wait for the model's pending stores.
Context& context_at(sluice_context* handle) {
  struct Remembered {
    sluice_context* handle = nullptr;
    Context* context = nullptr;
    std::uint64_t disconnections = 0;
  };
  thread_local Remembered last;
  if (handle == nullptr || last.handle != handle || last.disconnections != library().disconnections) {
    const std::scoped_lock lock(library().mutex);
    last = {handle, &find(handle)->second->context, library().disconnections};
  }
  return *last.context;
}

template <class Action>
int on_context(sluice_context* handle, std::string_view call, const Action& action) noexcept {
  return guarded([&] {
    Context& context = context_at(handle);
    const Context::Entry entry(context, call);
    action(context);
  });
}

/// `count` items of `width` values each.
std::span<const std::int64_t> array(const std::int64_t* values, std::int64_t count, std::size_t width,
                                    std::string_view name) {
  if (count < 0 || count > limits::variable_bytes)
    throw Error(Code::invalid, name, " cannot have ", count, " entries");
  if (count == 0) return {};
  return {required(values, name), count * width};
}

std::string absolute_path(std::string_view path) {
  if (std::ssize(path) > limits::path_bytes) {
    throw Error(Code::limit, "the path is longer than the limit of ", limits::path_bytes, " bytes");
  }
  const std::filesystem::path given(path);
  if (!given.has_filename() || given.filename() == "." || given.filename() == "..") {
    throw Error(Code::invalid, "the path ", quote(path), " names no file");
  }
  std::error_code error;
  std::filesystem::path result;
  // ".." stays, since it may follow a symbolic link.
  for (const auto& part : std::filesystem::absolute(given, error)) {
    if (part != ".") result /= part;
  }
  if (error) throw Error(Code::io, "cannot find the working directory: ", error.message());
  return result;
}

/// Disconnects what is left, and leaves the launch.
void wind_up() {
  std::optional<Failure> failure;
  ++library().disconnections;
  for (const auto& entry : std::exchange(library().contexts, {})) {
    keep_first(failure, attempt([&] { entry.second->disconnect(); }));
  }
  if (const auto process = std::move(library().process)) process->leave();
  raise_if(failure);
}

/// A model that calls MPI_Finalize with a context still connected keeps its output all the same.
void hear_of_finalize() {
  if (std::exchange(library().hears_of_finalize, true)) return;
  const auto on_finalize = [](MPI_Comm, int, void*, void*) {
    guarded(wind_up);
    return int{MPI_SUCCESS};
  };
  int key = MPI_KEYVAL_INVALID;
  mpi::check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr),
             "MPI_Comm_create_keyval");
  mpi::check(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr), "MPI_Comm_set_attr");
  mpi::check(MPI_Comm_free_keyval(&key), "MPI_Comm_free_keyval");
}

void give(sluice_ticket* out, Ticket ticket) {
  if (out != nullptr) *out = ticket;
}

}  // namespace

int sluice_init(MPI_Comm* app) {
  return guarded([&] {
    required(app, "app");
    if (library().process) throw Error(Code::out_of_order, "sluice_init has already been called");
    library().process = std::make_unique<Process>();
    hear_of_finalize();
    *app = library().process->program();
  });
}

int sluice_finalize() {
  return guarded([] {
    if (!library().process) throw Error(Code::out_of_order, "sluice_finalize needs a sluice_init before it");
    const bool ends_mpi = library().process->started_mpi();
    const auto failure = attempt(wind_up);
    if (ends_mpi) mpi::finish();
    raise_if(failure);
  });
}

const char* sluice_last_error() { return last_error.c_str(); }

int sluice_connect(MPI_Comm comm, const char* name, MPI_Info hints, sluice_context** context) {
  return guarded([&] {
    *required(context, "context") = nullptr;
    if (!mpi::is_running()) throw Error(Code::out_of_order, "MPI is not running; call sluice_init first");
    if (comm == MPI_COMM_NULL || comm == MPI_Comm{}) throw Error(Code::invalid, "comm is MPI_COMM_NULL");
    const auto lobby = library().process ? library().process->lobby() : std::nullopt;
    if (lobby && comm == MPI_COMM_WORLD) {
      throw Error(Code::invalid,
                  "MPI_COMM_WORLD includes the daemon's ranks; use the communicator from sluice_init");
    }
    auto connected = std::make_unique<Connected>(comm, name, hints, lobby);
    if (const auto failure = attempt([&] { connected->context.greet(); })) {
      attempt([&] { connected->disconnect(); });
      throw Error(*failure);
    }
    const std::scoped_lock lock(library().mutex);
    hear_of_finalize();
    const std::uintptr_t handle = library().last_handle += alignof(std::max_align_t);
    library().contexts[handle] = std::move(connected);
    *context = reinterpret_cast<sluice_context*>(handle);  // NOLINT(performance-no-int-to-ptr)
  });
}

int sluice_disconnect(sluice_context* context) {
  return guarded([&] {
    std::unique_lock lock(library().mutex);
    const auto entry = library().contexts.extract(find(context));
    ++library().disconnections;
    lock.unlock();
    entry.mapped()->disconnect();
  });
}

int sluice_abort(sluice_context* context, const char* reason) {
  return on_context(context, "sluice_abort",
                    [&](Context& self) { self.abort(reason != nullptr ? reason : "no reason was given"); });
}

int sluice_free(sluice_context* context, sluice_id id) {
  return on_context(context, "sluice_free", [&](Context& self) { self.free(id); });
}

int sluice_layout_blocks(sluice_context* context, const char* dims, const int64_t* shape, int64_t nblocks,
                         const int64_t* starts, const int64_t* counts, const int64_t* halo,
                         sluice_id* layout) {
  return on_context(context, "sluice_layout_blocks", [&](Context& self) {
    const Id id = self.define_layout([&] {
      required(layout, "layout");
      const auto dimensions = layout_dimensions(required(dims, "dims"), required(shape, "shape"));
      auto cells = Cells::from_blocks(dimensions, array(starts, nblocks, dimensions.size(), "starts"),
                                      array(counts, nblocks, dimensions.size(), "counts"));
      return Layout(std::make_shared<Cells>(std::move(cells)), paddings(dims, halo, halo));
    });
    *layout = id;
  });
}

int sluice_layout_indices(sluice_context* context, const char* dims, const int64_t* shape, int64_t n,
                          const int64_t* indices, sluice_id* layout) {
  return on_context(context, "sluice_layout_indices", [&](Context& self) {
    const Id id = self.define_layout([&] {
      required(layout, "layout");
      auto cells = Cells::from_indices(layout_dimensions(required(dims, "dims"), required(shape, "shape")),
                                       array(indices, n, 1, "indices"));
      return Layout(std::make_shared<Cells>(std::move(cells)), {});
    });
    *layout = id;
  });
}

int sluice_layout_view(sluice_context* context, sluice_id layout, const char* order, const int64_t* pad_low,
                       const int64_t* pad_high, sluice_id* view) {
  return on_context(context, "sluice_layout_view", [&](Context& self) {
    required(view, "view");
    *view = self.define_view(layout, paddings(required(order, "order"), pad_low, pad_high));
  });
}

int sluice_def_collection(sluice_context* context, const char* name, MPI_Info hints, sluice_id* collection) {
  return on_context(context, "sluice_def_collection", [&](Context& self) {
    required(collection, "collection");
    *collection =
        self.define_collection(required(name, "name"), parse_collection_hints(mpi::read_hints(hints)));
  });
}

int sluice_def_dim(sluice_context* context, sluice_id collection, const char* name, int64_t length) {
  return on_context(context, "sluice_def_dim", [&](Context& self) {
    self.define_dimension(collection, {required(name, "name"), length});
  });
}

int sluice_def_var(sluice_context* context, sluice_id collection, const char* name, int type,
                   const char* dims, sluice_id layout, sluice_id* var) {
  return on_context(context, "sluice_def_var", [&](Context& self) {
    required(var, "var");
    *var = self.define_variable(collection, required(name, "name"), type_from_code(type),
                                required(dims, "dims"), layout);
  });
}

int sluice_put_att(sluice_context* context, sluice_id target, const char* name, int type, int64_t n,
                   const void* values) {
  return on_context(context, "sluice_put_att", [&](Context& self) {
    required(name, "name");
    if (values == nullptr && n == 0) return self.remove_attribute(target, name);
    const Type checked = type_from_code(type);
    if (n < 0) throw Error(Code::invalid, "attribute ", quote(name), " cannot have ", n, " values");
    if (n > limits::attribute_bytes / size_of(checked)) {
      throw Error(Code::limit, "attribute ", quote(name), " is over the limit of ",
                  format_size(limits::attribute_bytes));
    }
    const auto* first = static_cast<const std::byte*>(required(values, "values"));
    self.set_attribute(target, {name, checked, Bytes(first, first + n * size_of(checked))});
  });
}

int sluice_begin(sluice_context* context, sluice_id collection, const char* path, int64_t record) {
  return on_context(context, "sluice_begin", [&](Context& self) {
    self.begin(collection, absolute_path(required(path, "path")), record);
  });
}

int sluice_put(sluice_context* context, sluice_id var, int type, const void* data, int64_t count) {
  return on_context(context, "sluice_put", [&](Context& self) { self.put(var, type, data, count); });
}

int sluice_reserve(sluice_context* context, sluice_id var, int64_t count, void** data) {
  return on_context(context, "sluice_reserve", [&](Context& self) { self.reserve(var, count, data); });
}

int sluice_commit(sluice_context* context, sluice_id collection, sluice_ticket* ticket) {
  return on_context(context, "sluice_commit", [&](Context& self) { give(ticket, self.commit(collection)); });
}

int sluice_close_file(sluice_context* context, sluice_id collection, sluice_ticket* ticket) {
  return on_context(context, "sluice_close_file",
                    [&](Context& self) { give(ticket, self.close_file(collection)); });
}

int sluice_wait(sluice_context* context, sluice_ticket ticket) {
  return on_context(context, "sluice_wait", [&](Context& self) { self.wait(ticket); });
}

int sluice_test(sluice_context* context, sluice_ticket ticket, int* done) {
  return on_context(context, "sluice_test", [&](Context& self) {
    *required(done, "done") = 0;
    if (!self.test(ticket)) return;
    *done = 1;
    self.report(ticket);
  });
}

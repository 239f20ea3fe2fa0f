// The public calls that start and end contexts, and those about a context as a whole.
#include <atomic>
#include <mutex>
#include <utility>

#include "client/api/boundary.hpp"
#include "client/api/connection.hpp"
#include "client/api/process.hpp"
#include "protocol/embedding.hpp"
#include "protocol/os/engine_library.hpp"

using namespace sluice::client;

namespace {

struct Connected {
  std::unique_ptr<Connection> connection;
  Calls calls;

  Connected(MPI_Comm ranks, const char* name, MPI_Info hints, const mpi::Launch* launch)
      : connection(Connection::open(ranks, name, hints, launch)),
        calls{{*connection, connection->agreement()}} {}

  void disconnect() {
    auto& [context, streams] = calls;
    std::optional<Failure> failure;
    {
      const Context::Entry entry(context, "sluice_disconnect");
      context.abandon_reads();
      streams.settle_reservation();
      const auto stoppage = attempt([this] { calls.streams.finish(); });
      failure = attempt([this] { calls.context.disconnect(); });
      keep_first(failure, stoppage);
      context.run_handlers({});
    }
    if (const auto parting = context.parting())
      keep_first(failure, attempt([&] { connection->part(parting->is_orderly); }));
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

auto find(sluice_context* handle) {
  const auto found = library().contexts.find(reinterpret_cast<std::uintptr_t>(required(handle, "context")));
  if (found == library().contexts.end()) throw Error(Code::unknown_id, "the context has been disconnected");
  return found;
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
  mpi::call_at_finalize([] { guarded(wind_up); });
}

}  // namespace

/// A thread remembers its last context, because taking the lock would wait for the model's pending stores.
Calls& sluice::client::calls_at(sluice_context* handle) {
  struct Remembered {
    sluice_context* handle = nullptr;
    Calls* calls = nullptr;
    std::uint64_t disconnections = 0;
  };
  thread_local Remembered last;
  if (handle == nullptr || last.handle != handle || last.disconnections != library().disconnections) {
    const std::scoped_lock lock(library().mutex);
    last = {handle, &find(handle)->second->calls, library().disconnections};
  }
  return *last.calls;
}

int sluice_init(MPI_Comm* app) {
  return guarded([&] {
    required(app, "app");
    if (library().process) throw Error(Code::out_of_order, "sluice_init has already been called");
    library().process = std::make_unique<Process>();
    hear_of_finalize();
    *app = library().process->program();
  });
}

int sluice_serve(const char* configuration) {
  return guarded([&] {
    if (library().process)
      throw Error(Code::out_of_order, "a rank calls sluice_serve in place of sluice_init");
    const auto& engine = os::load_engine<Embedding>();
    const bool ends_mpi = mpi::start(MPI_THREAD_FUNNELED);
    const auto failure = attempt([&] { engine.serve(configuration != nullptr ? configuration : ""); });
    if (ends_mpi) mpi::finish();
    raise_if(failure);
  });
}

int sluice_finalize() {
  return guarded([] {
    if (!library().process) throw Error(Code::out_of_order, "sluice_finalize needs a sluice_init before it");
    for (const auto& [handle, connected] : library().contexts)
      require_no_handler(connected->calls.context, "sluice_finalize");
    const bool ends_mpi = library().process->started_mpi();
    const auto failure = attempt(wind_up);
    if (ends_mpi) mpi::finish();
    raise_if(failure);
  });
}

int sluice_connect(MPI_Comm comm, const char* name, MPI_Info hints, sluice_context** context) {
  return guarded([&] {
    *required(context, "context") = nullptr;
    mpi::library_name();
    if (!mpi::is_running()) throw Error(Code::out_of_order, "MPI is not running; call sluice_init first");
    if (comm == MPI_COMM_NULL || comm == MPI_Comm{}) throw Error(Code::invalid, "comm is MPI_COMM_NULL");
    const mpi::Launch* launch = library().process ? library().process->launch() : nullptr;
    if (launch != nullptr && comm == MPI_COMM_WORLD) {
      throw Error(Code::invalid,
                  "MPI_COMM_WORLD includes the daemon's ranks; use the communicator from sluice_init");
    }
    auto connected = std::make_unique<Connected>(comm, name, hints, launch);
    if (const auto failure = attempt([&] { connected->calls.context.greet(); })) {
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
    require_no_handler(calls_at(context).context, "sluice_disconnect");
    std::unique_lock lock(library().mutex);
    const auto entry = library().contexts.extract(find(context));
    ++library().disconnections;
    lock.unlock();
    entry.mapped()->disconnect();
  });
}

int sluice_abort(sluice_context* context, const char* reason) {
  return on_context<Order::any>(context, "sluice_abort", [&](Context& self) {
    self.abort(reason != nullptr ? reason : "no reason was given");
  });
}

int sluice_query(sluice_context* context, const char** json) {
  return on_context<Order::any>(context, "sluice_query", [&](Context& self) {
    *required(json, "json") = nullptr;
    *json = self.query().c_str();
  });
}

int sluice_log(sluice_context* context, int level, const char* text) {
  return on_context<Order::any>(context, "sluice_log", [&](Context& self) {
    if (level < SLUICE_LOG_DEBUG || level > SLUICE_LOG_ERROR)
      throw Error(Code::invalid, "level ", level, " is none of the SLUICE_LOG_... levels");
    self.remark(static_cast<Severity>(level), required(text, "text"));
  });
}

// The public calls that start and end contexts, and those about a context as a whole.
#include <sluice/bindings.h>

#include "client/api/library.hpp"
#include "client/api/program_end.hpp"
#include "protocol/mpi_channel/attached_engine.hpp"
#include "protocol/platform/os/engine_library.hpp"

using namespace sluice::internal;
using namespace sluice::internal::client;

namespace {

int connect_context(MPI_Comm comm, const char* name, MPI_Info hints, Notation notation,
                    sluice_context** context) {
  return guarded([&] {
    *required(context, "context") = nullptr;
    mpi::library_name();
    if (!mpi::is_running()) throw Error(Code::out_of_order, "MPI is not running; call sluice_init first");
    mpi::require_whole_world();
    if (comm == MPI_COMM_NULL || comm == MPI_Comm{}) throw Error(Code::invalid, "comm is MPI_COMM_NULL");
    const mpi::Launch* launch = library().process ? library().process->launch() : nullptr;
    if (launch != nullptr && comm == MPI_COMM_WORLD) {
      throw Error(Code::invalid,
                  "MPI_COMM_WORLD includes the daemon's ranks; use the communicator from sluice_init");
    }
    auto connected =
        std::make_unique<ConnectedContext>(Connection::open(comm, name, hints, launch), notation);
    if (const auto failure = attempt([&] { connected->session.context.open_context(); })) {
      attempt([&] { connected->disconnect(); });
      throw Error(*failure);
    }
    watch_program_end(connected->connection->setup().is_attached);
    *context = library().add(std::move(connected));
  });
}

}  // namespace

int sluice_init(MPI_Comm* app) {
  return guarded([&] {
    required(app, "app");
    if (library().process) throw Error(Code::out_of_order, "sluice_init has already been called");
    library().process = std::make_unique<Process>();
    watch_program_end();
    *app = library().process->program();
  });
}

int sluice_serve(const char* configuration) {
  return guarded([&] {
    if (library().process)
      throw Error(Code::out_of_order, "a rank calls sluice_serve in place of sluice_init");
    const auto& engine = os::load_engine<EngineEntryPoints>();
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
      require_no_handler(connected->session.context, "sluice_finalize");
    const bool ends_mpi = library().process->started_mpi();
    auto failure = attempt([] { library().disconnect_all(); });
    keep_first(failure, attempt(leave_launch));
    if (ends_mpi) mpi::finish();
    raise_if(failure);
  });
}

void sluice_fail_at_exit(int code, const char* message) {
  guarded([&] { fail_at_exit({static_cast<Code>(code), printable(required(message, "message"))}); });
}

int sluice_connect(MPI_Comm comm, const char* name, MPI_Info hints, sluice_context** context) {
  return connect_context(comm, name, hints, Notation::c, context);
}

int sluice_binding_connect_fortran(MPI_Comm comm, const char* name, MPI_Info hints,
                                   sluice_context** context) {
  return connect_context(comm, name, hints, Notation::fortran, context);
}

int sluice_binding_has_daemon(int* has_daemon) {
  return guarded([&] {
    *required(has_daemon, "has_daemon") = int{library().process && library().process->launch() != nullptr};
  });
}

int sluice_binding_run(sluice_context* context, const char* version, const char* call,
                       void (*action)(void* object, const void* argument), const void* argument) {
  return on_context(context, call, [&](Context& self) {
    if (std::string_view(version) != SLUICE_VERSION)
      throw Error(Code::mismatch, "the binding is of Sluice ", version,
                  ", and the library of " SLUICE_VERSION);
    action(&self, argument);
  });
}

int sluice_disconnect(sluice_context* context) {
  return guarded([&] {
    {
      const InCall only_caller(session_at(context));
      require_no_handler(session_at(context).context, "sluice_disconnect");
    }
    library().remove(context)->disconnect();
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
    self.log_message(static_cast<Severity>(level), required(text, "text"));
  });
}

#include "client/api/program_end.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "client/api/library.hpp"
#include "protocol/base/units.hpp"
#include "protocol/platform/os/watchdog.hpp"

namespace sluice::internal::client {
namespace {

/// How long a rank that ends without disconnecting waits for the others, which may be waiting for it in their
/// own MPI calls.
constexpr Duration exit_time_limit = std::chrono::seconds(10);

/// What is known about how the program ends. It has no destructor, because it is used after all destructors
/// have run.
struct ProgramEnd {
  /// The process that set up the exit handling. A forked child inherits the exit handlers, but no context.
  std::atomic<pid_t> watcher = 0;
  std::atomic<bool> watches_finalize = false;
  std::atomic<bool> has_attached = false;
  std::atomic<bool> has_failed = false;
  std::atomic<bool> may_be_alone = false;  ///< The program's other ranks may not be ending.
  std::atomic<bool> has_timed_out = false;
  int status = 0;
  bool is_mpi_running = false;  ///< The program has exited without ending MPI.
} program_end;

void print_failure(const std::string& message) { std::fputs(("sluice: " + message + '\n').c_str(), stderr); }

void watch_exit() {
  if (program_end.watcher.exchange(getpid()) != 0) return;
  on_exit([](int status, void*) { program_end.status = status & 0xff; }, nullptr);
}

template <class Action>
void fail_at_exit_if_thrown(const Action& action) noexcept {
  const FloatTrapsOff traps_off;
  try {
    action();
  } catch (const Error& error) {
    fail_at_exit(error.failure());
  } catch (const std::exception& error) {
    fail_at_exit({Code::internal, error.what()});
  }
}

[[noreturn]] void end_launch() {
  print_failure(
      "a rank is exiting, and others of its program are not, so the launch ends here. "
      "Call sluice_disconnect and sluice_finalize on every rank");
  // This gives mpiexec time to forward the message.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  mpi::abort_launch(EXIT_FAILURE);
}

void at_mpi_finalize() {
  fail_at_exit_if_thrown([] { library().disconnect_all(); });
  // Without sluice_init there is no way to ask whether the ranks that were late have come since.
  if (!library().process && program_end.has_timed_out) end_launch();
  fail_at_exit_if_thrown(leave_launch);
}

/// Aborts the contexts, so that the daemon closes the files with their complete frames before the launcher
/// ends it. An attached context is skipped, because it would need all its ranks for that.
void abort_contexts(const std::string& reason) {
  for (const auto& entry : library().contexts) {
    Session& session = entry.second->session;
    if (session.is_in_call() || session.context.setup().is_attached) continue;
    attempt([&] {
      session.context.abort(reason);
      session.context.disconnect();
    });
  }
}

void await_other_ranks() {
  // The exit may come from a signal handler that has interrupted MPI.
  os::Watchdog watchdog;
  const os::Watchdog::Guard guard(watchdog, 2 * exit_time_limit, "waiting for MPI at the program's exit");
  std::vector<mpi::Request> barriers;
  for (const auto& entry : library().contexts)
    barriers.push_back(entry.second->connection->ranks().start_barrier());
  const Time deadline = now() + exit_time_limit;
  for (mpi::Request& barrier : barriers) barrier.wait(deadline, "the other ranks");
}

void disconnect_at_exit() {
  const auto& contexts = library().contexts;
  const bool is_in_call =
      std::ranges::any_of(contexts, [](const auto& entry) { return entry.second->session.is_in_call(); });
  if (is_in_call || attempt(await_other_ranks)) {
    const ContextSetup& setup = contexts.begin()->second->session.context.setup();
    const std::string reason =
        cat("it has exited without sluice_disconnect",
            is_in_call ? ", in the middle of a call"
                       : ", and not all other ranks did so within " + format_duration(exit_time_limit));
    abort_contexts(reason);
    throw Error(Code::aborted, "context ", quote(setup.name), ", rank ", setup.rank, ": ", reason,
                ". The output is incomplete. Call sluice_disconnect and sluice_finalize on every rank");
  }
  // No event handlers run, because their data may have been destroyed by now.
  fail_at_exit_if_thrown([] { library().disconnect_all(false); });
}

void finish_at_exit() {
  Library& all = library();
  const bool shares_launch = all.process && all.process->launch() != nullptr;
  if (all.contexts.empty() && !shares_launch) return;
  disconnect_at_exit();
  // It is too late to end MPI cleanly, because MPICH has already run the exit handler that disconnects it
  // from its launcher.
  fail_at_exit({Code::out_of_order,
                cat("the program has exited without ", all.process ? "sluice_finalize" : "sluice_disconnect",
                    " and MPI_Finalize, which MPI takes for a failure",
                    program_end.has_failed ? "" : ". Its files are complete all the same",
                    ". Call them before STOP or exit")});
  // Without MPI_Finalize the launcher would at once kill the other processes, which may still be writing.
  os::Watchdog watchdog;
  std::optional<os::Watchdog::Guard> guard;
  if (!all.process)
    guard.emplace(watchdog, exit_time_limit, "MPI_Finalize, which the program has exited without");
  program_end.may_be_alone = true;
  leave_launch();
  mpi::finish();
}

/// MPICH's mpiexec ends the other ranks only if it sees a rank's connection close before it collects the
/// rank's exit status. It collects statuses whenever some output closes. So if the output and the connection
/// close together, it sometimes leaves the other ranks waiting for ever.
void close_output_early() {
  close(STDOUT_FILENO);
  close(STDERR_FILENO);
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

/// A library's destructor runs after the program's own exit handlers and destructors, which may still use
/// Sluice, and before those of the MPI library.
[[gnu::destructor]] void at_exit() {
  if (program_end.watcher != getpid()) return;
  fail_at_exit_if_thrown([] {
    if (!mpi::is_running()) return;
    program_end.status == 0 ? finish_at_exit()
                            : abort_contexts(cat("it has exited with the status ", program_end.status));
  });
  if (program_end.status == 0 && !program_end.has_failed) return;
  program_end.is_mpi_running = mpi::is_running();
  // This runs last of all, so that the Fortran library has flushed the program's own files.
  on_exit(
      [](int, void*) {
        std::fflush(nullptr);
        if (program_end.is_mpi_running) close_output_early();
        if (program_end.status == 0) std::_Exit(EXIT_FAILURE);
      },
      nullptr);
}

}  // namespace

void watch_program_end(bool has_attached) {
  watch_exit();
  const bool is_first = !program_end.watches_finalize.exchange(true);
  // The engine's HDF5 and ROMIO shut down in MPI_Finalize too, which runs the latest of such actions first.
  const bool follows_engine = has_attached && !program_end.has_attached.exchange(true);
  if (is_first || follows_engine) mpi::call_at_finalize(at_mpi_finalize);
}

void fail_at_exit(const Failure& failure) {
  print_failure(in_notation(failure.message, Notation::c));
  program_end.has_failed = true;
  if (failure.code == Code::timeout || failure.code == Code::mismatch || failure.code == Code::aborted)
    program_end.may_be_alone = true;
  if (failure.code == Code::timeout) program_end.has_timed_out = true;
  watch_exit();
}

void leave_launch() {
  const auto process = std::move(library().process);
  if (!process) return;
  program_end.has_timed_out = false;
  const Time deadline = program_end.may_be_alone ? now() + exit_time_limit : Time::max();
  if (attempt([&] { process->await_program(deadline); })) end_launch();
  process->leave();
}

}  // namespace sluice::internal::client

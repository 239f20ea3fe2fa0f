#include "client/api/process.hpp"

#include <cstdio>
#include <cstdlib>

#include "client/api/launch_daemon.hpp"
#include "protocol/wire/handshake.hpp"

namespace sluice::internal::client {

Process::Process()
    : started_mpi_(mpi::start(MPI_THREAD_MULTIPLE)),
      launch_(mpi::Launch::discover(false, ClientDefaults{}.timeout)),
      program_(launch_.program.release()),
      ranks_(mpi::Communicator::duplicate(program_, ClientDefaults{}.timeout, "the program's other ranks")) {
  // The model expects its communicator to handle errors as MPI_COMM_WORLD does.
  mpi::copy_error_handler(program_);
  launch_.check_daemon_started(std::nullopt);
  if (launch_.coordinator) delay_termination();
}

void Process::await_program(Time deadline) const {
  ranks_.start_barrier().wait(deadline, "the program's other ranks");
}

void Process::leave() {
  // There is no deadline, because another program of the launch may compute for hours. If one dies, the
  // launcher or the daemon ends all.
  if (launch_.coordinator) {
    mpi::Request barrier = launch_.launch_comm.start_barrier();
    const auto wait_a_moment = [&] { barrier.wait(now() + std::chrono::seconds(1), "the other programs"); };
    while (const auto failure = attempt(wait_a_moment)) {
      if (failure->code != Code::timeout) throw Error(*failure);
      if (!has_daemon_rank_died()) continue;
      std::fputs("sluice: the daemon has died, so the launch ends here\n", stderr);
      mpi::abort_launch(EXIT_FAILURE);
    }
  }
  stop_delaying_termination();
  launch_ = {};
}

}  // namespace sluice::internal::client

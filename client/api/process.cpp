#include "client/api/process.hpp"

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
}

void Process::await_program(Time deadline) const {
  ranks_.start_barrier().wait(deadline, "the program's other ranks");
}

void Process::leave() {
  // There is no deadline, because another program of the launch may compute for hours. If one dies, mpiexec
  // ends all.
  if (launch_.coordinator)
    launch_.launch_comm.start_barrier().wait(Time::max(), "the launch's other programs");
  launch_ = {};
}

}  // namespace sluice::internal::client

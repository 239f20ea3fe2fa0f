#include "protocol/platform/mpi/port.hpp"

#include <array>

#include "protocol/platform/mpi/info.hpp"

namespace sluice::internal::mpi {

Port::Port() {
  // With UCX, MPICH's port names are longer than MPI_MAX_PORT_NAME. The hint says that the buffer is large
  // enough.
  std::array<char, 4 * kib> name{};
  const Info info({{"port_name_size", cat(name.size())}});
  check(MPI_Open_port(info.handle(), name.data()), "MPI_Open_port");
  name_ = name.data();
}

Port::~Port() { MPI_Close_port(name_.c_str()); }

Communicator accept(const std::string& port, const Communicator& fronts, std::chrono::seconds timeout) {
  const Info info({{"timeout", cat(timeout.count())}});
  MPI_Comm joined = MPI_COMM_NULL;
  check(MPI_Comm_accept(port.c_str(), info.handle(), 0, fronts.handle(), &joined), "MPI_Comm_accept");
  return Communicator(joined, timeout);
}

Communicator connect(const std::string& port, const Communicator& clients, std::chrono::seconds timeout) {
  const Info info({{"timeout", cat(timeout.count())}});
  MPI_Comm joined = MPI_COMM_NULL;
  check(MPI_Comm_connect(port.c_str(), info.handle(), 0, clients.handle(), &joined), "MPI_Comm_connect");
  return Communicator(joined, timeout);
}

Communicator connect_within_launch(const Communicator& launch_comm, int other_first,
                                   const Communicator& own_side) {
  MPI_Comm joined = MPI_COMM_NULL;
  check(MPI_Intercomm_create(own_side.handle(), 0, launch_comm.handle(), other_first,
                             static_cast<int>(Tag::intercomm), &joined),
        "MPI_Intercomm_create");
  return Communicator(joined, {});
}

}  // namespace sluice::internal::mpi

#pragma once

#include <string>

#include "protocol/platform/mpi/communicator.hpp"

namespace sluice::internal::mpi {

/// Owns an open MPI port, through which a separate launch can connect.
class Port {
 public:
  Port();
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port();

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
};

/// These two calls connect the fronts and the clients. They are collective, and they block and spin, so make
/// one only when the other side is known to be making the other. Only rank 0's `port` is used.
Communicator accept(const std::string& port, const Communicator& fronts, std::chrono::seconds timeout);
Communicator connect(const std::string& port, const Communicator& clients, std::chrono::seconds timeout);
/// Connects two sides of one launch, which needs no port. `other_first` is the other side's first rank in
/// `launch_comm`, and only rank 0's value is used.
Communicator connect_within_launch(const Communicator& launch_comm, int other_first,
                                   const Communicator& own_side);

}  // namespace sluice::internal::mpi

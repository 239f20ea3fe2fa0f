#pragma once

#include <string>

#include "protocol/platform/mpi/communicator.hpp"

namespace sluice::internal::mpi {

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

/// Both calls are collective, block and spin, so enter them only once the other side is known to be entering.
/// `port` counts on rank 0 alone.
Communicator accept(const std::string& port, const Communicator& fronts, std::chrono::seconds timeout);
Communicator connect(const std::string& port, const Communicator& clients, std::chrono::seconds timeout);
/// The same without a port, for two sides of one launch. `other_first` is in the lobby, and counts on rank 0.
Communicator meet(const Communicator& launch_comm, int other_first, const Communicator& own_side);

}  // namespace sluice::internal::mpi

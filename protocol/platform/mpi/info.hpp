#pragma once

#include <mpi.h>

#include "protocol/model/file_options.hpp"

namespace sluice::internal::mpi {

/// Owns an MPI_Info.
class Info {
 public:
  explicit Info(const std::vector<Hint>& hints);
  Info(const Info&) = delete;
  Info& operator=(const Info&) = delete;
  ~Info();

  [[nodiscard]] MPI_Info handle() const { return handle_; }

 private:
  MPI_Info handle_ = MPI_INFO_NULL;
};

/// Returns the entries of a caller's info object, which may be MPI_INFO_NULL.
std::vector<Hint> read_hints(MPI_Info info);

}  // namespace sluice::internal::mpi

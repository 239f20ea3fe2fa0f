#include "protocol/platform/mpi/retry.hpp"

#include <mpi.h>

#include <optional>

#include "protocol/base/error.hpp"

namespace sluice::internal::mpi {

#ifdef MPIX_ERR_EAGAIN
namespace {

/// Each try is a refused connection if the peer is dead, and a brief poll if it is only busy.
constexpr int most_tries = 10'000;

std::optional<MPI_T_cvar_handle> find_limit() {
  int level = 0;
  int index = 0;
  int count = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  const bool is_found = MPI_T_init_thread(MPI_THREAD_FUNNELED, &level) == MPI_SUCCESS &&
                        MPI_T_cvar_get_index("MPIR_CVAR_CH4_OFI_MAX_EAGAIN_RETRY", &index) == MPI_SUCCESS &&
                        MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) == MPI_SUCCESS;
  return is_found ? std::optional(handle) : std::nullopt;
}

}  // namespace

int retry_while(const std::function<bool()>& is_alive, const std::function<int()>& send) {
  static const auto limit = find_limit();
  int usual = 0;
  if (!limit || MPI_T_cvar_read(*limit, &usual) != MPI_SUCCESS) return send();
  do {
    // Other calls, such as those to a back that is in a long write, must go on trying.
    MPI_T_cvar_write(*limit, &most_tries);
    const int status = send();
    MPI_T_cvar_write(*limit, &usual);
    int kind = MPI_SUCCESS;
    MPI_Error_class(status, &kind);
    if (kind != MPIX_ERR_EAGAIN) return status;
  } while (is_alive());
  throw Error(Code::lost, "it has died");
}
#else
int retry_while(const std::function<bool()>& /*is_alive*/, const std::function<int()>& send) {
  return send();
}
#endif

}  // namespace sluice::internal::mpi

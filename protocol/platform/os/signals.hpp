#pragma once

#include <pthread.h>

#include <csignal>

namespace sluice::internal::os {

/// Leaves the model's signals to the model's own threads.
inline void block_signals_in_this_thread() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

}  // namespace sluice::internal::os

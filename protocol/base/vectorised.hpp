#pragma once

namespace sluice::internal {

#ifdef __x86_64__
template <class Loop, class... Arguments>
__attribute__((target("avx2"))) auto run_with_avx2(Arguments... arguments) {
  return Loop::run(arguments...);
}
#endif

/// Calls `Loop::run(arguments...)`. That function must be marked always_inline, so that it is compiled for
/// the widest vectors that the processor has.
template <class Loop, class... Arguments>
auto run_vectorised(Arguments... arguments) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return run_with_avx2<Loop>(arguments...);
#endif
  return Loop::run(arguments...);
}

}  // namespace sluice::internal

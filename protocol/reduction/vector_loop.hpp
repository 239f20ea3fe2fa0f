#pragma once

#include "protocol/reduction/accumulator.hpp"

namespace sluice::internal {

/// Takes no branch, so that a loop around it can be vectorised. NaN is never present.
inline bool is_present(double value, MissingInterval missing) {
  return static_cast<bool>(int{value < missing.low} | int{value > missing.high});
}

#ifdef __x86_64__
template <class Loop, class T, class... Arguments>
__attribute__((target("avx2"))) auto run_with_avx2(Arguments... arguments) {
  return Loop::template run<T>(arguments...);
}
#endif

/// Calls `Loop::run<T>(data, count, missing, arguments...)`, where T is the type of the values. The loop must
/// be marked always_inline, so that it is compiled for the widest vectors that the processor has.
template <class Loop, class... Arguments>
auto run_vector_loop(const RawValues& values, Arguments... arguments) {
  const auto run = [&]<class T>(T) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
      return run_with_avx2<Loop, T>(values.data, values.count, values.missing, arguments...);
#endif
    return Loop::template run<T>(values.data, values.count, values.missing, arguments...);
  };
  return values.type == Type::f32 ? run(float{}) : run(double{});
}

}  // namespace sluice::internal

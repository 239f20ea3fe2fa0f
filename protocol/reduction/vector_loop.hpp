#pragma once

#include "protocol/reduction/accumulator.hpp"

namespace sluice::internal {

/// Takes no branch, so that a loop around it can be vectorised. NaN is never present.
inline bool is_present(double value, MissingInterval missing) {
  return static_cast<bool>(int{value < missing.low} | int{value > missing.high});
}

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

template <class Loop, class T>
struct LoopForType {
  [[gnu::always_inline]] static auto run(auto... arguments) { return Loop::template run<T>(arguments...); }
};

/// Likewise calls `Loop::run<T>(data, count, missing, arguments...)`, where T is the type of the values.
template <class Loop, class... Arguments>
auto run_vector_loop(const RawValues& values, Arguments... arguments) {
  const auto& [data, type, count, missing] = values;
  return type == Type::f32 ? run_vectorised<LoopForType<Loop, float>>(data, count, missing, arguments...)
                           : run_vectorised<LoopForType<Loop, double>>(data, count, missing, arguments...);
}

}  // namespace sluice::internal

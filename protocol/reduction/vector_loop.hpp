#pragma once

#include "protocol/base/vectorised.hpp"
#include "protocol/reduction/accumulator.hpp"

namespace sluice::internal {

/// Takes no branch, so that a loop around it can be vectorised. NaN is never present.
inline bool is_present(double value, MissingInterval missing) {
  return static_cast<bool>(int{value < missing.low} | int{value > missing.high});
}

template <class Loop, class T>
struct LoopForType {
  [[gnu::always_inline]] static auto run(auto... arguments) { return Loop::template run<T>(arguments...); }
};

/// Calls `run_vectorised` for `Loop::run<T>(data, count, missing, arguments...)`, where T is the type of the
/// values.
template <class Loop, class... Arguments>
auto run_vector_loop(const RawValues& values, Arguments... arguments) {
  const auto& [data, type, count, missing] = values;
  return type == Type::f32 ? run_vectorised<LoopForType<Loop, float>>(data, count, missing, arguments...)
                           : run_vectorised<LoopForType<Loop, double>>(data, count, missing, arguments...);
}

}  // namespace sluice::internal

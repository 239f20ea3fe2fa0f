#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "protocol/text/text.hpp"

namespace sluice::internal {

/// The kind of an error. The values are public: they are the SLUICE_E... codes, and they are sent in
/// messages.
enum class Code : std::uint8_t {
  invalid = 1,
  unknown_id = 2,
  out_of_order = 3,
  range = 4,
  mismatch = 5,
  exists = 6,
  io = 7,
  connect = 8,
  timeout = 9,
  limit = 10,
  aborted = 11,
  lost = 12,
  stopped = 13,
  mpi = 14,
  memory = 15,
  internal = 16,
  absent = 17,
};
constexpr bool is_valid(Code code) { return code >= Code::invalid && code <= Code::absent; }

/// Whether the call is at fault, rather than its file or its context.
constexpr bool is_about_call(Code code) {
  return code == Code::invalid || code == Code::unknown_id || code == Code::out_of_order ||
         code == Code::range || code == Code::limit;
}

/// An error as a value, to be stored or sent to another rank.
struct Failure {
  Code code = Code::internal;
  std::string message;
};

/// The exception for all of Sluice's errors. The parts that follow the code are joined into the message.
class Error : public std::runtime_error {
 public:
  explicit Error(const Failure& failure) : std::runtime_error(failure.message), code_(failure.code) {}

  template <class... Parts>
  Error(Code code, const Parts&... parts) : std::runtime_error(cat(parts...)), code_(code) {}

  [[nodiscard]] Code code() const { return code_; }
  [[nodiscard]] Failure failure() const { return {code_, what()}; }

 private:
  Code code_;
};

/// Runs `action`. If it throws an Error, returns that as a value.
template <class Action>
std::optional<Failure> attempt(const Action& action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    return error.failure();
  }
}

/// Runs `action`, and starts the message of its error with a place, such as a YAML key or a file.
template <class Action>
decltype(auto) placing_errors(const std::string& place, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(error.code(), place, ": ", error.what());
  }
}

/// Throws the failure as an Error, if there is one.
inline void raise_if(const std::optional<Failure>& failure) {
  if (failure) throw Error(*failure);
}

/// Stores `next` unless there is a failure already. The first failure is the cause, and later ones are
/// usually its consequences.
inline void keep_first(std::optional<Failure>& first, const std::optional<Failure>& next) {
  if (!first) first = next;
}

}  // namespace sluice::internal

#pragma once

#include <span>
#include <variant>

#include "protocol/error.hpp"
#include "protocol/stream_rule.hpp"

/// What is said before there is a channel: at the control endpoint or, in an MPMD launch, in the lobby.
namespace sluice::protocol {

inline constexpr std::uint32_t protocol_version = 1;

enum class Transport : std::uint8_t { automatic, shm, push };
constexpr bool is_valid(Transport transport) { return transport <= Transport::push; }
std::string name_of(Transport transport);
Transport parse_transport(std::string_view text);

struct Address {
  std::string host;  ///< Numeric.
  std::int32_t port = 0;
};

/// How another process on the same host finds a piece of shared memory.
struct MemoryHandle {
  std::int32_t process = 0;
  std::int32_t descriptor = 0;
  std::int64_t size_bytes = 0;
  std::uint64_t inode = 0;
};

// Questions.

struct Knock {};
/// All the context's ranks are ready to enter MPI_Comm_connect.
struct Enter {
  ContextId context = 0;
  std::string name;
  std::vector<std::int32_t> clients;  ///< How many ranks chose each front.
  bool pushes = false;                ///< Whether any of them needs an inbox.
  std::int64_t buffer_bytes = 0;      ///< The smallest among them.
};
/// This connection stays open for as long as the rank lives. It gets no answer.
struct Lifeline {
  ContextId context = 0;
  std::int32_t rank = 0;
};
struct Stop {};
using Question = std::variant<Knock, Enter, Lifeline, Stop>;

// Answers.

struct FrontCard {
  std::string host;  ///< Equal for processes that can share memory.
  MemoryHandle doorbell;
  Address control;  ///< Unset in an MPMD launch.
};
struct ClientDefaults {
  std::int64_t buffer_bytes = 512 * mib;
  Transport transport = Transport::automatic;
  Duration timeout = std::chrono::minutes(5);
};
struct Welcome {
  ContextId context = 0;
  std::vector<FrontCard> fronts;
  ClientDefaults defaults;
  FileRules rules;
  std::vector<StreamRule> streams{};
};
/// The limits under which a context sends.
struct Terms {
  std::int64_t round_bytes = 0;
  std::int32_t round_slabs = 0;
  std::int64_t window_bytes = 0;  ///< Of one rank's unanswered requests.
  bool tracing = false;
};
/// The fronts are entering MPI_Comm_accept.
struct Admission {
  Terms terms;
};
struct Stopped {};
/// A Failure comes first in every protocol version, so that any two versions can say that they differ.
using Answer = std::variant<Failure, Welcome, Admission, Stopped>;

/// A client rank's first message to its front, over MPI. It opens their channel.
struct Attach {
  ContextId context = 0;
  std::optional<MemoryHandle> shared;  ///< For shm.
  std::int64_t buffer_bytes = 0;
  bool has_progress_thread = false;
};

Bytes encode_question(std::string_view token, const Question& question);
/// Throws unless the sender has `token` and speaks this version.
Question decode_question(std::string_view token, std::span<const std::byte> bytes);
Bytes encode_answer(const Answer& answer);
Answer decode_answer(std::span<const std::byte> bytes);

/// The answer as the kind that was expected. Throws the daemon's refusal.
template <class Expected>
Expected expect(Answer answer) {
  if (const auto* failure = std::get_if<Failure>(&answer)) throw Error(*failure);
  if (auto* expected = std::get_if<Expected>(&answer)) return std::move(*expected);
  throw Error(Code::connect, "the daemon answered out of turn");
}

}  // namespace sluice::protocol

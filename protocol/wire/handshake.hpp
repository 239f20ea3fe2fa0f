#pragma once

#include <span>
#include <variant>

#include "protocol/base/error.hpp"
#include "protocol/model/file_options.hpp"
#include "protocol/platform/os/handles.hpp"

/// What is said before there is a channel: at the control endpoint or, in an MPMD launch, in the lobby.
namespace sluice::internal {

inline constexpr std::uint32_t protocol_version = 2;

enum class Transport : std::uint8_t { automatic, shm, push, pull, tcp };
constexpr bool is_valid(Transport transport) { return transport <= Transport::tcp; }
constexpr bool is_over_mpi(Transport transport) {
  return transport == Transport::push || transport == Transport::pull;
}
std::vector<std::string> transport_names();
std::string name_of(Transport transport);
Transport parse_transport(std::string_view text);

// Questions.

/// To the desk, for a context's number and its service. Without ranks, it asks only for a sign of life.
struct ConnectRequest {
  std::string service{};  ///< Empty for the least loaded.
  std::int32_t ranks = 0;
};
/// How a context's ranks and the fronts come to share a communicator.
struct CommSetup {
  std::int32_t launch_rank = -1;  ///< Of the context's first rank, if it is in the daemon's launch.
  bool has_windows = false;       ///< Some rank pulls.
};
/// To the service's lead: all the context's ranks are ready, also to enter MPI_Comm_connect.
struct AdmitRequest {
  ContextId context = 0;
  std::string name;
  std::vector<std::int32_t> clients;  ///< How many ranks chose each front.
  std::vector<Transport> transports;  ///< Those that any of them uses.
  std::int64_t buffer_bytes = 0;      ///< The smallest among them.
  std::optional<CommSetup> comm_setup{};

  [[nodiscard]] bool needs_inbox() const { return transports != std::vector{Transport::shm}; }
};
/// From each rank to its front, to open their channel. At an endpoint the connection is then the rank's
/// lifeline, and stays open for as long as the rank lives. It gets no answer.
struct Attach {
  ContextId context = 0;
  std::int32_t rank = 0;
  ProcessLocation process_location;
  Transport transport = Transport::shm;
  std::optional<MemoryHandle> shared{};  ///< For shm.
  std::int64_t buffer_bytes = 0;
  bool has_progress_thread = false;
  Duration timeout{};
};
struct Stop {};
/// The connection becomes one of the two of a rank's tcp channel. It gets no answer.
struct OpenTcpStream {
  ContextId context = 0;
  std::int32_t rank = 0;
  bool is_for_payload = false;
};
struct StatusQuery {};
enum class OperatorAction : std::uint8_t { pause, resume, end };
constexpr bool is_valid(OperatorAction operator_action) { return operator_action <= OperatorAction::end; }
/// From an operator.
struct OperatorCommand {
  OperatorAction operator_action = OperatorAction::pause;
  std::string context;  ///< Its name, or its number.
};
using EndpointRequest =
    std::variant<ConnectRequest, AdmitRequest, Attach, Stop, OpenTcpStream, StatusQuery, OperatorCommand>;

// Answers.

struct FrontAddress {
  std::string host;  ///< Equal for processes that can share memory.
  MemoryHandle doorbell;
  Address control;
  std::int32_t launch_rank = 0;
  std::int32_t node = 0;  ///< As the daemon's launch has it.
};
/// The fronts of one service. The first is its lead.
struct ServiceEndpoints {
  std::vector<FrontAddress> fronts;
  std::optional<std::string> mpi_port{};  ///< Unless the daemon does without ports.
  std::string mpi_library{};
};
struct ClientDefaults {
  std::int64_t buffer_bytes = 512 * mib;
  Transport transport = Transport::automatic;
  Duration timeout = std::chrono::minutes(5);
};
struct ConnectReply {
  ContextId context = 0;
  ServiceEndpoints service_endpoints;
  ClientDefaults defaults;
  FileRules rules;
  Bytes streams{};      ///< From encode_streams, which has a version of its own.
  std::string token{};  ///< For the fronts' endpoints.
};
/// The limits under which a context sends.
struct FlowLimits {
  std::int64_t round_bytes = 0;  ///< The most that one client, front or back has of a round.
  std::int32_t round_slabs = 0;
  std::int64_t window_bytes = 0;  ///< Of one rank's unanswered requests.
  bool tracing = false;
  /// A layout has spread n if no front has more than an nth of its cells. Whole planes of it then count an
  /// nth towards `round_bytes`, so that a larger model on a larger daemon needs no more rounds.
  std::int32_t most_spread = 1;
};
/// With a junction, the fronts are entering MPI_Comm_accept.
struct AdmitReply {
  FlowLimits flow_limits;
};
/// To a Stop or a OperatorCommand, once it has taken effect.
struct CommandDone {};
struct StatusReply {
  std::string json;
};
/// A Failure comes first in every protocol version, so that any two versions can say that they differ.
using EndpointReply = std::variant<Failure, ConnectReply, AdmitReply, CommandDone, StatusReply>;

Bytes encode_endpoint_request(std::string_view token, const EndpointRequest& request);
/// Throws unless the sender has `token` and speaks this version.
EndpointRequest decode_endpoint_request(std::string_view token, std::span<const std::byte> bytes);
Bytes encode_endpoint_reply(const EndpointReply& reply);
EndpointReply decode_endpoint_reply(std::span<const std::byte> bytes);

/// The answer as the kind that was expected. Throws the daemon's refusal.
template <class Expected>
Expected expect(EndpointReply reply) {
  if (const auto* failure = std::get_if<Failure>(&reply)) throw Error(*failure);
  if (auto* expected = std::get_if<Expected>(&reply)) return std::move(*expected);
  throw Error(Code::connect, "the daemon answered out of turn");
}

}  // namespace sluice::internal

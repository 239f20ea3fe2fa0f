#pragma once

#include <span>
#include <variant>

#include "protocol/base/error.hpp"
#include "protocol/model/file_options.hpp"
#include "protocol/platform/os/handles.hpp"

/// The messages that are exchanged before there is a channel. They go to a control endpoint or, in an MPMD
/// launch, through the launch communicator.
namespace sluice::internal {

inline constexpr std::uint32_t protocol_version = 2;

/// How data travels between a client rank and its front.
enum class Transport : std::uint8_t { automatic, shm, push, pull, tcp };
constexpr bool is_valid(Transport transport) { return transport <= Transport::tcp; }
constexpr bool is_over_mpi(Transport transport) {
  return transport == Transport::push || transport == Transport::pull;
}
std::vector<std::string> transport_names();
std::string name_of(Transport transport);
Transport parse_transport(std::string_view text);

// Requests to an endpoint.

/// Asks the coordinator for a context's number and its service. With 0 ranks, it only checks that the daemon
/// is alive.
struct ConnectRequest {
  std::string service{};  ///< If it is empty, the least loaded service is chosen.
  std::int32_t ranks = 0;
};
/// How to create the communicator between a context's ranks and the fronts.
struct CommSetup {
  /// The launch rank of the context's first rank, if it is in the daemon's launch.
  std::int32_t launch_rank = -1;
  bool has_windows = false;  ///< Whether any rank uses the pull transport.
};
/// Tells the service's lead that all the context's ranks are ready, including for MPI_Comm_connect.
struct AdmitRequest {
  ContextId context = 0;
  std::string name;
  std::vector<std::int32_t> clients;  ///< How many ranks chose each front.
  std::vector<Transport> transports;  ///< Every transport that any rank uses.
  std::int64_t buffer_bytes = 0;      ///< The smallest staging buffer of any rank.
  std::optional<CommSetup> comm_setup{};

  [[nodiscard]] bool needs_inbox() const { return transports != std::vector{Transport::shm}; }
};
/// Each rank sends this to its front to open their channel. It gets no reply. If it is sent to an endpoint,
/// that connection becomes the rank's liveness socket, and stays open for as long as the rank lives.
struct Attach {
  ContextId context = 0;
  std::int32_t rank = 0;
  ProcessLocation location;
  Transport transport = Transport::shm;
  std::optional<MemoryHandle> shared{};  ///< The rank's shared memory, for the shm transport.
  std::int64_t buffer_bytes = 0;
  bool has_progress_thread = false;
  Duration timeout{};
};
/// Tells the daemon to stop.
struct Stop {};
/// Makes this connection one of the two of a rank's tcp channel. It gets no reply.
struct OpenTcpStream {
  ContextId context = 0;
  std::int32_t rank = 0;
  bool is_for_payload = false;
};
/// Asks for the daemon's status.
struct StatusQuery {};
enum class OperatorAction : std::uint8_t { pause, resume, end };
constexpr bool is_valid(OperatorAction action) { return action <= OperatorAction::end; }
/// An operator's command to pause, resume or end a context.
struct OperatorCommand {
  OperatorAction action = OperatorAction::pause;
  std::string context;  ///< Its name, or its number.
};
enum class ServiceAction : std::uint8_t { add, resize, remove };
constexpr bool is_valid(ServiceAction action) { return action <= ServiceAction::remove; }
/// An operator's command to change the services.
struct ServiceCommand {
  ServiceAction action = ServiceAction::add;
  std::string name;
  std::int32_t ranks = 0;
  bool drains = false;  ///< If the service is in use, the command waits instead of failing.
};
/// Tells the daemon to read its configuration again.
struct Reload {};
using EndpointRequest = std::variant<ConnectRequest, AdmitRequest, Attach, Stop, OpenTcpStream, StatusQuery,
                                     OperatorCommand, ServiceCommand, Reload>;

// Replies from an endpoint.

/// How a client reaches one front.
struct FrontAddress {
  std::string host;  ///< It is equal for processes that can share memory.
  MemoryHandle doorbell;
  Address control;
  std::int32_t launch_rank = 0;
  std::int32_t node = 0;  ///< The front's mpi::Launch::node in the daemon's launch.
};
/// The fronts of one service. The first is its lead.
struct ServiceEndpoints {
  std::vector<FrontAddress> fronts;
  std::optional<std::string> mpi_port{};  ///< It is absent if the daemon uses no MPI ports.
  std::string mpi_library{};
};
/// The daemon's settings that apply where a client gives no hint.
struct ClientDefaults {
  std::int64_t buffer_bytes = 512 * mib;
  Transport transport = Transport::automatic;
  Duration timeout = std::chrono::minutes(5);
};
/// The reply to a ConnectRequest.
struct ConnectReply {
  ContextId context = 0;
  ServiceEndpoints endpoints;
  ClientDefaults defaults;
  FileRules rules;
  Bytes streams{};      ///< The result of encode_streams, which has a version of its own.
  std::string token{};  ///< The token for the fronts' endpoints.
  /// The daemon no longer trusts MPI with other launches, so they must use `shm` or `tcp`.
  bool avoids_mpi = false;
};
/// The limits on how much a context may send.
struct FlowLimits {
  std::int64_t round_bytes = 0;  ///< The most bytes of one round that one client, front or back may have.
  std::int32_t round_slabs = 0;
  std::int64_t window_bytes = 0;  ///< The most bytes of one rank's unanswered requests.
  bool tracing = false;
  /// A layout has spread n if no front has more than 1/n of its cells. Whole planes of it then count with 1/n
  /// of their size towards `round_bytes`, so that a larger model on a larger daemon needs no more rounds.
  std::int32_t most_spread = 1;
};
/// The reply to an AdmitRequest. If that had a CommSetup, the fronts are now entering MPI_Comm_accept.
struct AdmitReply {
  FlowLimits flow_limits;
};
/// The reply to a command, once it has taken effect.
struct CommandDone {};
struct StatusReply {
  std::string json;
};
/// Failure is the first alternative in every protocol version, so that any two versions can report that they
/// differ.
using EndpointReply = std::variant<Failure, ConnectReply, AdmitReply, CommandDone, StatusReply>;

Bytes encode_endpoint_request(std::string_view token, const EndpointRequest& request);
/// Throws unless the sender has `token` and uses this protocol version.
EndpointRequest decode_endpoint_request(std::string_view token, std::span<const std::byte> bytes);
Bytes encode_endpoint_reply(const EndpointReply& reply);
EndpointReply decode_endpoint_reply(std::span<const std::byte> bytes);

/// Returns the reply as the expected kind. If the daemon has sent a failure, throws that.
template <class Expected>
Expected expect(EndpointReply reply) {
  if (const auto* failure = std::get_if<Failure>(&reply)) throw Error(*failure);
  if (auto* expected = std::get_if<Expected>(&reply)) return std::move(*expected);
  throw Error(Code::connect, "the daemon answered out of turn");
}

}  // namespace sluice::internal

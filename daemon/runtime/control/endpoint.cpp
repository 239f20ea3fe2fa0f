#include "daemon/runtime/control/endpoint.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "protocol/base/limits.hpp"
#include "protocol/platform/os/identity.hpp"

namespace sluice::internal::daemon {
namespace {

constexpr std::ptrdiff_t most_unauthenticated = 256;
constexpr auto unauthenticated_time_limit = std::chrono::seconds(10);
constexpr int most_accepts_per_poll = 128;

}  // namespace

std::string new_token() { return os::random_hex(32); }

bool Endpoint::serve(Caller caller, Connection& connection, std::vector<Event>& events) {
  const auto failure = attempt([&] {
    if (connection.is_tcp_stream) throw Error(Code::connect, "it has hung up");
    connection.has_unsent = !connection.socket.flush();
    // A caller that does not read its answers may send no more requests.
    if (connection.has_unsent) return;
    const auto message = connection.socket.receive(limits::endpoint_request_bytes);
    if (!message) return;
    const EndpointRequest request = decode_endpoint_request(token_, *message);
    events.push_back({caller, request});
    connection.is_tcp_stream = std::holds_alternative<OpenTcpStream>(request);
    if (const auto* attach = std::get_if<Attach>(&request)) connection.socket.watch_peer(attach->timeout);
    connection.unauthenticated_since.reset();
  });
  if (!failure) return true;
  attempt([&] { connection.socket.send(encode_endpoint_reply(*failure)); });
  if (!connection.unauthenticated_since) events.push_back({caller, std::nullopt});
  return false;
}

void Endpoint::accept_new(std::vector<Event>& events) {
  for (int i = 0; i < most_accepts_per_poll; ++i) {
    auto socket = listener_.accept();
    if (!socket) return;
    Connection connection{std::move(*socket), now()};
    if (serve(++last_caller_, connection, events)) connections_.emplace(last_caller_, std::move(connection));
  }
}

std::vector<Endpoint::Event> Endpoint::poll() {
  std::vector<pollfd> wanted{{listener_.number(), POLLIN, 0}};
  std::ptrdiff_t unauthenticated = 0;
  for (const auto& [caller, connection] : connections_) {
    const int input_events = connection.is_tcp_stream ? POLLRDHUP : POLLIN;
    wanted.push_back(
        {connection.socket.number(), static_cast<short>(connection.has_unsent ? POLLOUT : input_events), 0});
    unauthenticated += connection.unauthenticated_since ? 1 : 0;
  }
  ::poll(wanted.data(), wanted.size(), 0);
  std::vector<Event> events;
  auto result = wanted.begin() + 1;
  for (auto entry = connections_.begin(); entry != connections_.end(); ++result) {
    auto& [caller, connection] = *entry;
    bool stays = result->revents == 0 || serve(caller, connection, events);
    // The oldest unauthenticated connections are closed first, so many silent ones cannot keep a real caller
    // out.
    if (stays && connection.unauthenticated_since) {
      stays = unauthenticated-- <= most_unauthenticated &&
              now() - *connection.unauthenticated_since < unauthenticated_time_limit;
    }
    entry = stays ? std::next(entry) : connections_.erase(entry);
  }
  if (wanted.front().revents != 0) accept_new(events);
  return events;
}

void Endpoint::answer(Caller caller, const EndpointReply& answer) {
  const auto found = connections_.find(caller);
  if (found == connections_.end()) return;
  Connection& connection = found->second;
  attempt([&] {  // The next poll detects a broken connection.
    connection.socket.send(encode_endpoint_reply(answer));
    connection.has_unsent = !connection.socket.flush();
  });
}

bool Endpoint::is_connected(Caller caller) const {
  const auto found = connections_.find(caller);
  return found != connections_.end() && !found->second.socket.peer_has_gone();
}

std::optional<os::Socket> Endpoint::hand_over(Caller caller) {
  auto entry = connections_.extract(caller);
  return entry ? std::optional(std::move(entry.mapped().socket)) : std::nullopt;
}

}  // namespace sluice::internal::daemon

#pragma once

#include <map>

#include "daemon/core/messages/messages.hpp"
#include "protocol/platform/os/socket.hpp"

namespace sluice::internal::daemon {

/// A front's listening socket for control requests. A connection is unauthenticated until it has shown the
/// token. Such connections are limited in number, in time and in how much they can send. Nothing here blocks.
class Endpoint {
 public:
  struct Event {
    Caller caller = 0;
    std::optional<EndpointRequest> request;  ///< It is absent if an authenticated caller has hung up.
  };

  Endpoint(const std::string& listen, std::string token) : listener_(listen), token_(std::move(token)) {}

  [[nodiscard]] const Address& address() const { return listener_.address(); }
  /// Accepts new connections, and returns the requests and hang-ups since the last call.
  std::vector<Event> poll();
  void answer(Caller caller, const EndpointReply& answer);
  [[nodiscard]] bool is_connected(Caller caller) const;
  /// Gives up the socket of a caller that sent OpenTcpStream. Returns nothing if the caller has hung up.
  std::optional<os::Socket> hand_over(Caller caller);

 private:
  struct Connection {
    os::Socket socket;
    std::optional<Time> unauthenticated_since;
    bool has_unsent = false;
    bool is_tcp_stream = false;  ///< Whatever it sends from now on is for a channel.
  };

  void accept_new(std::vector<Event>& events);
  /// Reads the connection's next request. Returns false if the connection should be closed.
  bool serve(Caller caller, Connection& connection, std::vector<Event>& events);

  os::Listener listener_;
  std::string token_;
  std::map<Caller, Connection> connections_;
  Caller last_caller_ = 0;
};

/// Returns 256 random bits, in hexadecimal.
std::string new_token();

}  // namespace sluice::internal::daemon

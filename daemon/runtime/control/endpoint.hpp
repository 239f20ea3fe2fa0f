#pragma once

#include <map>

#include "daemon/core/messages/messages.hpp"
#include "protocol/platform/os/socket.hpp"

namespace sluice::internal::daemon {

/// A front's control endpoint. A connection is a stranger until it has shown the token, and strangers are
/// limited in number, in time and in what they can send. Nothing here blocks.
class Endpoint {
 public:
  struct Event {
    Caller caller = 0;
    std::optional<EndpointRequest> request;  ///< Without one, a caller that had the token has hung up.
  };

  Endpoint(const std::string& listen, std::string token) : listener_(listen), token_(std::move(token)) {}

  [[nodiscard]] const Address& address() const { return listener_.address(); }
  std::vector<Event> poll();
  void answer(Caller caller, const EndpointReply& answer);
  [[nodiscard]] bool is_connected(Caller caller) const;
  /// Gives up the connection of a OpenTcpStream, unless that has hung up.
  std::optional<os::Socket> hand_over(Caller caller);

 private:
  struct Connection {
    os::Socket socket;
    std::optional<Time> unauthenticated_since;
    bool has_unsent = false;
    bool is_tcp_stream = false;  ///< What it sends from now on is for a channel.
  };

  void accept_new(std::vector<Event>& events);
  /// Tells whether the connection stays.
  bool serve(Caller caller, Connection& connection, std::vector<Event>& events);

  os::Listener listener_;
  std::string token_;
  std::map<Caller, Connection> connections_;
  Caller last_caller_ = 0;
};

/// 256 random bits, in hexadecimal.
std::string new_token();

}  // namespace sluice::internal::daemon

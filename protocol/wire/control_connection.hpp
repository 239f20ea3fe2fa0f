#pragma once

#include "protocol/platform/os/socket.hpp"
#include "protocol/wire/contact.hpp"

namespace sluice::internal {

/// A caller's connection to a daemon's control endpoint.
class ControlConnection {
 public:
  ControlConnection(const Address& address, std::string token, Time deadline)
      : socket_(os::Socket::connect(address, deadline)), token_(std::move(token)) {}

  /// Sends a request without waiting for a reply.
  void send(const EndpointRequest& request) { socket_.send(encode_endpoint_request(token_, request)); }
  /// Sends a request and waits for its reply. Throws at the deadline.
  EndpointReply ask(const EndpointRequest& request, Time deadline);
  os::Socket& socket() { return socket_; }
  [[nodiscard]] bool daemon_has_gone() const { return socket_.peer_has_gone(); }

 private:
  os::Socket socket_;
  std::string token_;
};

/// Sends a connect request to the daemon that a contact file names. If the file is missing or stale, it tries
/// again until `wait_for` has passed, because the daemon may be starting.
ConnectReply find_daemon(const std::filesystem::path& contact_path, Duration wait_for,
                         const ConnectRequest& request = {});

}  // namespace sluice::internal

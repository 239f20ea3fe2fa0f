#pragma once

#include "protocol/platform/os/socket.hpp"
#include "protocol/wire/contact.hpp"

namespace sluice::internal {

/// A caller's connection to a daemon's control endpoint.
class ControlConnection {
 public:
  ControlConnection(const Address& address, std::string token, Time deadline)
      : socket_(os::Socket::connect(address, deadline)), token_(std::move(token)) {}

  void send(const EndpointRequest& request) { socket_.send(encode_endpoint_request(token_, request)); }
  EndpointReply ask(const EndpointRequest& request, Time deadline);
  os::Socket& socket() { return socket_; }
  [[nodiscard]] bool daemon_has_gone() const { return socket_.peer_has_gone(); }

 private:
  os::Socket socket_;
  std::string token_;
};

/// Knocks at the daemon in a contact file. A file that is missing or stale is tried again until `wait_for`
/// is up, since the daemon may be starting.
ConnectReply find_daemon(const std::filesystem::path& contact_path, Duration wait_for,
                         const ConnectRequest& request = {});

}  // namespace sluice::internal

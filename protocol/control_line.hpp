#pragma once

#include "protocol/contact.hpp"
#include "protocol/os/socket.hpp"

namespace sluice::protocol {

/// A caller's connection to a daemon's control endpoint.
class ControlLine {
 public:
  ControlLine(const Address& address, std::string token, Time deadline)
      : socket_(os::Socket::connect(address, deadline)), token_(std::move(token)) {}

  void tell(const Question& question) { socket_.send(encode_question(token_, question)); }
  Answer ask(const Question& question, Time deadline);
  os::Socket& socket() { return socket_; }
  [[nodiscard]] bool daemon_has_gone() const { return socket_.peer_has_gone(); }

 private:
  os::Socket socket_;
  std::string token_;
};

/// Knocks at the daemon in a contact file. A file that is missing or stale is tried again until `wait_for`
/// is up, since the daemon may be starting.
Welcome find_daemon(const std::filesystem::path& contact_path, Duration wait_for, const Knock& knock = {});

}  // namespace sluice::protocol

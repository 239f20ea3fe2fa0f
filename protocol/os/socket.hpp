#pragma once

#include <optional>
#include <span>

#include "protocol/handshake.hpp"
#include "protocol/os/descriptor.hpp"

namespace sluice::protocol::os {

/// A TCP connection that carries messages, each behind a 32-bit length. Only `connect` and `await` block.
class Socket {
 public:
  explicit Socket(Descriptor descriptor);
  static Socket connect(const Address& address, Time deadline);

  [[nodiscard]] int number() const { return descriptor_.number(); }

  /// Queues the message and sends what the kernel takes.
  void send(std::span<const std::byte> message);
  /// Sends more of the queue, and tells whether it is now empty.
  bool flush();
  /// Throws if the peer has gone, or announces more than `most_bytes`.
  std::optional<Bytes> receive(std::int64_t most_bytes);
  Bytes await(std::int64_t most_bytes, Time deadline);
  [[nodiscard]] bool peer_has_gone() const;

 private:
  bool read_up_to(std::size_t size_bytes);

  Descriptor descriptor_;
  Bytes incoming_;
  Bytes outgoing_;
};

class Listener {
 public:
  /// `where` is "local", a network interface, a host name or an address. The kernel picks the port.
  explicit Listener(const std::string& where);

  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] int number() const { return descriptor_.number(); }
  std::optional<Socket> accept();

 private:
  Descriptor descriptor_;
  Address address_;
};

}  // namespace sluice::protocol::os

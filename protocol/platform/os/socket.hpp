#pragma once

#include <optional>
#include <span>

#include "protocol/base/basics.hpp"
#include "protocol/platform/os/descriptor.hpp"
#include "protocol/platform/os/handles.hpp"

namespace sluice::internal::os {

/// A TCP connection that carries messages, each preceded by a 32-bit length. Only `connect` and `await`
/// block.
class Socket {
 public:
  explicit Socket(Descriptor descriptor);
  static Socket connect(const Address& address, Time deadline);

  [[nodiscard]] int number() const { return descriptor_.number(); }

  /// Queues the message, and sends as much as the kernel accepts.
  void send(std::span<const std::byte> message);
  /// Sends more of the queue, and returns whether it is now empty.
  bool flush();
  /// Returns the next message if all of it has arrived. Throws if the peer has gone, or announces more than
  /// `most_bytes`.
  std::optional<Bytes> receive(std::int64_t most_bytes);
  /// Sends the queue, and waits for a message. Throws at the deadline.
  Bytes await(std::int64_t most_bytes, Time deadline);
  /// These two are for a connection that carries raw bytes instead of messages. They return the number of
  /// bytes transferred.
  std::size_t write_some(std::span<const std::byte> bytes);
  /// Sends without a copy, so the part must not change until the peer has it. It may raise SIGPIPE.
  std::size_t write_some(const Descriptor& file, Extent part);
  std::size_t read_some(std::span<std::byte> buffer);

  [[nodiscard]] bool peer_has_gone() const;
  /// Makes the kernel treat a silent connection as closed after about `time_limit`, or after 30 s if that is
  /// less. This detects a host that loses power or its link, which sends no end-of-file.
  void watch_peer(Duration time_limit);
  /// Moves the socket to a high descriptor, if possible. Linux closes a dead process's sockets from the
  /// highest descriptor down, so the peer then learns of the death through this socket first.
  void close_first_at_death();

 private:
  bool read_up_to(std::size_t size_bytes);

  Descriptor descriptor_;
  Bytes incoming_;
  std::size_t arrived_bytes_ = 0;
  Bytes outgoing_;
  std::size_t sent_bytes_ = 0;
};

/// Returns the names of the network interfaces that other hosts might reach.
std::vector<std::string> outer_interfaces();
/// Returns false for the loopback address of another host.
bool is_reachable(const Address& address);

/// A TCP socket that accepts connections without blocking.
class Listener {
 public:
  /// `where` is "local", a network interface, a host name or an address. Another host's address means this
  /// host's address in the same subnet, so that one setting works for a daemon on several hosts. The kernel
  /// picks the port.
  explicit Listener(const std::string& where);

  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] int number() const { return descriptor_.number(); }
  std::optional<Socket> accept();

 private:
  Descriptor descriptor_;
  Address address_;
};

}  // namespace sluice::internal::os

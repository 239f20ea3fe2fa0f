#pragma once

#include <optional>
#include <span>

#include "protocol/platform/os/descriptor.hpp"
#include "protocol/platform/os/handles.hpp"

namespace sluice::internal::os {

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
  /// For a connection that carries bare bytes instead. Both give how many the kernel took or had.
  std::size_t write_some(std::span<const std::byte> bytes);
  std::size_t read_some(std::span<std::byte> buffer);

  [[nodiscard]] bool peer_has_gone() const;
  /// A host that loses power or its link sends no end-of-file. With this, the kernel takes a silent
  /// connection for gone after about `time_limit`, or after 30 s if that is less.
  void watch_peer(Duration time_limit);
  /// Linux closes a dead process's sockets from the highest descriptor down. This moves to a high one, if it
  /// can, so that the peer learns of the death here first.
  void close_first_at_death();

 private:
  bool read_up_to(std::size_t size_bytes);

  Descriptor descriptor_;
  Bytes incoming_;
  std::size_t arrived_bytes_ = 0;
  Bytes outgoing_;
  std::size_t sent_bytes_ = 0;
};

/// The names of those that other hosts might reach.
std::vector<std::string> outer_interfaces();
/// False for the loopback address of another host.
bool is_reachable(const Address& address);

class Listener {
 public:
  /// `where` is "local", a network interface, a host name or an address. Another host's address stands for
  /// this host's in the same subnet, so that one setting serves a daemon on several. The kernel picks the
  /// port.
  explicit Listener(const std::string& where);

  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] int number() const { return descriptor_.number(); }
  std::optional<Socket> accept();

 private:
  Descriptor descriptor_;
  Address address_;
};

}  // namespace sluice::internal::os

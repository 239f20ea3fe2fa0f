#include "protocol/platform/os/socket.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <utility>

#include "protocol/platform/os/identity.hpp"

namespace sluice::internal::os {
namespace {

using Length = std::uint32_t;
using AddressList = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

AddressList resolve(const std::string& host, int port, int flags) {
  addrinfo wanted{};
  wanted.ai_flags = flags | AI_NUMERICSERV;
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int status = getaddrinfo(host.c_str(), cat(port).c_str(), &wanted, &found); status != 0) {
    throw Error(Code::connect, quote(host), " is no interface or address: ", gai_strerror(status));
  }
  return {found, freeaddrinfo};
}

Descriptor open_socket(const addrinfo& address) {
  Descriptor descriptor(socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!descriptor) throw system_error("cannot open a socket", Code::connect);
  return descriptor;
}

Address address_of(const sockaddr* address, socklen_t length) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (getnameinfo(address, length, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    throw Error(Code::connect, "cannot read a socket's address");
  }
  return {host.data(), std::stoi(port.data())};
}

struct Interface {
  std::string name;
  std::string host;
  std::uint32_t bits = 0;
  std::uint32_t mask = 0;
};

std::vector<Interface> ipv4_interfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  const auto bits_of = [](const sockaddr* address) {
    return reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr;
  };
  std::vector<Interface> interfaces;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != AF_INET) continue;
    interfaces.push_back({each->ifa_name, address_of(each->ifa_addr, sizeof(sockaddr_in)).host,
                          bits_of(each->ifa_addr), bits_of(each->ifa_netmask)});
  }
  return interfaces;
}

std::string host_meant_by(const std::string& where) {
  if (where == "local") return "127.0.0.1";
  in_addr given{};
  const bool is_numeric = inet_pton(AF_INET, where.c_str(), &given) == 1;
  std::string meant = where;
  for (const auto& [name, host, bits, mask] : ipv4_interfaces()) {
    if (name == where || host == where) return host;
    if (is_numeric && ((bits ^ given.s_addr) & mask) == 0) meant = host;
  }
  return meant;
}

void wait_for(int number, short events, Time deadline) {
  pollfd wanted{number, events, 0};
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now()).count();
    if (poll(&wanted, 1, static_cast<int>(std::clamp<std::int64_t>(left, 0, 1000))) > 0) return;
    if (left <= 0) throw Error(Code::timeout, "the daemon does not answer");
  }
}

void set_option(int number, int level, int name, int value) {
  setsockopt(number, level, name, &value, sizeof value);
}

}  // namespace

Socket::Socket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {
  set_option(number(), IPPROTO_TCP, TCP_NODELAY, 1);
  watch_peer(Duration::max());
}

void Socket::watch_peer(Duration time_limit) {
  const auto seconds = static_cast<int>(std::clamp(in_seconds(time_limit), 0.0, 30.0));
  const int interval = std::max(1, seconds / 7);
  const int idle = std::max(1, seconds / 3);
  set_option(number(), SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(number(), IPPROTO_TCP, TCP_KEEPIDLE, idle);
  set_option(number(), IPPROTO_TCP, TCP_KEEPINTVL, interval);
  set_option(number(), IPPROTO_TCP, TCP_KEEPCNT, std::max(2, (seconds - idle) / interval));
}

void Socket::close_first_at_death() {
  // The kernel's descriptor table grows to the highest number in use, so the number is capped. Some numbers
  // are left above it, for other such sockets.
  const auto high = static_cast<int>(std::min<std::int64_t>(sysconf(_SC_OPEN_MAX), 16384) - 128);
  if (number() >= high) return;
  if (Descriptor moved(fcntl(number(), F_DUPFD_CLOEXEC, high)); moved) descriptor_ = std::move(moved);
}

std::vector<std::string> outer_interfaces() {
  std::vector<std::string> names;
  for (const Interface& each : ipv4_interfaces()) {
    if (!each.host.starts_with("127.")) names.push_back(each.name);
  }
  return names;
}

bool is_reachable(const Address& address) {
  return address.network.empty() || address.network == network_identity();
}

Socket Socket::connect(const Address& address, Time deadline) {
  if (!is_reachable(address)) {
    throw Error(Code::connect, "the daemon is on another host, ", quote(address.machine),
                ", and listens only locally. Set its server.listen to an interface or an address that this "
                "host can reach");
  }
  const AddressList target = resolve(address.host, address.port, AI_NUMERICHOST);
  Socket socket(open_socket(*target));
  int status = ::connect(socket.number(), target->ai_addr, target->ai_addrlen) == 0 ? 0 : errno;
  if (status == EINPROGRESS) {
    wait_for(socket.number(), POLLOUT, deadline);
    socklen_t length = sizeof status;
    getsockopt(socket.number(), SOL_SOCKET, SO_ERROR, &status, &length);
  }
  errno = status;
  if (status != 0)
    throw system_error(cat("no daemon listens at ", address.host, ':', address.port), Code::connect);
  return socket;
}

void Socket::send(std::span<const std::byte> message) {
  const auto length = static_cast<Length>(message.size());
  const auto prefix = std::as_bytes(std::span(&length, 1));
  outgoing_.insert(outgoing_.end(), prefix.begin(), prefix.end());
  outgoing_.insert(outgoing_.end(), message.begin(), message.end());
  flush();
}

std::size_t Socket::write_some(std::span<const std::byte> bytes) {
  const ssize_t sent = ::send(number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (sent < 0 && errno != EAGAIN && errno != EINTR)
    throw system_error("the connection broke", Code::connect);
  return std::max<ssize_t>(sent, 0);
}

std::size_t Socket::write_some(const Descriptor& file, Extent part) {
  off_t offset = part.offset;
  const ssize_t sent = sendfile(number(), file.number(), &offset, part.size);
  if (sent < 0 && errno != EAGAIN && errno != EINTR)
    throw system_error("the connection broke", Code::connect);
  return std::max<ssize_t>(sent, 0);
}

std::size_t Socket::read_some(std::span<std::byte> buffer) {
  const ssize_t got = recv(number(), buffer.data(), buffer.size(), 0);
  if (got == 0) throw Error(Code::connect, "the other side closed the connection");
  if (got < 0 && errno != EAGAIN && errno != EINTR) throw system_error("the connection broke", Code::connect);
  return std::max<ssize_t>(got, 0);
}

bool Socket::flush() {
  if (outgoing_.empty()) return true;
  sent_bytes_ += write_some(std::span(outgoing_).subspan(sent_bytes_));
  if (sent_bytes_ < outgoing_.size()) return false;
  outgoing_ = {};
  sent_bytes_ = 0;
  return true;
}

/// The buffer grows only as bytes arrive, because the announced length cannot be trusted.
bool Socket::read_up_to(std::size_t size_bytes) {
  while (arrived_bytes_ < size_bytes) {
    incoming_.resize(
        std::max(incoming_.size(), std::min<std::size_t>(size_bytes, arrived_bytes_ + 64 * kib)));
    const std::size_t got = read_some(std::span(incoming_).subspan(arrived_bytes_));
    if (got == 0) return false;
    arrived_bytes_ += got;
  }
  return true;
}

std::optional<Bytes> Socket::receive(std::int64_t most_bytes) {
  Length length = 0;
  if (!read_up_to(sizeof length)) return std::nullopt;
  std::memcpy(&length, incoming_.data(), sizeof length);
  if (std::cmp_greater(length, most_bytes))
    throw Error(Code::limit, "a message is over the limit of ", most_bytes, " bytes");
  if (!read_up_to(sizeof length + length)) return std::nullopt;
  incoming_.erase(incoming_.begin(), incoming_.begin() + sizeof length);
  arrived_bytes_ = 0;
  return std::exchange(incoming_, {});
}

Bytes Socket::await(std::int64_t most_bytes, Time deadline) {
  while (!flush()) wait_for(number(), POLLOUT, deadline);
  for (;;) {
    if (auto message = receive(most_bytes)) return std::move(*message);
    wait_for(number(), POLLIN, deadline);
  }
}

bool Socket::peer_has_gone() const {
  pollfd wanted{number(), POLLRDHUP, 0};
  return poll(&wanted, 1, 0) > 0;
}

Listener::Listener(const std::string& where) {
  const AddressList wanted = resolve(host_meant_by(where), 0, 0);
  descriptor_ = open_socket(*wanted);
  sockaddr_storage storage{};
  auto* bound = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof storage;
  if (bind(number(), wanted->ai_addr, wanted->ai_addrlen) != 0 || listen(number(), SOMAXCONN) != 0 ||
      getsockname(number(), bound, &length) != 0) {
    throw system_error("cannot listen on " + quote(where), Code::connect);
  }
  address_ = address_of(bound, length);
  address_.machine = own_process_location().machine;
  // Clients need one specific address to connect to.
  if (address_.host == "0.0.0.0" || address_.host == "::") {
    const AddressList own = resolve(address_.machine, 0, 0);
    address_.host = address_of(own->ai_addr, own->ai_addrlen).host;
  }
  if (address_.host.starts_with("127.") || address_.host == "::1") address_.network = network_identity();
}

std::optional<Socket> Listener::accept() {
  Descriptor accepted(accept4(number(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!accepted) return std::nullopt;
  return Socket(std::move(accepted));
}

}  // namespace sluice::internal::os

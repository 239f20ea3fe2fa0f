#include "protocol/os/socket.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <utility>

namespace sluice::protocol::os {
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

std::string host_meant_by(const std::string& where) {
  if (where == "local") return "127.0.0.1";
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return where;
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> interfaces(first, freeifaddrs);
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_name == where && each->ifa_addr != nullptr && each->ifa_addr->sa_family == AF_INET) {
      return address_of(each->ifa_addr, sizeof(sockaddr_in)).host;
    }
  }
  return where;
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
  // A host that loses power sends no end-of-file. The kernel notices within 30 s.
  set_option(number(), SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(number(), IPPROTO_TCP, TCP_KEEPIDLE, 10);
  set_option(number(), IPPROTO_TCP, TCP_KEEPINTVL, 4);
  set_option(number(), IPPROTO_TCP, TCP_KEEPCNT, 5);
}

Socket Socket::connect(const Address& address, Time deadline) {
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

bool Socket::flush() {
  if (outgoing_.empty()) return true;
  const ssize_t sent = ::send(number(), outgoing_.data(), outgoing_.size(), MSG_NOSIGNAL);
  if (sent < 0 && errno != EAGAIN && errno != EINTR)
    throw system_error("the connection broke", Code::connect);
  outgoing_.erase(outgoing_.begin(), outgoing_.begin() + std::max<ssize_t>(sent, 0));
  return outgoing_.empty();
}

bool Socket::read_up_to(std::size_t size_bytes) {
  std::array<std::byte, 4 * kib> block{};
  while (incoming_.size() < size_bytes) {
    const ssize_t got =
        recv(number(), block.data(), std::min(block.size(), size_bytes - incoming_.size()), 0);
    if (got == 0) throw Error(Code::connect, "the other side closed the connection");
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    if (got < 0) throw system_error("the connection broke", Code::connect);
    incoming_.insert(incoming_.end(), block.begin(), block.begin() + got);
  }
  return true;
}

std::optional<Bytes> Socket::receive(std::int64_t most_bytes) {
  Length length = 0;
  if (!read_up_to(sizeof length)) return std::nullopt;
  std::memcpy(&length, incoming_.data(), sizeof length);
  if (std::cmp_greater(length, most_bytes))
    throw Error(Code::limit, "a control message is over the limit of ", most_bytes, " bytes");
  if (!read_up_to(sizeof length + length)) return std::nullopt;
  incoming_.erase(incoming_.begin(), incoming_.begin() + sizeof length);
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
  if (address_.host == "0.0.0.0" || address_.host == "::") {  // Clients need one address to call.
    std::array<char, NI_MAXHOST> name{};
    gethostname(name.data(), name.size() - 1);
    const AddressList own = resolve(name.data(), 0, 0);
    address_.host = address_of(own->ai_addr, own->ai_addrlen).host;
  }
}

std::optional<Socket> Listener::accept() {
  Descriptor accepted(accept4(number(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!accepted) return std::nullopt;
  return Socket(std::move(accepted));
}

}  // namespace sluice::protocol::os

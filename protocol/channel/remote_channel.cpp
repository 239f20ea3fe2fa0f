#include "protocol/channel/remote_channel.hpp"

#include "protocol/wire/codec.hpp"

namespace sluice::internal {
namespace {

/// The last byte of each message says whether it is an ordinary message or announces a delivery.
constexpr std::byte plain_tag{0};
constexpr std::byte delivery_tag{1};

}  // namespace

void RemoteChannel::send(Bytes message) {
  message.push_back(plain_tag);
  send_message(std::move(message));
}

std::optional<Bytes> RemoteChannel::receive() {
  while (!is_client_end() || finish_fetches()) {
    auto message = receive_message();
    if (!message) break;
    if (message->empty()) throw Error(Code::invalid, "a message is malformed");
    const bool is_plain = message->back() == plain_tag;
    message->pop_back();
    if (is_plain) return message;
    const auto place = decode<Extent>(*message);
    if (!place.lies_within(std::ssize(staging_)))
      throw Error(Code::invalid, "a delivery lies outside the staging buffer");
    fetch(staging_.subspan(place.offset, place.size));
  }
  return std::nullopt;
}

void RemoteChannel::deliver(std::int64_t offset, std::span<const std::byte> payload) {
  Bytes message = encode(Extent{offset, std::ssize(payload)});
  message.push_back(delivery_tag);
  send_message(std::move(message));
  offer(payload);
}

}  // namespace sluice::internal

#include "protocol/wire/messages.hpp"

#include "protocol/wire/codec.hpp"

namespace sluice::internal {

Bytes encode_client_message(const ClientMessage& message) { return encode(message); }
ClientMessage decode_client_message(std::span<const std::byte> bytes) { return decode<ClientMessage>(bytes); }
Bytes encode_reply(const Reply& reply) { return encode(reply); }
Reply decode_reply(std::span<const std::byte> bytes) { return decode<Reply>(bytes); }
std::int64_t encoded_size(const Schema& schema) { return std::ssize(encode(schema)); }

}  // namespace sluice::internal

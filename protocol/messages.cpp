#include "protocol/messages.hpp"

#include "protocol/wire.hpp"

namespace sluice::protocol {

Bytes encode_note(const Note& note) { return encode(note); }
Note decode_note(std::span<const std::byte> bytes) { return decode<Note>(bytes); }
Bytes encode_reply(const Reply& reply) { return encode(reply); }
Reply decode_reply(std::span<const std::byte> bytes) { return decode<Reply>(bytes); }
std::int64_t encoded_size(const Schema& schema) { return std::ssize(encode(schema)); }

}  // namespace sluice::protocol

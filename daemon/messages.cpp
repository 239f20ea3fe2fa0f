#include "daemon/messages.hpp"

#include "protocol/wire.hpp"

namespace sluice::daemon {

bool has_pieces(const Call& call) {
  return std::holds_alternative<Hello>(call) || std::holds_alternative<DefineLayout>(call) ||
         std::holds_alternative<Round>(call);
}

Bytes encode_message(const Message& message) { return encode(message); }
Message decode_message(std::span<const std::byte> bytes) { return decode<Message>(bytes); }

}  // namespace sluice::daemon

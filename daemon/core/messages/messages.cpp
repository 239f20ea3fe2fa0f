#include "daemon/core/messages/messages.hpp"

#include <array>

#include "protocol/wire/codec.hpp"

namespace sluice::internal::daemon {

bool has_pieces(const Call& call) {
  return std::holds_alternative<OpenContext>(call) || std::holds_alternative<DefineLayout>(call) ||
         std::holds_alternative<Round>(call);
}

std::string_view activity_of(const Task& task) {
  constexpr std::array<std::string_view, std::variant_size_v<Call>> names{
      "connect", "plan layout", "define layout", "free",       "begin",      "write",  "spoil",
      "commit",  "close",       "disconnect",    "open input", "rendezvous", "errand", "declare"};
  const auto* call = std::get_if<Call>(&task);
  if (std::holds_alternative<FinalizeFile>(task)) return "seal";
  return call != nullptr ? names.at(call->index()) : "read";
}

Bytes encode_message(const Message& message) { return encode(message); }
Message decode_message(std::span<const std::byte> bytes) { return decode<Message>(bytes); }

}  // namespace sluice::internal::daemon

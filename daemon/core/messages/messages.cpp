#include "daemon/core/messages/messages.hpp"

#include <array>

#include "protocol/wire/codec.hpp"

namespace sluice::internal::daemon {

std::string_view activity_of(const Task& task) {
  return std::visit(Overloaded{[](const Call& call) { return kind_of(call).activity; },
                               [](const ReadSlab&) -> std::string_view { return "read"; },
                               [](const FinalizeFile&) -> std::string_view { return "finalize"; }},
                    task);
}

Bytes encode_message(const Message& message) { return encode(message); }
Message decode_message(std::span<const std::byte> bytes) { return decode<Message>(bytes); }

}  // namespace sluice::internal::daemon

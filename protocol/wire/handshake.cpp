#include "protocol/wire/handshake.hpp"

#include "protocol/base/units.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal {
namespace {

/// The start of every request, in every protocol version.
struct Preamble {
  std::string token;
  std::uint32_t version = 0;
};

/// Compares in constant time, wherever the first difference is.
bool is_same_secret(std::string_view given, std::string_view secret) {
  if (given.size() != secret.size()) return false;
  unsigned difference = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) difference |= static_cast<unsigned>(given[i] ^ secret[i]);
  return difference == 0;
}

}  // namespace

std::vector<std::string> transport_names() { return {"auto", "shm", "push", "pull", "tcp"}; }

std::string name_of(Transport transport) { return transport_names().at(static_cast<std::size_t>(transport)); }

Transport parse_transport(std::string_view text) {
  return static_cast<Transport>(parse_choice(text, transport_names()));
}

Bytes encode_endpoint_request(std::string_view token, const EndpointRequest& request) {
  Encoder encoder;
  encoder.put(Preamble{std::string(token), protocol_version});
  encoder.put(request);
  return encoder.take();
}

EndpointRequest decode_endpoint_request(std::string_view token, std::span<const std::byte> bytes) {
  Decoder decoder(bytes);
  const auto preamble = decoder.next<Preamble>();
  if (!is_same_secret(preamble.token, token)) {
    throw Error(Code::connect, "the daemon at that address does not know this token");
  }
  if (preamble.version != protocol_version) {
    throw Error(Code::mismatch, "the client speaks protocol version ", preamble.version,
                " and the daemon version ", protocol_version,
                "; use the library and the daemon of one Sluice release");
  }
  auto request = decoder.next<EndpointRequest>();
  decoder.finish();
  return request;
}

Bytes encode_endpoint_reply(const EndpointReply& reply) { return encode(reply); }
EndpointReply decode_endpoint_reply(std::span<const std::byte> bytes) { return decode<EndpointReply>(bytes); }

}  // namespace sluice::internal

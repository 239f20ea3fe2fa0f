#include "protocol/streams/description.hpp"

#include "protocol/wire/codec.hpp"

namespace sluice::internal {

Bytes encode_streams(const StreamDescription& description) {
  // Without any rules, a client and a daemon of any two versions agree.
  if (description.streams.empty() && description.fields.empty()) return {};
  Encoder encoder;
  encoder.put(stream_description_version);
  encoder.put(description);
  return encoder.take();
}

StreamDescription decode_streams(std::span<const std::byte> bytes) {
  if (bytes.empty()) return {};
  Decoder decoder(bytes);
  if (const auto version = decoder.next<std::uint32_t>(); version != stream_description_version) {
    throw Error(Code::connect, "the daemon describes its streams in version ", version,
                ", but this client library reads version ", stream_description_version,
                "; use a daemon and a library of the same release");
  }
  auto description = decoder.next<StreamDescription>();
  decoder.finish();
  return description;
}

}  // namespace sluice::internal

#include "protocol/streams/description.hpp"

#include "protocol/wire/codec.hpp"

namespace sluice::internal {

Bytes encode_streams(const std::vector<StreamRule>& streams) {
  if (streams.empty()) return {};  // Without streams, a client and a daemon of any two versions agree.
  Encoder encoder;
  encoder.put(stream_description_version);
  encoder.put(streams);
  return encoder.take();
}

std::vector<StreamRule> decode_streams(std::span<const std::byte> bytes) {
  if (bytes.empty()) return {};
  Decoder decoder(bytes);
  if (const auto version = decoder.next<std::uint32_t>(); version != stream_description_version) {
    throw Error(Code::connect, "the daemon describes its streams in version ", version,
                ", but this client library reads version ", stream_description_version,
                "; use a daemon and a library of the same release");
  }
  auto streams = decoder.next<std::vector<StreamRule>>();
  decoder.finish();
  return streams;
}

}  // namespace sluice::internal

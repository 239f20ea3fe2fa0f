#include "protocol/wire/codec.hpp"

namespace sluice::internal {

void Encoder::append(const void* data, std::size_t size_bytes) {
  const auto* first = static_cast<const std::byte*>(data);
  bytes_.insert(bytes_.end(), first, first + size_bytes);
}

void Decoder::require(bool condition) {
  if (!condition) throw Error(Code::invalid, "a message is malformed");
}

const std::byte* Decoder::take(std::size_t size_bytes) {
  require(size_bytes <= rest_.size());
  const std::byte* data = rest_.data();
  rest_ = rest_.subspan(size_bytes);
  return data;
}

}  // namespace sluice::internal

#include "client/staging/bulk_copy.hpp"

#include <cstring>

namespace sluice::client {

void bulk_copy(std::byte* to, const std::byte* from, std::int64_t size_bytes) {
  std::memcpy(to, from, size_bytes);
}

}  // namespace sluice::client

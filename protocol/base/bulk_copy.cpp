#include "protocol/base/bulk_copy.hpp"

#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace sluice::internal {
namespace {

#ifdef __x86_64__
constexpr std::int64_t line_bytes = 64;

/// Copies with streaming stores, which do not read their target first and leave the model's data in the
/// cache. The C library uses them only for copies far larger than a slab.
__attribute__((target("avx2"))) void stream(std::byte* to, const std::byte* from, std::int64_t size_bytes) {
  const auto head = static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(to) % line_bytes);
  std::memcpy(to, from, head);
  std::int64_t at = head;
  for (; at + line_bytes <= size_bytes; at += line_bytes) {
    // NOLINTBEGIN(portability-simd-intrinsics)
    const auto* source = reinterpret_cast<const __m256i*>(from + at);
    auto* target = reinterpret_cast<__m256i*>(to + at);
    _mm256_stream_si256(target, _mm256_loadu_si256(source));
    _mm256_stream_si256(target + 1, _mm256_loadu_si256(source + 1));
    // NOLINTEND(portability-simd-intrinsics)
  }
  _mm_sfence();
  std::memcpy(to + at, from + at, size_bytes - at);
}
#endif

}  // namespace

void bulk_copy(std::byte* to, const std::byte* from, std::int64_t size_bytes) {
#ifdef __x86_64__
  constexpr std::int64_t least_streamed_bytes = 8192;
  if (size_bytes >= least_streamed_bytes && __builtin_cpu_supports("avx2"))
    return stream(to, from, size_bytes);
#endif
  std::memcpy(to, from, size_bytes);
}

}  // namespace sluice::internal

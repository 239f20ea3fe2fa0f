#include "protocol/base/bulk_copy.hpp"

#include <algorithm>
#include <cstring>

#include "protocol/base/copy_chooser.hpp"
#include "protocol/base/simd.hpp"

namespace sluice::internal {
namespace {

/// A streamed copy ends with a fence, which a smaller one would not earn back.
constexpr std::int64_t least_streamed_bytes = 8 * kib;

void copy_by(CopyChooser::Method method, std::byte* to, const std::byte* from, std::int64_t size_bytes) {
  switch (method) {
    case CopyChooser::Method::stream: return simd::stream(to, from, size_bytes, 1);
    case CopyChooser::Method::stream_four_pages: return simd::stream(to, from, size_bytes, 4);
    case CopyChooser::Method::memcpy: std::memcpy(to, from, size_bytes);
  }
}

}  // namespace

void bulk_copy(std::byte* to, const std::byte* from, std::int64_t size_bytes) {
  if (size_bytes < least_streamed_bytes) return copy_by(CopyChooser::Method::memcpy, to, from, size_bytes);
  thread_local CopyChooser chooser;
  std::int64_t at = 0;
  while (chooser.is_in_trial() && size_bytes - at >= least_streamed_bytes) {
    const std::int64_t sample_bytes = std::min(size_bytes - at, CopyChooser::sample_bytes);
    const Time start = now();
    copy_by(chooser.method(), to + at, from + at, sample_bytes);
    chooser.note_sample(sample_bytes, now() - start);
    at += sample_bytes;
  }
  copy_by(chooser.method(), to + at, from + at, size_bytes - at);
  if (!chooser.is_in_trial()) chooser.note_copy(size_bytes - at);
}

}  // namespace sluice::internal

// libFuzzer's entry, for scripts/fuzz. SLUICE_FUZZ_TARGET names the target.
#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/programs/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const name = std::getenv("SLUICE_FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe)
  static const auto target = sluice::internal::fuzz::targets().at(name != nullptr ? name : "wire");
  target(std::as_bytes(std::span(data, size)));
  return 0;
}

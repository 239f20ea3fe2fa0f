// sluice-fuzz-replay TARGET FILE...: runs a target on each file, on every prefix of it and with each byte
// changed. A file is to be accepted unless its name starts with "bad".
#include <filesystem>
#include <iostream>

#include "protocol/platform/mpi/launch.hpp"
#include "protocol/platform/os/descriptor.hpp"
#include "tests/fuzz/programs/targets.hpp"

namespace {

using namespace sluice::internal;

void replay(sluice::internal::fuzz::Target target, const std::filesystem::path& path) {
  std::string text = os::read_file(path, mib);
  const auto input = std::as_writable_bytes(std::span(text));
  if (target(input) == path.filename().string().starts_with("bad"))
    throw std::logic_error("the verdict is wrong");
  for (std::size_t at = 0; at < input.size(); ++at) {
    target(input.first(at));
    input[at] ^= std::byte{0x81};
    target(input);
    input[at] ^= std::byte{0x81};
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::span arguments(argv, argc);
  const char* current = "usage: sluice-fuzz-replay TARGET FILE...";
  try {
    if (arguments.size() < 3) throw std::invalid_argument("too few arguments");
    for (const char* path : arguments.subspan(2))
      replay(sluice::internal::fuzz::targets().at(arguments[1]), current = path);
    if (mpi::is_running()) mpi::finish();
    std::cout << arguments.size() - 2 << " files replayed\n";
    return 0;
  } catch (const std::exception& error) {
    std::cerr << current << ": " << error.what() << '\n';
    return 1;
  }
}

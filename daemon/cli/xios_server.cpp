// `sluice serve` under the name that job scripts for XIOS use.
#include <iostream>

#include "daemon/cli/commands.hpp"
#include "protocol/platform/os/engine_library.hpp"

int main(int argc, char** argv) {
  using namespace sluice::internal;
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
    std::cerr << "usage: xios_server.exe [CONFIGURATION.yaml]\nFor more options, use 'sluice serve' in its "
                 "place.\n";
    return 2;
  }
  try {
    return os::load_engine<daemon::EngineCommands>().serve({argc == 2 ? argv[1] : ""}, "");
  } catch (const std::exception& error) {
    std::cerr << "sluice: " << error.what() << '\n';
    return 1;
  }
}

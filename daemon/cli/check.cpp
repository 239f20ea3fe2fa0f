#include <iostream>

#include "config/parser/load.hpp"
#include "daemon/cli/commands.hpp"

namespace sluice::internal::daemon {

int check(const ConfigFlags& config, const SampleFlags& sample) {
  const std::string meaning =
      config::explain(config::load(config::Sources::read(config.file, config.assignments)),
                      {sample.context, parse_calendar(sample.calendar), parse_date(sample.start)});
  std::cout << printable(config.file) << " is valid.\n" << meaning;
  return 0;
}

}  // namespace sluice::internal::daemon

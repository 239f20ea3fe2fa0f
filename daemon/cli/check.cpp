#include <iostream>

#include "config/parser/field_checks.hpp"
#include "config/parser/load.hpp"
#include "daemon/cli/commands.hpp"

namespace sluice::internal::daemon {

int check(const ConfigFlags& config, const SampleFlags& sample) {
  const config::Settings settings = config::load(config::Sources::read(config.file, config.assignments));
  if (!sample.fields.empty()) config::check_field_names(settings, sample.fields);
  const std::string meaning = config::explain(
      settings, {sample.context, parse_calendar(sample.calendar), parse_date(sample.start),
                 sample.end.empty() ? std::nullopt : std::optional(parse_moment(sample.end))});
  std::cout << printable(config.file) << " is valid.\n" << meaning;
  return 0;
}

}  // namespace sluice::internal::daemon

#include "config/xios/check.hpp"

#include <iostream>

#include "config/parser/field_checks.hpp"
#include "config/parser/load.hpp"
#include "daemon/cli/commands.hpp"

namespace sluice::internal::daemon {

namespace {

int check_xios_configuration(const std::string& path) {
  const auto [errors, summary] = xios::check_xml(path);
  for (const std::string& error : errors) std::cerr << "sluice: " << error << '\n';
  if (errors.empty()) std::cout << printable(path) << " is valid.\n" << summary;
  return errors.empty() ? 0 : 1;
}

}  // namespace

int check(const ConfigFlags& config, const SampleFlags& sample) {
  if (lowercase(config.file).ends_with(".xml")) return check_xios_configuration(config.file);
  const config::Settings settings = config::load(config::Sources::read(config.file, config.assignments));
  if (!sample.fields.empty()) config::check_field_names(settings, sample.fields);
  const std::string meaning = config::explain(
      settings, {sample.context, parse_calendar(sample.calendar), parse_date(sample.start),
                 sample.end.empty() ? std::nullopt : std::optional(parse_moment(sample.end))});
  std::cout << printable(config.file) << " is valid.\n" << meaning;
  return 0;
}

}  // namespace sluice::internal::daemon

#include "config/parser/reloading.hpp"

namespace sluice::internal::config {

void require_reloadable(const ServerSettings& running, const ServerSettings& wanted) {
  std::vector<std::string> keys;
  const auto compare = [&](const char* key, auto member) {
    if (std::invoke(member, running) != std::invoke(member, wanted)) keys.push_back(cat("server.", key));
  };
  compare("contact", &ServerSettings::contact);
  compare("listen", &ServerSettings::listen);
  compare("connect", &ServerSettings::connect);
  compare("backs_per_node", [](const ServerSettings& each) { return each.rank_counts.backs_per_node; });
  compare("crew_size", [](const ServerSettings& each) { return each.rank_counts.crew_size; });
  compare("services", &ServerSettings::services);
  compare("spare", &ServerSettings::spare_ranks);
  compare("memory", &ServerSettings::memory_bytes);
  compare("input.cache", &ServerSettings::cache_bytes);
  compare("input.sharing", &ServerSettings::sharing);
  if (keys.empty()) return;
  throw Error(Code::invalid, join(keys, " and "),
              " cannot change while the daemon serves. Undo that change, or ",
              running.services != wanted.services ? "use 'sluice service', or " : "", "restart the daemon");
}

}  // namespace sluice::internal::config

#pragma once

#include <string>

namespace sluice::internal::daemon {

/// Turns the status, as JSON, into Prometheus's text format. The names are public: see docs/operating.md.
std::string status_metrics(const std::string& json);

}  // namespace sluice::internal::daemon

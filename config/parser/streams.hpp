#pragma once

#include "config/parser/keys.hpp"
#include "protocol/streams/timetable.hpp"

namespace sluice::internal::config {

Key streams_section(std::vector<StreamRule>& streams);
/// What no single key can show, once all are read. Throws with the place in the YAML.
void check_streams(const std::vector<StreamRule>& streams);
/// Leaves out what is not enabled, and makes a stream of each entry that has its own offset.
void expand_streams(Settings& settings);

}  // namespace sluice::internal::config

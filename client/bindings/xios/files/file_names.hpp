#pragma once

#include "config/xios/calendar.hpp"
#include "config/xios/enabled_files.hpp"

namespace sluice::internal::xios {

/// The absolute path of a file or, if it is split, of the one that covers this span.
std::string path_of(const EnabledFile& file, const ModelCalendar& calendar, Instant start, Instant end);

}  // namespace sluice::internal::xios

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "protocol/base/basics.hpp"

/// Parses and formats values as people write them in YAML and in hints. The parsers throw Error.
namespace sluice::internal {

/// Parses "512MiB", "512 MB" (decimal), "1.5 G" (binary, as Slurm reads it) or a number of bytes.
std::int64_t parse_size(std::string_view text);
/// Parses a size that must be between `least_bytes` and limits::most_buffer_bytes.
std::int64_t parse_cap(std::string_view text, std::int64_t least_bytes);
/// Parses "10 ms", "1d", "1 h 30 min" or a number of seconds.
Duration parse_duration(std::string_view text);
/// Parses a duration that must not be zero.
Duration parse_interval(std::string_view text);
bool parse_flag(std::string_view text);
std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most);
/// Parses a floating-point number. It also accepts "nan", "inf" and Fortran's "1.0d20".
double parse_number(std::string_view text);

/// Returns the position of `text` among `choices`. The text may have any letter case.
std::size_t parse_choice(std::string_view text, const std::vector<std::string>& choices);

std::string format_size(std::int64_t size_bytes);
std::string format_duration(Duration duration);

}  // namespace sluice::internal

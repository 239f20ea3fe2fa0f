#pragma once

#include <map>
#include <span>
#include <string>

/// Code that reads what strangers, crashes or people have written. A target takes any bytes. It may refuse
/// them, but must not crash or hang, and throws std::logic_error if it accepts them and then contradicts
/// itself.
namespace sluice::internal::fuzz {

/// Tells whether the input was accepted.
using Target = bool (*)(std::span<const std::byte>);

/// By name, which is also the name of its folder in corpus/.
const std::map<std::string, Target>& targets();

}  // namespace sluice::internal::fuzz

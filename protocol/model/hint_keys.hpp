#pragma once

#include "protocol/model/file_options.hpp"

/// The hints that each call takes. The client checks against these, and the daemon's status lists them.
namespace sluice::internal::hint_keys {

using Keys = std::vector<std::string>;

inline Keys connect() { return {"contact", "wait_for", "timeout", "service", "buffer", "transport"}; }
inline Keys variable() { return Encoding::keys(); }
inline Keys lookup() { return {"wait_for"}; }
inline Keys inquire() { return {"wait_for", "refresh", "scope"}; }

inline Keys prefetch() {
  Keys keys = inquire();
  keys.insert(keys.end(), {"dims", "unpack", "missing"});
  return keys;
}

inline Keys collection() {
  Keys keys = FileOverrides::keys();
  keys.emplace_back("scope");
  return keys;
}

}  // namespace sluice::internal::hint_keys

#pragma once

#include "protocol/embedding.hpp"

namespace sluice::client {

/// Loads libsluice-engine, from beside this library or from the loader's path. It stays loaded.
const protocol::Embedding& load_engine();

}  // namespace sluice::client

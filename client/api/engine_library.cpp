#include "client/api/engine_library.hpp"

#include <dlfcn.h>

#include <filesystem>

namespace sluice::client {

using namespace protocol;

const Embedding& load_engine() {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&load_engine), &own);
  const auto beside = std::filesystem::path(own.dli_fname).replace_filename(Embedding::library);
  std::error_code error;
  void* library =
      dlopen(std::filesystem::exists(beside, error) ? beside.c_str() : Embedding::library, RTLD_NOW);
  void* entry = library != nullptr ? dlsym(library, Embedding::entry) : nullptr;
  if (entry == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps one message for each thread.
    throw Error(Code::connect,
                "cannot load the engine, which is installed with the daemon: ", printable(dlerror()));
  }
  const Embedding& embedding = *reinterpret_cast<const Embedding* (*)()>(entry)();
  if (std::string_view(embedding.version) != SLUICE_VERSION) {
    throw Error(Code::mismatch, Embedding::library, " is of Sluice ", embedding.version,
                ", and the client library of " SLUICE_VERSION);
  }
  return embedding;
}

}  // namespace sluice::client

#include "protocol/platform/os/engine_library.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "protocol/base/error.hpp"

namespace sluice::internal::os {
namespace {

constexpr const char* engine_library = "libsluice-engine.so";

std::string find_engine() {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&find_engine), &own);
  std::error_code error;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", error);
  // The name of a program, unlike that of a library, is whatever it was started as.
  const bool is_library = std::filesystem::path(own.dli_fname).filename().string().starts_with("libsluice");
  const std::filesystem::path folder = (is_library ? own.dli_fname : program).parent_path();
  for (const auto& path :
       {folder / engine_library, folder / SLUICE_LIBRARIES_FROM_PROGRAMS / engine_library}) {
    if (std::filesystem::exists(path, error)) return path;
  }
  return engine_library;
}

}  // namespace

const void* call_engine(const char* entry) {
  void* library = dlopen(find_engine().c_str(), RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, entry) : nullptr;
  if (function != nullptr) return reinterpret_cast<const void* (*)()>(function)();
  const char* cause = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps one for each thread.
  throw Error(Code::connect,
              "cannot load the engine, which is installed with the daemon: ", printable(cause));
}

void require_own_version(std::string_view version) {
  if (version != SLUICE_VERSION)
    throw Error(Code::mismatch, engine_library, " is of Sluice ", version,
                ", and what loads it of " SLUICE_VERSION);
}

}  // namespace sluice::internal::os

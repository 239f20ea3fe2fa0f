#include "client/api/boundary.hpp"

#include <filesystem>

#include "protocol/limits.hpp"

namespace sluice::client {
namespace {

constexpr bool is_code(int number, Code code) { return number == static_cast<int>(code); }
static_assert(is_code(SLUICE_EINVAL, Code::invalid) && is_code(SLUICE_EBADID, Code::unknown_id) &&
              is_code(SLUICE_EORDER, Code::out_of_order) && is_code(SLUICE_ERANGE, Code::range) &&
              is_code(SLUICE_EMISMATCH, Code::mismatch) && is_code(SLUICE_EEXIST, Code::exists) &&
              is_code(SLUICE_EIO, Code::io) && is_code(SLUICE_ECONNECT, Code::connect) &&
              is_code(SLUICE_ETIMEOUT, Code::timeout) && is_code(SLUICE_ELIMIT, Code::limit) &&
              is_code(SLUICE_EABORTED, Code::aborted) && is_code(SLUICE_ELOST, Code::lost) &&
              is_code(SLUICE_ESTOPPED, Code::stopped) && is_code(SLUICE_EMPI, Code::mpi) &&
              is_code(SLUICE_ENOMEM, Code::memory) && is_code(SLUICE_EINTERNAL, Code::internal));
static_assert(SLUICE_NONE == no_layout && SLUICE_NEXT == next_record && SLUICE_UNLIMITED == unlimited &&
              SLUICE_NONE == all_records);

thread_local std::string last_error;

}  // namespace

int report_exception() noexcept {
  const auto fail = [](Code code, const char* message) {
    last_error = message;
    return static_cast<int>(code);
  };
  try {
    throw;
  } catch (const Error& error) {
    return fail(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return fail(Code::memory, "out of memory");
  } catch (const std::exception& error) {
    return fail(Code::internal, error.what());
  }
}

std::string absolute_path(std::string_view path) {
  if (std::ssize(path) > limits::path_bytes) {
    throw Error(Code::limit, "the path is longer than the limit of ", limits::path_bytes, " bytes");
  }
  const std::filesystem::path given(path);
  if (!given.has_filename() || given.filename() == "." || given.filename() == "..") {
    throw Error(Code::invalid, "the path ", quote(path), " names no file");
  }
  std::error_code error;
  std::filesystem::path result;
  // ".." stays, since it may follow a symbolic link.
  for (const auto& part : std::filesystem::absolute(given, error)) {
    if (part != ".") result /= part;
  }
  if (error) throw Error(Code::io, "cannot find the working directory: ", error.message());
  return result;
}

}  // namespace sluice::client

const char* sluice_last_error() { return sluice::client::last_error.c_str(); }

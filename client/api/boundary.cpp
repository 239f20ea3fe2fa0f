#include "client/api/boundary.hpp"

#include <array>

#include "client/api/launch_daemon.hpp"

namespace sluice::internal::client {
namespace {

constexpr bool is_code(int number, Code code) { return number == static_cast<int>(code); }
static_assert(is_code(SLUICE_EINVAL, Code::invalid) && is_code(SLUICE_EBADID, Code::unknown_id) &&
              is_code(SLUICE_EORDER, Code::out_of_order) && is_code(SLUICE_ERANGE, Code::range) &&
              is_code(SLUICE_EMISMATCH, Code::mismatch) && is_code(SLUICE_EEXIST, Code::exists) &&
              is_code(SLUICE_EIO, Code::io) && is_code(SLUICE_ECONNECT, Code::connect) &&
              is_code(SLUICE_ETIMEOUT, Code::timeout) && is_code(SLUICE_ELIMIT, Code::limit) &&
              is_code(SLUICE_EABORTED, Code::aborted) && is_code(SLUICE_ELOST, Code::lost) &&
              is_code(SLUICE_ESTOPPED, Code::stopped) && is_code(SLUICE_EMPI, Code::mpi) &&
              is_code(SLUICE_ENOMEM, Code::memory) && is_code(SLUICE_EINTERNAL, Code::internal) &&
              is_code(SLUICE_EABSENT, Code::absent));
static_assert(SLUICE_NONE == no_layout && SLUICE_NEXT == next_record && SLUICE_UNLIMITED == unlimited &&
              SLUICE_NONE == all_records && SLUICE_FIELDS == fields_collection);

/// It has no destructor, because a program's static destructors may still call Sluice.
thread_local std::array<char, 16 * kib> last_error;

}  // namespace

void require_no_handler(const Context& context, std::string_view call) {
  if (!context.events().is_dispatching()) return;
  throw Error(Code::out_of_order, "an event handler may not call ", call,
              "; have it set a flag, and make the call after it has returned");
}

int report_exception(Notation notation) noexcept {
  const auto fail = [&](Code code, const char* message) {
    last_error[in_notation(message, notation).copy(last_error.data(), last_error.size() - 1)] = '\0';
    return static_cast<int>(code);
  };
  try {
    throw;
  } catch (const Error& error) {
    // The model would abort, and so kill a daemon that may still be closing other contexts' files.
    if (error.code() == Code::stopped) await_delayed_termination();
    return fail(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return fail(Code::memory, "out of memory");
  } catch (const std::exception& error) {
    return fail(Code::internal, error.what());
  }
}

}  // namespace sluice::internal::client

const char* sluice_last_error() { return sluice::internal::client::last_error.data(); }

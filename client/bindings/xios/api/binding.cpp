#include "client/bindings/xios/api/binding.hpp"

#include <algorithm>
#include <cstdio>
#include <thread>

namespace sluice::internal::xios {

using namespace std::chrono_literals;

const ModelCalendar& ModelContext::calendar() {
  if (!definitions->calendar().has("type"))
    throw Error(Code::out_of_order, "context ", quote(id()),
                " has no calendar yet; call xios_define_calendar first");
  return calendar_cache ? *calendar_cache : calendar_cache.emplace(definitions->calendar());
}

ModelRun& ModelContext::running() const {
  if (run) return *run;
  throw Error(
      Code::out_of_order, "context ", quote(id()),
      is_finalized ? " has been finalized" : " is not running yet; call xios_close_context_definition first");
}

void ModelContext::finalize() {
  if (run) call("xios_context_finalize", [&](client::Context& /*context*/) { run->finish(); });
  is_finalized = true;
  const int code = sluice_disconnect(std::exchange(connection, nullptr));
  run.reset();
  check(code);
}

void ModelContext::check(int code) {
  if (code != SLUICE_OK) throw Error(static_cast<Code>(code), sluice_last_error());
}

std::unique_ptr<Binding>& Binding::instance() {
  // It is never destroyed, because at exit MPI may be gone.
  static auto& binding = *new std::unique_ptr<Binding>;
  return binding;
}

Binding& Binding::get() {
  if (!instance()) throw Error(Code::out_of_order, "it must come between xios_initialize and xios_finalize");
  return *instance();
}

ModelContext& Binding::context(std::string_view id) {
  const auto found = contexts.find(id);
  if (found != contexts.end()) return found->second;
  std::vector<std::string> ids;
  for (const auto& entry : contexts) ids.push_back(entry.first);
  throw Error(Code::unknown_id, "there is no context ", quote(id), nearest_name(id, ids));
}

ModelContext& Binding::current() const {
  if (current_context == nullptr)
    throw Error(Code::out_of_order, "there is no current context; call xios_context_initialize first");
  return *current_context;
}

void end_launch(const Failure& failure) {
  const Binding* const binding = Binding::instance().get();
  const auto have_all_come = [&](Duration patience) {
    return binding != nullptr &&
           !attempt([&] { binding->ranks.start_barrier().wait(now() + patience, "the other ranks"); });
  };
  // A rank that has only heard of another's failure leaves the message to that one, whose exit ends the
  // launch.
  if (failure.code == Code::aborted) std::this_thread::sleep_for(3s);
  const bool is_everywhere = have_all_come(1s);
  if (!is_everywhere || binding->ranks.rank() == 0)
    std::fputs(("sluice: " + failure.message + '\n').c_str(), stderr);
  if (is_everywhere) {
    for (const auto& [id, context] : binding->contexts) {
      if (context.connection != nullptr) sluice_disconnect(context.connection);
    }
    have_all_come(10s);
  }
  // The client library aborts the contexts that are left, so that the daemon closes their files.
  std::exit(EXIT_FAILURE);  // NOLINT(concurrency-mt-unsafe)
}

void give_text(std::string_view text, char* out, int length) {
  if (std::ssize(text) > length)
    throw Error(Code::invalid, "the text ", quote(text), " does not fit a variable of ", length,
                " characters");
  std::fill(std::ranges::copy(text, out).out, out + length, ' ');
}

Element& element_of(Element* handle) {
  if (handle == nullptr)
    throw Error(Code::unknown_id, "the handle has not been set by xios_get_handle or xios_add_child");
  return *handle;
}

}  // namespace sluice::internal::xios

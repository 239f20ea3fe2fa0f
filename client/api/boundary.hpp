#pragma once

#include <sluice/sluice.h>

#include "client/context/context.hpp"

/// What every public call does: check its pointers, find its context, and turn exceptions into codes.
namespace sluice::client {

/// Keeps the message for sluice_last_error, and gives the code. Call it in a handler.
int report_exception() noexcept;
Context& context_at(sluice_context* handle);
std::string absolute_path(std::string_view path);

template <class Action>
int guarded(const Action& action) noexcept {
  try {
    action();
    return SLUICE_OK;
  } catch (const std::exception&) {
    return report_exception();
  }
}

template <class Action>
int on_context(sluice_context* handle, std::string_view call, const Action& action) noexcept {
  return guarded([&] {
    Context& context = context_at(handle);
    const Context::Entry entry(context, call);
    action(context);
  });
}

template <class T>
T* required(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw Error(Code::invalid, name, " is NULL");
  return pointer;
}

inline void give(sluice_ticket* out, Ticket ticket) {
  if (out != nullptr) *out = ticket;
}

}  // namespace sluice::client

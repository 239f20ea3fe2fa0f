// The calls that send and receive fields. A field is given by its handle or, if that is null, by its id.
#include "client/bindings/xios/api/binding.hpp"

namespace sluice::internal::xios {
namespace {

struct FoundField {
  const ModelContext& context;
  ModelRun& run;
  const ActiveField* active;
};

FoundField find_field(const Element* handle, std::string_view id) {
  Binding& binding = Binding::get();
  const ModelContext& context = handle != nullptr ? binding.context_of(*handle) : binding.current();
  ModelRun& run = context.running();
  return {context, run, handle != nullptr ? run.find(*handle) : run.find(id)};
}

/// Runs `action` as a call on the field's context, and names the field in an error.
template <class Action>
void call_on(const FoundField& field, const char* call, const Element* handle, std::string_view id,
             const Action& action) {
  const auto failure =
      attempt([&] { field.context.call(call, [&](client::Context& /*connected*/) { action(); }); });
  if (failure)
    throw Error(failure->code, "field ", quote(handle != nullptr ? handle->id() : id), ": ",
                failure->message);
}

}  // namespace

extern "C" {

/// The first half of xios_send_field. It spares the model the copy of a slice that nothing wants.
SLUICE_API bool sluice_xios_is_wanted(Element* handle, const char* id, int length) {
  return guarded("xios_send_field",
                 [&] { return find_field(handle, text_of(id, length)).active != nullptr; });
}

/// The field is wanted. `bytes` is the size of one value. `tile` may be absent.
SLUICE_API void sluice_xios_send(Element* handle, const char* id, int length, const std::byte* data,
                                 int bytes, int rank, const std::int64_t* shape, const int* tile) {
  constexpr const char* call = "xios_send_field";
  guarded(call, [&] {
    const FoundField field = find_field(handle, text_of(id, length));
    // XIOS takes the tile -1 for the whole array.
    const bool is_tile = tile != nullptr && *tile != -1;
    call_on(field, call, handle, text_of(id, length), [&] {
      field.run.send(*field.active, {data, bytes == 4 ? Type::f32 : Type::f64, {shape, shape + rank}},
                     is_tile ? std::optional<std::int64_t>(*tile) : std::nullopt);
    });
  });
}

SLUICE_API void sluice_xios_receive(Element* handle, const char* id, int length, std::byte* data, int bytes,
                                    int rank, const std::int64_t* shape) {
  constexpr const char* call = "xios_recv_field";
  guarded(call, [&] {
    const FoundField field = find_field(handle, text_of(id, length));
    call_on(field, call, handle, text_of(id, length), [&] {
      field.run.receive(field.active, {data, bytes == 4 ? Type::f32 : Type::f64, {shape, shape + rank}});
    });
  });
}

SLUICE_API bool sluice_xios_is_active(Element* handle, const char* id, int length, bool in_this_step) {
  return guarded("xios_field_is_active", [&] {
    // NEMO asks before it has initialized its context, and nothing is active then.
    if (handle == nullptr && !Binding::get().current().run) return false;
    const ActiveField* field = find_field(handle, text_of(id, length)).active;
    if (field == nullptr || !in_this_step) return field != nullptr;
    return (field->sent != nullptr ? field->sent : field->values.node)->wants(0);
  });
}
}

}  // namespace sluice::internal::xios

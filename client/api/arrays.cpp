// The calls that take a model's array: flat from C, and with its shape from the bindings.
#include <sluice/bindings.h>

#include <algorithm>

#include "client/api/boundary.hpp"
#include "client/api/hints.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/platform/mpi/info.hpp"
#include "protocol/platform/os/path.hpp"

using namespace sluice::internal;
using namespace sluice::internal::client;

namespace {

/// If `check` throws, the put fails with that cause, and so does its frame or window.
template <class Check>
void before_put(VariableOwner& owner, Id var, const Check& check) {
  if (const auto cause = attempt([&] { check(owner.item_of(var)); })) owner.refuse_put(var, *cause);
}

int put_whole(sluice_context* context, Id var, int type, const void* data, Lengths lengths) {
  return on_context(context, "sluice_put", [&](Session& session) {
    VariableOwner& owner = session.owner_of_variable(var);
    if (lengths.size() > 1)
      before_put(owner, var, [&](const auto& item) { item.target.packer->shape().check(lengths); });
    owner.put(var, type, data, count_elements(lengths));
  });
}

int put_part(sluice_context* context, Id var, const char* dims, const int64_t* starts, const int64_t* counts,
             int type, const void* data, Lengths lengths) {
  return on_context(context, "sluice_put_hyperslab", [&](Session& session) {
    VariableOwner& owner = session.owner_of_variable(var);
    owner.put_hyperslab(
        var, [&] { return selections(required(dims, "dims"), starts, counts); }, type, data, lengths);
  });
}

/// `type` is the type of the caller's pointer, which only a binding knows.
int reserve_buffer(sluice_context* context, Id var, std::optional<int> type, Lengths lengths, void** data) {
  return on_context<Order::reserving>(context, "sluice_reserve", [&](Session& session) {
    VariableOwner& owner = session.owner_of_variable(var);
    before_put(owner, var, [&](const Collection::Item& item) {
      *required(data, "data") = nullptr;
      if (type && type_from_code(*type) != item.variable.type) {
        throw Error(Code::invalid, "the pointer must have the type of the variable, which is ",
                    name_of(item.variable.type));
      }
      item.target.packer->shape().check(lengths);
    });
    *data = owner.reserve(var, count_elements(lengths));
  });
}

}  // namespace

int sluice_put(sluice_context* context, sluice_id var, int type, const void* data, int64_t count) {
  return put_whole(context, var, type, data, Lengths(&count, 1));
}

int sluice_put_hyperslab(sluice_context* context, sluice_id var, const char* dims, const int64_t* starts,
                         const int64_t* counts, int type, const void* data, int64_t count) {
  return put_part(context, var, dims, starts, counts, type, data, Lengths(&count, 1));
}

int sluice_binding_put(sluice_context* context, sluice_id var, const char* dims, const int64_t* starts,
                       const int64_t* counts, int type, const void* data, int ndims, const int64_t* shape) {
  return dims == nullptr ? put_whole(context, var, type, data, Lengths(shape, ndims))
                         : put_part(context, var, dims, starts, counts, type, data, Lengths(shape, ndims));
}

int sluice_get(sluice_context* context, sluice_id field, int type, void* data, int64_t count) {
  return sluice_binding_get(context, field, type, data, 1, &count);
}

int sluice_binding_get(sluice_context* context, sluice_id field, int type, void* data, int ndims,
                       const int64_t* shape) {
  return on_context(context, "sluice_get",
                    [&](Streams& streams) { streams.get(field, type, data, Lengths(shape, ndims)); });
}

int sluice_reserve(sluice_context* context, sluice_id var, int64_t count, void** data) {
  return reserve_buffer(context, var, std::nullopt, Lengths(&count, 1), data);
}

int sluice_binding_reserve(sluice_context* context, sluice_id var, int type, int ndims, const int64_t* shape,
                           void** data) {
  return reserve_buffer(context, var, type, Lengths(shape, ndims), data);
}

int sluice_binding_refuse_put(sluice_context* context, sluice_id var, const char* cause) {
  return on_context(context, "sluice_put", [&](Session& session) {
    VariableOwner& owner = session.owner_of_variable(var);
    before_put(owner, var, [&](const auto& /*item*/) {
      throw Error(Code::invalid, printable(required(cause, "cause")));
    });
  });
}

int sluice_binding_prefetch(sluice_context* context, const char* path, const char* var, int64_t record,
                            const char* dims, const int64_t* starts, const int64_t* counts, sluice_id layout,
                            int type, void* data, int ndims, const int64_t* shape, MPI_Info hints,
                            sluice_ticket* ticket) {
  return on_context(context, "sluice_prefetch", [&](Context& self) {
    required(ticket, "ticket");
    ReadTarget target{os::absolute_path(required(path, "path")), required(var, "var"), record,
                      selections(required(dims, "dims"), starts, counts)};
    if (std::ssize(*target.variable) > limits::path_bytes)
      throw Error(Code::limit, "the variable's name is longer than the limit of ", limits::path_bytes,
                  " bytes");
    const ReadOptions options = parse_read_hints(mpi::read_hints(hints), type_from_code(type));
    const Destination destination{
        layout, static_cast<std::byte*>(data), count_elements(Lengths(shape, ndims)), {shape, shape + ndims}};
    *ticket = self.prefetch(std::move(target), options, destination);
  });
}

int sluice_binding_missing_value(sluice_context* context, sluice_id var, void* value) {
  return guarded([&] {
    std::ranges::copy(session_at(context).owner_of_variable(var).item_of(var).fill,
                      static_cast<std::byte*>(required(value, "value")));
  });
}

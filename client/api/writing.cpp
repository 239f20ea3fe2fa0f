// The public calls for layouts, collections, frames and tickets. The puts are in arrays.cpp.
#include <sluice/bindings.h>

#include "client/api/boundary.hpp"
#include "client/api/hints.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"
#include "protocol/model/string_variables.hpp"
#include "protocol/platform/mpi/info.hpp"
#include "protocol/platform/os/path.hpp"

using namespace sluice::internal;
using namespace sluice::internal::client;

namespace {

/// Checks a caller's array of `count` items with `width` values each, and returns it as a span.
std::span<const std::int64_t> array(const std::int64_t* values, std::int64_t count, std::size_t width,
                                    std::string_view name) {
  if (count < 0 || count > limits::variable_bytes)
    throw Error(Code::invalid, name, " cannot have ", count, " entries");
  if (count == 0) return {};
  return {required(values, name), count * width};
}

}  // namespace

int sluice_free(sluice_context* context, sluice_id id) {
  return on_context(context, "sluice_free", [&](Session& session) { session.owner_of(id).free(id); });
}

int sluice_layout_blocks(sluice_context* context, const char* dims, const int64_t* shape, int64_t nblocks,
                         const int64_t* starts, const int64_t* counts, const int64_t* halo,
                         sluice_id* layout) {
  return on_context(context, "sluice_layout_blocks", [&](Context& self) {
    const Id id = self.define_layout([&] {
      required(layout, "layout");
      const auto dimensions = layout_dimensions(required(dims, "dims"), required(shape, "shape"));
      auto cells = Cells::from_blocks(dimensions, array(starts, nblocks, dimensions.size(), "starts"),
                                      array(counts, nblocks, dimensions.size(), "counts"));
      return Layout(std::make_shared<Cells>(std::move(cells)), paddings(dims, halo, halo));
    });
    *layout = id;
  });
}

int sluice_layout_indices(sluice_context* context, const char* dims, const int64_t* shape, int64_t n,
                          const int64_t* indices, sluice_id* layout) {
  return on_context(context, "sluice_layout_indices", [&](Context& self) {
    const Id id = self.define_layout([&] {
      required(layout, "layout");
      auto cells = Cells::from_indices(layout_dimensions(required(dims, "dims"), required(shape, "shape")),
                                       array(indices, n, 1, "indices"));
      return Layout(std::make_shared<Cells>(std::move(cells)), {});
    });
    *layout = id;
  });
}

int sluice_binding_refuse_layout(sluice_context* context, const char* cause) {
  return on_context(context, "sluice_layout_blocks", [&](Context& self) {
    self.define_layout([&]() -> Layout { throw Error(Code::invalid, printable(required(cause, "cause"))); });
  });
}

int sluice_layout_view(sluice_context* context, sluice_id layout, const char* order, const int64_t* pad_low,
                       const int64_t* pad_high, sluice_id* view) {
  return on_context(context, "sluice_layout_view", [&](Context& self) {
    required(view, "view");
    *view = self.define_view(layout, paddings(required(order, "order"), pad_low, pad_high));
  });
}

int sluice_def_collection(sluice_context* context, const char* name, MPI_Info hints, sluice_id* collection) {
  return on_context(context, "sluice_def_collection", [&](Context& self) {
    required(collection, "collection");
    const CollectionHints parsed = parse_collection_hints(mpi::read_hints(hints));
    *collection = self.define_collection(required(name, "name"), parsed.file, parsed.scope);
  });
}

int sluice_def_dim(sluice_context* context, sluice_id collection, const char* name, int64_t length) {
  return on_context(context, "sluice_def_dim", [&](Session& session) {
    session.owner_of_collection(collection).define_dimension(collection, {required(name, "name"), length});
  });
}

int sluice_def_var(sluice_context* context, sluice_id collection, const char* name, int type,
                   const char* dims, sluice_id layout, sluice_id* var) {
  return on_context(context, "sluice_def_var", [&](Session& session) {
    required(var, "var");
    required(name, "name");
    required(dims, "dims");
    VariableOwner& owner = session.owner_of_collection(collection);
    const Type stored = type == SLUICE_STRING ? Type::text : type_from_code(type);
    *var = owner.define_variable(collection, name, stored, dims, layout);
    if (type != SLUICE_STRING) return;
    for (const Attribute& attribute : string_attributes()) owner.set_attribute(*var, attribute);
  });
}

int sluice_set_var_hints(sluice_context* context, sluice_id var, MPI_Info hints) {
  return on_context(context, "sluice_set_var_hints", [&](Session& session) {
    const Encoding encoding = parse_variable_hints(mpi::read_hints(hints));
    session.owner_of_variable(var).set_encoding(var, encoding);
  });
}

int sluice_put_att(sluice_context* context, sluice_id target, const char* name, int type, int64_t n,
                   const void* values) {
  return on_context(context, "sluice_put_att", [&](Session& session) {
    required(name, "name");
    if (values == nullptr && n == 0) return session.owner_of(target).remove_attribute(target, name);
    const Type checked = type_from_code(type);
    if (n < 0) throw Error(Code::invalid, "attribute ", quote(name), " cannot have ", n, " values");
    if (n > limits::attribute_bytes / size_of(checked)) {
      throw Error(Code::limit, "attribute ", quote(name), " is over the limit of ",
                  format_size(limits::attribute_bytes));
    }
    const auto* first = static_cast<const std::byte*>(required(values, "values"));
    const Attribute attribute{name, checked, Bytes(first, first + n * size_of(checked))};
    session.owner_of(target).set_attribute(target, attribute);
  });
}

int sluice_begin(sluice_context* context, sluice_id collection, const char* path, int64_t record) {
  return on_context(context, "sluice_begin", [&](Context& self) {
    self.begin(collection, os::absolute_path(required(path, "path")), record);
  });
}

int sluice_fail_frame(sluice_context* context, sluice_id collection, const char* reason) {
  return on_context(context, "sluice_fail_frame", [&](Context& self) {
    self.fail_frame(collection, reason != nullptr ? reason : "no reason was given");
  });
}

int sluice_commit(sluice_context* context, sluice_id collection, sluice_ticket* ticket) {
  return on_context(context, "sluice_commit", [&](Context& self) {
    set_ticket(ticket, self.commit(collection));
    self.raise_overlooked_refusal();
  });
}

int sluice_close_file(sluice_context* context, sluice_id collection, sluice_ticket* ticket) {
  return on_context(context, "sluice_close_file",
                    [&](Context& self) { set_ticket(ticket, self.close_file(collection)); });
}

int sluice_wait(sluice_context* context, sluice_ticket ticket) {
  return on_context<Order::any>(context, "sluice_wait",
                                [&](Context& self) { self.wait_with_handlers(ticket); });
}

int sluice_test(sluice_context* context, sluice_ticket ticket, int* done) {
  return on_context<Order::any>(context, "sluice_test", [&](Context& self) {
    *required(done, "done") = 0;
    if (!self.test(ticket)) return;
    *done = 1;
    self.report(ticket);
  });
}

// The calls that start and end the model's part of a launch, and its contexts.
#include <filesystem>

#include "client/bindings/xios/api/binding.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/platform/mpi/info.hpp"
#include "protocol/platform/mpi/launch.hpp"
#include "protocol/platform/os/descriptor.hpp"
#include "protocol/platform/os/environment.hpp"
#include "protocol/wire/codec.hpp"
#include "protocol/wire/contact.hpp"

namespace sluice::internal::xios {
namespace {

constexpr const char* xml_path = "iodef.xml";

mpi::Communicator own_copy(MPI_Comm ranks) {
  return mpi::Communicator::duplicate(ranks, ClientDefaults{}.timeout,
                                      "the other ranks to call xios_initialize");
}

/// Collective. Only rank 0 touches the file system.
void load_xml(Binding& binding) {
  Contexts contexts = read_xml(xml_path, [&](const std::string& path) {
    std::string text;
    binding.ranks.together([&] {
      if (binding.ranks.rank() == 0) text = os::read_file(path, limits::xml_bytes);
    });
    return binding.xml_texts[path] = decode<std::string>(binding.ranks.broadcast(encode(text), 0));
  });
  // As in XIOS, the last one is current until the model chooses.
  for (auto& definitions : contexts) {
    binding.current_context = &binding.contexts[definitions->context().id()];
    binding.current_context->definitions = std::move(definitions);
  }
}

/// The value of a flag in the context "xios".
bool setting(const Binding& binding, std::string_view id) {
  const auto own = binding.contexts.find("xios");
  const Element* variable =
      own != binding.contexts.end() ? own->second.definitions->find(kind_named("variable"), id) : nullptr;
  return variable != nullptr &&
         placing_errors(variable->place(), [&] { return parse_logical(variable->content); });
}

/// Collective over the launch. Gives the ranks of this program.
MPI_Comm join_launch(Binding& binding) {
  MPI_Comm program = MPI_COMM_NULL;
  ModelContext::check(sluice_init(&program));
  binding.has_called_init = true;
  return program;
}

bool environment_names_daemon() { return !os::environment_value("SLUICE_CONTACT").empty(); }

/// Collective. As in XIOS, a model without a server in its launch writes its files itself, unless it can find
/// a daemon.
void choose_contact(Binding& binding) {
  int has_daemon = 0;
  ModelContext::check(sluice_binding_has_daemon(&has_daemon));
  std::error_code ignored;
  const bool finds_daemon =
      binding.ranks.rank() == 0 &&
      (has_daemon != 0 || environment_names_daemon() ||
       (setting(binding, "using_server") && std::filesystem::exists(default_contact(), ignored)));
  // The ranks may see different files, so the first decides for all.
  if (!decode<bool>(binding.ranks.broadcast(encode(finds_daemon), 0)))
    binding.hints = {{"contact", "attached"}};
}

void initialize(std::string_view id, std::optional<MPI_Comm> given) {
  if (Binding::instance()) throw Error(Code::out_of_order, "it has already been called");
  auto fresh = std::make_unique<Binding>();
  int comparison = MPI_UNEQUAL;
  if (given) MPI_Comm_compare(*given, MPI_COMM_WORLD, &comparison);
  if (!given || comparison != MPI_UNEQUAL) {
    // One program may run several models, which XIOS tells apart by their ids.
    fresh->ranks = own_copy(join_launch(*fresh)).split(static_cast<int>(stable_hash(id) % INT32_MAX));
  } else {
    fresh->ranks = own_copy(*given);
  }
  Binding& binding = *(Binding::instance() = std::move(fresh));
  load_xml(binding);
  const bool wants_server = setting(binding, "using_server");
  const bool names_daemon = environment_names_daemon();
  if (setting(binding, "using_oasis") && (!given || (wants_server && !names_daemon))) {
    throw Error(
        Code::invalid,
        "'using_oasis' is true, but Sluice's server is no component of OASIS, and Sluice does not start the "
        "coupler. Pass the communicator from OASIS as local_comm, and either set 'using_server' to false, or "
        "start 'sluice serve' in a launch of its own and name its contact file in SLUICE_CONTACT");
  }
  if (!binding.has_called_init && wants_server && !names_daemon) join_launch(binding);
  choose_contact(binding);
}

void finalize_contexts() {
  for (auto& [id, context] : Binding::get().contexts) {
    if (context.connection != nullptr) context.finalize();
  }
}

void initialize_context(const std::string& id, MPI_Comm ranks) {
  Binding& binding = Binding::get();
  ModelContext& context = binding.contexts[id];
  if (context.connection != nullptr)
    throw Error(Code::out_of_order, "context ", quote(id), " is already initialized");
  if (context.is_finalized) {
    binding.former_definitions.push_back(std::move(context.definitions));
    context = {};
    for (auto& each :
         read_xml(xml_path, [&](const std::string& path) { return binding.xml_texts.at(path); })) {
      if (each->context().id() == id) context.definitions = std::move(each);
    }
  }
  if (!context.definitions) context.definitions = std::make_unique<Definitions>(id);
  const mpi::Info hints(binding.hints);
  ModelContext::check(
      sluice_connect(ranks, replace_all(id, "/", "_").c_str(), hints.handle(), &context.connection));
  binding.current_context = &context;
  // A model that ends MPI without xios_finalize still gets its last records.
  mpi::call_at_finalize([] {
    if (Binding::instance()) guarded("MPI_Finalize", finalize_contexts);
  });
}

}  // namespace

extern "C" {

/// Either communicator may be absent.
SLUICE_API void sluice_xios_initialize(const char* id, int length, const MPI_Fint* local,
                                       MPI_Fint* returned) {
  guarded("xios_initialize", [&] {
    int has_started = 0;
    MPI_Initialized(&has_started);
    const bool has_ranks = local != nullptr && has_started != 0 && MPI_Comm_f2c(*local) != MPI_COMM_NULL;
    initialize(text_of(id, length), has_ranks ? std::optional(MPI_Comm_f2c(*local)) : std::nullopt);
    if (returned == nullptr) return;
    MPI_Comm ranks = own_copy(Binding::get().ranks.handle()).release();
    mpi::copy_error_handler(ranks);
    *returned = MPI_Comm_c2f(ranks);
  });
}

SLUICE_API void sluice_xios_finalize() {
  guarded("xios_finalize", [] {
    finalize_contexts();
    const bool has_called_init = Binding::get().has_called_init;
    Binding::instance().reset();
    if (has_called_init) ModelContext::check(sluice_finalize());
  });
}

SLUICE_API void sluice_xios_init_server() {
  guarded("xios_init_server", [] { ModelContext::check(sluice_serve(nullptr)); });
}

SLUICE_API void sluice_xios_context_initialize(const char* id, int length, MPI_Fint ranks) {
  guarded("xios_context_initialize",
          [&] { initialize_context(std::string(text_of(id, length)), MPI_Comm_f2c(ranks)); });
}

SLUICE_API bool sluice_xios_context_is_initialized(const char* id, int length) {
  return guarded("xios_context_is_initialized", [&] {
    const auto found = Binding::get().contexts.find(text_of(id, length));
    return found != Binding::get().contexts.end() && found->second.connection != nullptr;
  });
}

SLUICE_API void sluice_xios_close_context_definition() {
  constexpr const char* call = "xios_close_context_definition";
  guarded(call, [] {
    ModelContext& context = Binding::get().current();
    if (context.connection == nullptr || context.run) {
      throw Error(Code::out_of_order, "context ", quote(context.id()),
                  context.run ? " has already been closed"
                              : " is not initialized; call xios_context_initialize first");
    }
    context.call(call, [&](client::Context& connected) {
      context.run = std::make_unique<ModelRun>(connected, *context.definitions);
    });
    context.inheritance = Element::Inheritance::references;
  });
}

SLUICE_API void sluice_xios_context_finalize() {
  guarded("xios_context_finalize", [] {
    ModelContext& context = Binding::get().current();
    if (context.connection == nullptr)
      throw Error(Code::out_of_order, "context ", quote(context.id()),
                  context.is_finalized ? " has already been finalized" : " is not initialized");
    context.finalize();
  });
}

SLUICE_API void sluice_xios_set_current_context(Element* handle) {
  guarded("xios_set_current_context",
          [&] { Binding::get().current_context = &Binding::get().context_of(element_of(handle)); });
}

SLUICE_API Element* sluice_xios_current_context() {
  return guarded("xios_get_current_context", [] { return &Binding::get().current().definitions->context(); });
}
}

}  // namespace sluice::internal::xios

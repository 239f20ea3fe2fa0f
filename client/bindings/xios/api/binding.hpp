#pragma once

#include <sluice/bindings.h>

#include "client/bindings/xios/run/model_run.hpp"
#include "config/xios/xml_reader.hpp"
#include "protocol/platform/mpi/communicator.hpp"
#include "protocol/platform/os/float_modes.hpp"

/// What the calls behind the Fortran modules share. XIOS's calls return no status, so an error ends the
/// launch.
namespace sluice::internal::xios {

/// One context of the XML, and how far the model has taken it.
struct ModelContext {
  std::unique_ptr<Definitions> definitions;
  sluice_context* connection = nullptr;  ///< From xios_context_initialize to xios_context_finalize.
  std::unique_ptr<ModelRun> run{};       ///< From xios_close_context_definition to xios_context_finalize.
  bool is_finalized = false;
  /// What the getters see. It grows with xios_solve_inheritance, and when the definition is closed.
  Element::Inheritance inheritance = Element::Inheritance::none;
  std::optional<ModelCalendar> calendar_cache{};

  [[nodiscard]] const std::string& id() const { return definitions->context().id(); }
  const ModelCalendar& calendar();
  /// Throws unless the context is between xios_close_context_definition and xios_context_finalize.
  [[nodiscard]] ModelRun& running() const;
  /// Runs `action` with the client library's context, as one of that library's calls.
  template <class Action>
  void call(const char* name, const Action& action) const {
    check(sluice_binding_run(
        connection, SLUICE_VERSION, name,
        [](void* context, const void* own) {
          (*static_cast<const Action*>(own))(*static_cast<client::Context*>(context));
        },
        &action));
  }
  /// Writes the last records, and disconnects.
  void finalize();

  /// Throws the client library's error, if `code` is one.
  static void check(int code);
};

/// The state of the process from xios_initialize to xios_finalize.
struct Binding {
  mpi::Communicator ranks;  ///< Those of the model.
  bool has_called_init = false;
  std::vector<Hint> hints{};
  std::map<std::string, std::string> xml_texts{};  ///< By path.
  std::map<std::string, ModelContext, std::less<>> contexts{};
  /// The definitions of contexts that have been initialized again, to which the model may still have handles.
  std::vector<std::unique_ptr<Definitions>> former_definitions{};
  ModelContext* current_context = nullptr;

  /// Throws before xios_initialize.
  static Binding& get();
  static std::unique_ptr<Binding>& instance();
  /// Throws, with the nearest id, if there is none.
  ModelContext& context(std::string_view id);
  [[nodiscard]] ModelContext& current() const;
  ModelContext& context_of(const Element& element) { return context(element.definitions().context().id()); }
};

/// Prints the message once, closes the files with their complete records, and exits with the status 1.
[[noreturn]] void end_launch(const Failure& failure);

/// Runs one of the model's calls.
template <class Action>
auto guarded(std::string_view call, const Action& action) noexcept {
  const FloatTrapsOff traps_off;
  try {
    return action();
  } catch (const Error& error) {
    end_launch({error.code(), cat(call, ": ", error.what())});
  } catch (const std::exception& error) {
    end_launch({Code::internal, cat(call, ": ", error.what())});
  }
}

/// A Fortran text, without its padding.
inline std::string_view text_of(const char* text, int length) {
  const std::string_view all(text, length);
  return trim(all.substr(0, all.find('\0')));
}

/// Fills a Fortran text, and pads it with blanks. Throws if it is too short.
void give_text(std::string_view text, char* out, int length);
/// Throws if a handle has not been set.
Element& element_of(Element* handle);

}  // namespace sluice::internal::xios

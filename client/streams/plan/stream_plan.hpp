#pragma once

#include "client/context/link.hpp"
#include "client/streams/derive/field_catalogue.hpp"
#include "client/streams/plan/variable_plan.hpp"

/// Decides which variables each stream's files have in this context. It talks to nobody.
namespace sluice::internal::client {

/// One series of files. A stream has several if its path has {field}.
struct FilePlan {
  std::string variable;  ///< What {field} stands for.
  std::vector<VariablePlan> variables;

  [[nodiscard]] bool has_records() const;
  [[nodiscard]] bool has_reductions() const;
};

/// The context's part in a stream.
enum class Part : std::uint8_t { alone, in_ensemble, in_coupling };

struct StreamPlan {
  const StreamRule* rule = nullptr;
  FileOptions options;
  Part part = Part::alone;
  std::vector<FilePlan> files{};  ///< None if the context has nothing to write for it.
  /// Fields that the stream needs and this context lacks. Another of the stream's contexts must have them.
  std::vector<std::string> absent_fields{};

  [[nodiscard]] bool has_reductions() const;
};

/// Nothing if the stream is for other contexts, by their names or by its group.
std::optional<Part> part_in(const StreamRule& rule, const ContextSetup& setup);

/// A plan for each stream in which this context has a part. Throws, with the place in the YAML, if a stream
/// does not fit the fields, and also if the context has fields but nothing would be written of them.
std::vector<StreamPlan> plan_streams(const ContextSetup& setup, FieldCatalogue& fields);

}  // namespace sluice::internal::client

#pragma once

#include "client/context/collection.hpp"
#include "protocol/stream_rule.hpp"

/// Which variables a stream's files have. It talks to nobody.
namespace sluice::client {

struct Field {
  Collection::Item* item = nullptr;
  std::int64_t put_in_step = -1;     ///< Or, for a fixed field, in any.
  Bytes values{};                    ///< Of a fixed field, in its own type and the model's layout.
  std::optional<Failure> failure{};  ///< Of a put in this step that has not been made good.

  [[nodiscard]] const Variable& variable() const { return item->variable; }
  [[nodiscard]] bool is_fixed() const { return !variable().has_records(); }
};
using Fields = std::map<Id, Field>;

struct VariablePlan {
  Field* field = nullptr;
  OutputRule rule;
  /// Nothing for what is never reduced: fixed fields, text and auxiliary coordinates.
  std::optional<Operation> operation{};
  bool is_per_member = false;  ///< Each member of an ensemble has its own.
  bool is_cut = false;         ///< By `select`.
  Bytes
      marker{};  ///< Of the field's missing cells: its _FillValue, else its missing_value, else the default.

  [[nodiscard]] Type type() const;
  [[nodiscard]] bool is_recast() const { return type() != field->variable().type || rule.packing; }
  [[nodiscard]] bool is_reduced() const { return operation && operation != Operation::instant; }
};

struct FilePlan {
  std::string variable;  ///< For {field} in its path.
  std::vector<VariablePlan> variables;
};

/// The context's part in a stream.
enum class Part : std::uint8_t { alone, in_ensemble, in_coupling };

/// Nothing if the stream is for other contexts. Throws, with the place in the YAML, if it does not fit the
/// fields.
std::vector<FilePlan> plan_files(const StreamRule& rule, const std::string& context, Part part,
                                 Fields& fields);

}  // namespace sluice::client

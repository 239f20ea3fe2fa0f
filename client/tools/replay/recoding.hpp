#pragma once

#include "client/tools/replay/source_file.hpp"
#include "protocol/model/missing_rule.hpp"

namespace sluice::replay {

/// CDF-1 and CDF-2 have no unsigned and no 64-bit integers.
enum class TypeSet : std::uint8_t { classic, all };

/// The attribute in a type of the set that holds its values exactly, or else as text.
internal::Attribute within(TypeSet types, const internal::Attribute& attribute);

/// How a variable is written when the output cannot have its type or its _FillValue. Every valid value stays
/// what it is, and the same cells are missing. Other variables are left as they are.
class Recoding {
 public:
  /// It may read the variable. Throws if no type of the set can hold it.
  Recoding(const SourceFile& file, const SourceVariable& variable, TypeSet types);

  [[nodiscard]] internal::Type type() const { return type_; }
  [[nodiscard]] const Attributes& attributes() const { return attributes_; }
  [[nodiscard]] Bytes apply(Bytes values) const;

 private:
  [[nodiscard]] std::optional<Bytes> recast(const std::byte* value) const;
  [[nodiscard]] std::optional<Bytes> unused_value(const SourceFile& file) const;
  bool try_type(const SourceFile& file, internal::Type type);
  void recast_attributes();

  const SourceVariable& source_;
  internal::MissingRule rule_;
  internal::Type meant_;
  internal::Type type_;
  Attributes attributes_;
  std::optional<Bytes> fill_;  ///< Unless the values are left as they are.
};

}  // namespace sluice::replay

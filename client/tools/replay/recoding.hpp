#pragma once

#include "client/tools/replay/source_file.hpp"
#include "protocol/model/missing_rule.hpp"

namespace sluice::replay {

/// The types that the output can hold. CDF-1 and CDF-2 have no unsigned and no 64-bit integers.
enum class TypeSet : std::uint8_t { classic, all };

/// Converts the attribute to a type of the set that holds its values exactly, or else to text.
internal::Attribute within(TypeSet types, const internal::Attribute& attribute);

/// Converts a variable whose type or _FillValue the output cannot have. Every valid value is preserved, and
/// the same cells are missing. Other variables are left unchanged.
class Recoding {
 public:
  /// Chooses the output type, which may need to read the variable. Throws if no type of the set can hold it.
  Recoding(const SourceFile& file, const SourceVariable& variable, TypeSet types);

  [[nodiscard]] internal::Type type() const { return type_; }
  [[nodiscard]] const Attributes& attributes() const { return attributes_; }
  /// Converts values of the source variable to the output type.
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
  std::optional<Bytes> fill_;  ///< It is absent if the values are left unchanged.
};

}  // namespace sluice::replay

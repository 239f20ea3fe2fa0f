#pragma once

#include "protocol/model/schema.hpp"

/// Edits that keep a variable's CF attributes true when a stream changes its values.
namespace sluice::internal::client {
void remove_attributes(std::vector<Attribute>& attributes, std::initializer_list<std::string_view> names);
/// Adds words to the end of a text attribute, which need not exist yet.
void append_words(std::vector<Attribute>& attributes, const std::string& name, const std::string& words);
/// Adds a comment to the last of the cell methods.
void note_weights(std::vector<Attribute>& attributes, const std::string& weights);
/// Removes the attributes that bound the values.
void remove_valid_range(std::vector<Attribute>& attributes);
/// Removes the attributes that give single values a meaning.
void remove_flags(std::vector<Attribute>& attributes);

/// CF wants markers, ranges and flags in the variable's own type. Any other attribute stays as it is. Throws
/// if the type cannot hold a value.
Attribute in_type_of_values(const Attribute& given, Type type);
/// For values that are converted from one type to another. A float keeps the old _FillValue if it can hold
/// it.
void change_type(std::vector<Attribute>& attributes, Type from, Type to);
/// For values that are made from several cells. Unless each `is_one_of_them`, flags no longer apply.
void describe_new_values(std::vector<Attribute>& attributes, Type from, Type to, bool is_one_of_them);

}  // namespace sluice::internal::client

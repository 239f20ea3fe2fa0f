#pragma once

#include <optional>
#include <vector>

#include "protocol/time/calendar.hpp"

namespace sluice::internal {

/// A stream's path, as in "out/{context}_{start:%Y-%m}.nc". What is put in for a name stays text.
class PathTemplate {
 public:
  struct Names {
    std::string context;
    std::string stream;
    std::string field{};
  };

  /// Throws unless it is well formed.
  explicit PathTemplate(std::string_view text);

  /// For the text of an attribute, in which braces that are not around a placeholder stand for themselves.
  static PathTemplate of_prose(std::string_view text);

  [[nodiscard]] bool has(std::string_view placeholder) const;
  /// Whether it has {end} or {last}.
  [[nodiscard]] bool needs_end() const { return has("end") || has("last"); }
  [[nodiscard]] std::string expand(const Names& names, Calendar calendar, Instant start, Instant end) const;

  /// A pattern for glob(3) that matches its paths at all times, and for all fields if `names` has none.
  [[nodiscard]] std::string glob_pattern(const Names& names) const;
  /// What its paths start with at all times.
  [[nodiscard]] std::string fixed_prefix(const Names& names) const;

  /// The start of a file's span as its name has it or, if it has only that, the end.
  struct NamedTime {
    Instant time = 0;
    bool is_end = false;
  };
  /// Nothing unless `path` is one of its paths. The larger parts of the date that the name leaves out, such
  /// as the century, are those of `near`.
  [[nodiscard]] std::optional<NamedTime> time_in(const Names& names, std::string_view path, Calendar calendar,
                                                 Instant near) const;

 private:
  struct Part {
    std::string placeholder;  ///< Empty for plain text.
    std::string text;         ///< Or the format of a date.

    [[nodiscard]] bool is_date() const {
      return placeholder == "start" || placeholder == "end" || placeholder == "last";
    }
    /// Of a part that is no date.
    [[nodiscard]] const std::string& text_for(const Names& names) const;
  };

  std::vector<Part> parts_;
};

}  // namespace sluice::internal

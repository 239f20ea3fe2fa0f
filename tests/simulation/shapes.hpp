#pragma once

#include "client/staging/layout.hpp"
#include "tests/simulation/random.hpp"

/// Random layouts and variables, with a naive calculation of where each element of a rank's array belongs.
namespace sluice::internal::simulation {
/// Draws one to three dimensions with at most a few hundred cells.
std::vector<Dimension> random_dimensions(Random& random, const std::string& prefix);

struct RandomLayout {
  struct Rank {
    std::vector<std::int64_t> starts;
    std::vector<std::int64_t> counts;
    std::vector<std::int64_t> indices;
    std::vector<client::Padding> halo;
  };

  /// Draws the dimensions too. Some cells may belong to no rank.
  RandomLayout(Random& random, int ranks, const std::string& prefix);
  /// With `is_complete`, every cell belongs to a rank.
  RandomLayout(Random& random, int ranks, std::vector<Dimension> chosen, bool is_complete);
  [[nodiscard]] client::Layout make(int rank) const;

  std::vector<Dimension> dimensions;
  bool is_list = false;
  std::vector<Rank> ranks;

 private:
  void distribute_cells(Random& random, bool is_complete);
  void distribute_blocks(Random& random, bool is_complete);
};

/// Returns the value that a variable holds at this record and position. It fits every type in use.
inline double value_at(std::size_t variable, std::int64_t record, std::int64_t position) {
  return static_cast<double>((position * 7 + record * 1009 + static_cast<std::int64_t>(variable) * 101) %
                             30000);
}

inline void store(Type type, double value, std::byte* at) {
  visit_type(type, [&]<class T>(T) {
    const auto typed = static_cast<T>(value);
    std::memcpy(at, &typed, sizeof typed);
  });
}

struct RandomVariable {
  /// `layout` is null for a variable that one rank writes. With `only_rank`, no other rank takes part in
  /// writing.
  RandomVariable(Random& random, std::string variable_name, const RandomLayout* layout, int ranks,
                 std::optional<int> only_rank);
  /// Draws only the views. `whole_shape` ends with the layout's dimensions. `is_held` stays empty.
  RandomVariable(Random& random, std::string variable_name, Type value_type, bool is_recorded,
                 const RandomLayout& chosen, std::vector<Dimension> whole_shape);

  /// Returns the position in the record of each element of the rank's array, or -1 if it has none. A read
  /// fills the halos too.
  [[nodiscard]] std::vector<std::int64_t> positions_of(int rank, bool is_read,
                                                       const std::vector<Selection>& selections = {}) const;
  /// Returns a selection along one of the variable's own dimensions, or none if it has no such dimension.
  [[nodiscard]] std::vector<Selection> random_selection(Random& random) const;

  [[nodiscard]] std::string dimension_names() const;

  std::string name;
  Type type = Type::f32;
  bool has_records = true;
  const RandomLayout* layout;
  std::vector<Dimension> own_dimensions;  ///< The dimensions that are not the layout's.
  std::vector<Dimension> shape;
  std::vector<std::vector<client::Padding>> views;  ///< There is one for each rank, or none at all.
  int writer = 0;             ///< The rank that writes the variable if it has no layout.
  std::vector<bool> is_held;  ///< Whether some rank writes each position.

 private:
  void choose_views(Random& random, int ranks);
  [[nodiscard]] std::vector<std::int64_t> steps_along(client::Padding axis, int rank, std::size_t block,
                                                      bool is_read,
                                                      const std::vector<Selection>& selections) const;
};

}  // namespace sluice::internal::simulation

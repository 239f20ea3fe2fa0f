#pragma once

#include "client/staging/layout.hpp"
#include "tests/simulation/random.hpp"

/// Random layouts and variables, with a naive account of where each element of a rank's array belongs.
namespace sluice::internal::simulation {
struct RandomLayout {
  struct Rank {
    std::vector<std::int64_t> starts;
    std::vector<std::int64_t> counts;
    std::vector<std::int64_t> indices;
    std::vector<client::Padding> halo;
  };

  RandomLayout(Random& random, int ranks, const std::string& prefix);
  [[nodiscard]] client::Layout make(int rank) const;

  std::vector<Dimension> dimensions;
  bool is_list = false;
  std::vector<Rank> ranks;

 private:
  void distribute_cells(Random& random);
  void distribute_blocks(Random& random);
};

/// What a variable holds. It fits every type in use.
double value_at(std::size_t variable, std::int64_t record, std::int64_t position);
void store(Type type, double value, std::byte* at);

struct RandomVariable {
  /// `layout` is null for a variable that one rank writes. With `only_rank`, no other plays a part in
  /// writing.
  RandomVariable(Random& random, std::string variable_name, const RandomLayout* layout, int ranks,
                 std::optional<int> only_rank);

  /// For each element of the rank's array: the position in the record, or -1. Reading fills the halos too.
  [[nodiscard]] std::vector<std::int64_t> positions_of(int rank, bool is_read,
                                                       const std::vector<Selection>& selections = {}) const;
  /// Along one of its own dimensions, or none if it has none.
  [[nodiscard]] std::vector<Selection> random_selection(Random& random) const;

  [[nodiscard]] std::string dimension_names() const;

  std::string name;
  Type type = Type::f32;
  bool has_records = true;
  const RandomLayout* layout;
  std::vector<Dimension> own_dimensions;  ///< Those that are not the layout's.
  std::vector<Dimension> shape;
  std::vector<std::vector<client::Padding>> views;  ///< For each rank, or none.
  int writer = 0;                                   ///< Without a layout.
  std::vector<bool> is_held;                        ///< For each position.

 private:
  void choose_views(Random& random, int ranks);
  [[nodiscard]] std::vector<std::int64_t> steps_along(client::Padding axis, int rank, std::size_t block,
                                                      bool is_read,
                                                      const std::vector<Selection>& selections) const;
};

}  // namespace sluice::internal::simulation

#pragma once

#include "client/staging/layout.hpp"
#include "tests/simulation/random.hpp"

/// Random layouts and variables, with a naive account of where each element of a rank's array belongs.
namespace sluice::simulation {
using namespace protocol;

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
  void deal_cells(Random& random);
  void deal_blocks(Random& random);
};

struct RandomVariable {
  /// `layout` is null for a variable that rank 0 writes.
  RandomVariable(Random& random, std::string variable_name, const RandomLayout* layout, int ranks);

  [[nodiscard]] std::string dimension_names() const;

  std::string name;
  Type type = Type::f32;
  bool has_records = true;
  const RandomLayout* layout;
  std::vector<Dimension> own_dimensions;  ///< Those that are not the layout's.
  std::vector<Dimension> shape;
  std::vector<std::vector<client::Padding>> views;  ///< For each rank, or none.
  /// For each rank and each element of its array: the position in the record, or -1.
  std::vector<std::vector<std::int64_t>> places;
  std::vector<bool> is_held;  ///< For each position.

 private:
  void choose_views(Random& random, int ranks);
  void add_block(int rank, std::size_t block);
};

}  // namespace sluice::simulation

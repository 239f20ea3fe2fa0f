#pragma once

#include "client/bindings/xios/grids/selections.hpp"
#include "client/bindings/xios/steps/domain_weights.hpp"
#include "client/bindings/xios/steps/field_values.hpp"

namespace sluice::internal::xios {

/// Adds the nodes that take a field from one grid to another. Its calls are collective.
class Transformer {
 public:
  /// Gives the values of the field with this id, which `user` needs.
  using FieldLookup = std::function<FieldValues(const Element& user, const std::string& id)>;

  /// `memory_bytes` is what a rank may use to compute weights.
  Transformer(Graph& graph, GridStore& grids, FieldLookup lookup, std::int64_t memory_bytes)
      : graph_(graph), grids_(grids), lookup_(std::move(lookup)), memory_bytes_(memory_bytes) {}

  /// Applies the transformations of the target's elements, where the field has not had them yet.
  FieldValues to_grid(FieldValues values, const GridElements& target, const Element& field);
  /// Makes the elements that the mask sets missing, beside those that are so already.
  FieldValues with_mask(FieldValues values, const std::shared_ptr<const Mask>& mask);
  /// Keeps only the elements at these positions, which are those of the new grid.
  FieldValues view(FieldValues values, const Grid& grid, std::vector<Stretch> positions);

 private:
  /// One transformation of one of a field's components.
  struct Task {
    FieldValues values;
    std::size_t position = 0;
    const Element& target;
    const Element& transformation;

    [[nodiscard]] const Component& source() const { return *values.grid->components[position]; }
  };

  FieldValues apply(const Task& task);
  const Grid& replaced(const Grid& grid, std::size_t position, const Component& component);
  FieldValues select(const FieldValues& values, std::size_t position, const CellSelection& selection,
                     const Element& origin);
  /// Brings each rank the elements of `whole` with these flat indices.
  Node& fetch(Node& whole, const std::vector<Stretch>& indices, const Element& origin);
  Node& reduce(const Task& task, ArrayDescription input, ArrayDescription result);
  FieldValues reduce_own_cells(const Task& task);
  FieldValues reduce_over_ranks(const Task& task, const ArrayDescription& input,
                                const std::vector<Dimension>& kept, bool has_holes);
  FieldValues reduce_copies(const Task& task);
  FieldValues reduce_component(const Task& task);
  FieldValues interpolate_axis(const Task& task);
  FieldValues interpolate_domain(const Task& task);

  /// The weights of one interpolation, with the components of their sources and their targets.
  struct Interpolation {
    DomainWeights weights;
    const Component* sources = nullptr;
    const Component* targets = nullptr;
  };
  using Key = std::tuple<const Component*, const Element*, const Element*>;

  Graph& graph_;
  GridStore& grids_;
  FieldLookup lookup_;
  std::int64_t memory_bytes_;
  std::map<Key, std::optional<CellSelection>> selections_;
  std::map<Key, Interpolation> interpolations_;
};

}  // namespace sluice::internal::xios

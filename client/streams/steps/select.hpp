#pragma once

#include "client/streams/graph/node.hpp"

namespace sluice::internal::client {

/// The cells of a model's array that a stream takes. Fields of one shape on one layout share it.
struct Subset {
  /// `cuts` has an entry for each dimension of one record. The last two describe what they leave.
  Subset(const Variable& variable, const Layout& layout, std::span<const Cut> cuts,
         std::vector<Dimension> selected_shape, Layout selected);

  Sampler sampler;
  std::vector<Dimension> shape;
  Layout layout;
  bool is_whole;
};

/// Leaves out the halos, and the cells that `select` does not ask for. It copies nothing: it tells the next
/// node which elements count, so that selecting and accumulating take one pass over the array.
class Select final : public Node {
 public:
  Select(const Node& input, std::shared_ptr<const Subset> subset);

  [[nodiscard]] std::vector<Attribute> attributes() const override;
  void take(std::size_t input, const Sample& sample) override;

 private:
  const Node& input_;
  std::shared_ptr<const Subset> subset_;
};

}  // namespace sluice::internal::client

#include "client/streams/graph/node.hpp"

#include <algorithm>

namespace sluice::internal::client {

bool Node::wants(std::size_t /*input*/) const {
  return std::ranges::any_of(consumers_, [](const Edge& edge) { return edge.consumer->wants(edge.input); });
}

bool Node::may_want(std::size_t /*input*/) const {
  return std::ranges::any_of(consumers_,
                             [](const Edge& edge) { return edge.consumer->may_want(edge.input); });
}

void Node::send(const Sample& sample) const {
  for (const auto& [consumer, input] : consumers_) {
    if (consumer->wants(input)) consumer->take(input, sample);
  }
}

}  // namespace sluice::internal::client

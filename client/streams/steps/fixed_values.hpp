#pragma once

#include "client/streams/graph/sample_copy.hpp"

namespace sluice::internal::client {

/// Keeps a field without a time dimension for the whole run, since every new file needs it.
class FixedValues final : public Node {
 public:
  explicit FixedValues(const Node& input) : Node(input.array()), input_(input), copy_(input.array().count) {}

  [[nodiscard]] std::vector<Attribute> attributes() const override { return input_.attributes(); }
  void take(std::size_t /*input*/, const Sample& sample) override {
    copy_.keep(sample);
    send(copy_.sample().value());
  }

 private:
  const Node& input_;
  SampleCopy copy_;
};

}  // namespace sluice::internal::client

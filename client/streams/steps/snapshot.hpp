#pragma once

#include "client/streams/graph/sample_copy.hpp"

namespace sluice::internal::client {

/// Gives a field as it was in the step that ended each window.
class Snapshot final : public Node {
 public:
  enum class Kind : std::uint8_t {
    instant,       ///< Only a window that reaches its edge has a value.
    last_step,     ///< Every window has one. This is for text and coordinates, which are never reduced.
    whole_window,  ///< The field is derived in the same windows, so each has its own value.
  };

  /// `time` is the name of the time dimension.
  Snapshot(const Node& input, const Windows& windows, Kind kind, std::string time);

  [[nodiscard]] std::vector<Attribute> attributes() const override;
  [[nodiscard]] bool wants(std::size_t input) const override;
  void take(std::size_t /*input*/, const Sample& sample) override { copy_.keep(sample); }
  void begin_step() override { copy_.clear(); }
  void end_window(const Window& window) override;

 private:
  const Node& input_;
  const Windows& windows_;
  Kind kind_;
  std::string time_;
  SampleCopy copy_;
};

}  // namespace sluice::internal::client

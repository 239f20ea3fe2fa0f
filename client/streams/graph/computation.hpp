#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "client/streams/graph/graph.hpp"
#include "client/streams/graph/sample_copy.hpp"
#include "client/streams/graph/value_reader.hpp"

namespace sluice::internal::client {

/// One input of a Computation.
struct Operand {
  Node* node = nullptr;
  std::string name;  ///< Of its field, for messages.
  bool is_fixed = false;
  /// For each cell that is needed, where it is among the node's cells. Null if they are the same.
  std::shared_ptr<const Sampler> view{};
};

/// A node that makes its result from one sample of each of its operands, and keeps nothing for later. Those
/// that are not fixed all have values at the same times: in the model's steps, or at the ends of some
/// windows.
class Computation : public Node {
 public:
  struct Setup {
    const Graph& graph;
    std::string place;  ///< In the YAML, to start a message.
    ArrayDescription array;
    std::vector<Operand> operands;
    const Windows* windows = nullptr;  ///< Those that it is added to the graph with, if any.
    std::function<std::vector<Attribute>()> attributes{};
    /// All ranks put the same fields in the same order, so the node may communicate as soon as its operands
    /// have come. A step that lacks one of them has no result.
    bool is_in_lockstep = false;
  };

  [[nodiscard]] std::vector<Attribute> attributes() const final {
    return setup_.attributes ? setup_.attributes() : std::vector<Attribute>{};
  }
  void connect_inputs(Node& first) final;
  [[nodiscard]] bool wants(std::size_t input) const final;
  [[nodiscard]] bool may_want(std::size_t input) const final;
  void take(std::size_t input, const Sample& sample) final;
  void end_puts(Step step) final;
  void end_window(const Window& window) final;

 protected:
  enum class Reach : std::uint8_t {
    own_cells,  ///< It runs as soon as its last operand comes, which therefore need not be copied.
    all_ranks,  ///< It communicates, so it runs when the step's puts are over, or when the window ends.
  };

  Computation(Setup setup, Reach reach);

  [[nodiscard]] const Peers& peers() const { return setup_.graph.peers(); }
  [[nodiscard]] const ArrayDescription& input_array() const { return setup_.operands.front().node->array(); }
  /// It has no data if only other ranks have put the field.
  [[nodiscard]] const Sample& input(std::size_t index) const { return inputs_[index].sample.value(); }
  [[nodiscard]] Sample result(const void* data, Type type = Type::f64) const {
    return {static_cast<const std::byte*>(data), type, &all_cells_, &MissingCells::computed()};
  }

 private:
  struct Input {
    SampleCopy copy;
    std::optional<Sample> sample{};
    bool has_come = false;  ///< In some step of the run.
  };
  /// Chains may branch and join again, so asking every consumer each time could take exponential time.
  struct CachedAnswer {
    std::int64_t revision = -1;
    bool value = false;
  };

  /// Gives the result, which must stay valid until the next call. With `all_ranks`, it may throw only if the
  /// context has failed.
  virtual Sample compute() = 0;
  /// Why it cannot run yet, if that is so. The answer must be the same on all ranks.
  [[nodiscard]] virtual std::optional<Failure> obstacle() const { return std::nullopt; }

  [[nodiscard]] std::size_t first_varying() const;
  [[nodiscard]] bool has_varying_inputs() const;
  [[nodiscard]] std::optional<Failure> input_failure() const;
  void run_alone();
  void run_with_all_ranks();
  void finish_time(bool is_initial);
  void send_result(const std::optional<Failure>& failure, Sample sample = {});

  Setup setup_;
  Reach reach_;
  bool is_fixed_;
  bool has_run_ = false;
  Sampler all_cells_;
  std::deque<Input> inputs_;
  std::optional<Window> window_;
  Failure failure_;
  mutable CachedAnswer wants_;
  mutable CachedAnswer may_want_;
};

}  // namespace sluice::internal::client

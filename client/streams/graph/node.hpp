#pragma once

#include "client/streams/graph/missing_cells.hpp"
#include "client/streams/graph/sampler.hpp"
#include "client/streams/graph/windows.hpp"

namespace sluice::internal::client {

/// This rank's values of one field at one time, on their way from one node to the next. The receiver only
/// borrows them.
struct Sample {
  const std::byte* data = nullptr;
  Type type = Type::f32;
  const Sampler* cells = nullptr;  ///< Which elements of `data` count. Null for a model's whole array.
  const MissingCells* missing = nullptr;
  const Failure* failure = nullptr;  ///< If the values could not be made. There are none then.
  const Window* window = nullptr;    ///< The window that the values stand for. Null for those of a step.
};

/// The arrays that a node makes.
struct ArrayDescription {
  Type type = Type::f32;           ///< The type in which they are to be stored. A sample may have another.
  std::vector<Dimension> shape{};  ///< Of the whole array, without time.
  Layout layout;
  std::int64_t count = 0;  ///< How many of its values this rank has.
};

/// Anything that takes samples: a step of the computation, or a sink.
class Consumer {
 public:
  Consumer() = default;
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;
  virtual ~Consumer() = default;

  /// Whether it has a use for that input in this step.
  [[nodiscard]] virtual bool wants(std::size_t input) const = 0;
  /// Whether it may have a use for that input in this step or in a later one.
  [[nodiscard]] virtual bool may_want(std::size_t input) const { return wants(input); }
  virtual void take(std::size_t input, const Sample& sample) = 0;

  /// A consumer hears of each step after the nodes that feed it. If it was added to the graph with windows,
  /// it also hears of each window that ends. `end_puts` and `end_window` come in the same order on every
  /// rank, so they may communicate.
  virtual void begin_step() {}
  virtual void end_puts(Step /*step*/) {}
  virtual void end_window(const Window& /*window*/) {}
  virtual void end_step() {}
};

/// One step of the computation. It takes samples, and sends its own to its consumers.
class Node : public Consumer {
 public:
  explicit Node(ArrayDescription array) : array_(std::move(array)) {}

  [[nodiscard]] const ArrayDescription& array() const { return array_; }
  /// The CF attributes that are true of its arrays. They follow the model's, which may change during a run.
  [[nodiscard]] virtual std::vector<Attribute> attributes() const { return {}; }

  void connect(Consumer& consumer, std::size_t input = 0) { consumers_.push_back({&consumer, input}); }
  /// Connects this node to the nodes that feed it. Most have only the one.
  virtual void connect_inputs(Node& first) { first.connect(*this); }
  /// By default a node wants its input if any of its consumers wants the result.
  [[nodiscard]] bool wants(std::size_t input) const override;
  [[nodiscard]] bool may_want(std::size_t input) const override;

  /// A node that carries anything from one step to the next must save it for a checkpoint. `save`
  /// throws if the state is incomplete because a put has failed, but only after it has used the archive.
  virtual void save(StateArchive& /*archive*/) {}
  virtual void restore(StateArchive& /*archive*/) {}

 protected:
  /// Gives the sample to those consumers that want it.
  void send(const Sample& sample) const;

 private:
  struct Edge {
    Consumer* consumer;
    std::size_t input;
  };

  ArrayDescription array_;
  std::vector<Edge> consumers_;
};

}  // namespace sluice::internal::client

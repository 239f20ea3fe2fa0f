#pragma once

#include <list>
#include <memory>

#include "client/streams/graph/node.hpp"
#include "client/streams/parallel/peers.hpp"

namespace sluice::internal::client {

/// Owns the nodes and sinks of a context's streams, and takes them through the model's steps.
class Graph {
 public:
  explicit Graph(Peers peers = {}) : peers_(std::move(peers)) {}

  [[nodiscard]] const Peers& peers() const { return peers_; }
  /// A number that changes whenever the consumers' answers to `wants` may have changed.
  [[nodiscard]] std::int64_t revision() const { return revision_; }
  /// The first failure that a node has found in its own definition. It lasts.
  [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }
  void fail(const Failure& failure) { keep_first(failure_, failure); }

  /// Gives the graph's own copy. Streams with equal windows get the same one.
  const Windows& share(const Windows& windows);

  /// Adds a sink, or any other consumer that is not shared. With `windows`, which come from `share`, it
  /// hears of their ends. Add each consumer after the nodes that feed it.
  template <class T>
  T& add(std::unique_ptr<T> consumer, const Windows* windows = nullptr) {
    T& added = *consumer;
    keep(std::move(consumer), windows);
    return added;
  }

  /// The node that does `what` to `input` in these windows. `make` is called only if there is none yet.
  template <class Make>
  Node& share(Node& input, const std::string& what, const Windows* windows, const Make& make) {
    Node*& node = shared_[{&input, windows, what}];
    if (node == nullptr) {
      node = &add(make(), windows);
      node->connect_inputs(input);
    }
    return *node;
  }

  /// Throws if the step is beyond the limits.
  void check(Step step) const;
  void begin_step(Step step);
  /// Ends the windows that end in this step, in the order of their ends.
  void end_step();
  /// Ends the windows that are still open, at the end of the run.
  void cut_windows_short();
  /// Forgets the current step, and opens the first windows at `time`.
  void start_at(Instant time);

 private:
  struct Schedule {
    Windows windows;
    std::optional<Window> ending{};  ///< The window whose end the consumers are to hear of next.
  };

  /// Tells the consumers of each window that is `ending`.
  void end_windows();

  void keep(std::unique_ptr<Consumer> consumer, const Windows* windows);

  Peers peers_;
  Step step_;
  std::int64_t revision_ = 0;
  std::optional<Failure> failure_;
  std::list<Schedule> schedules_;
  std::vector<std::pair<Consumer*, const Schedule*>> scheduled_;  ///< Each comes after those that feed it.
  std::map<std::string, const Windows*> windows_by_key_;
  std::vector<std::unique_ptr<Consumer>> consumers_;
  std::map<std::tuple<const Node*, const Windows*, std::string>, Node*> shared_;
};

}  // namespace sluice::internal::client

#pragma once

#include "client/context/context.hpp"
#include "client/streams/accumulator.hpp"
#include "client/streams/plan.hpp"

namespace sluice::client {

/// What a stream's selection makes of the fields of one shape on one layout.
struct Selected {
  Sampler sampler;
  std::vector<Dimension> shape;
  Layout layout;
  Id layout_id = no_layout;
};

/// One variable of a stream: its window's values so far, and their way into a frame.
class StreamVariable {
 public:
  explicit StreamVariable(VariablePlan plan) : plan_(std::move(plan)) {}

  [[nodiscard]] const VariablePlan& plan() const { return plan_; }
  [[nodiscard]] const Selected& selected() const { return *selected_; }
  /// Null unless it is reduced.
  Accumulator* accumulator() { return accumulator_ ? &*accumulator_ : nullptr; }
  [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }

  /// Takes its memory. `selected` outlives the variable.
  void prepare(const Selected& selected);
  void define(Context& context, Id collection, const std::string& time);
  /// They may have changed since the last time.
  void set_attributes(Context& context, std::vector<Attribute> attributes);

  void accumulate(const std::byte* data, Type type, Share share);
  /// Keeps a step's values until `drop`.
  void keep(const std::byte* data, Type type);
  void accumulate_kept(Share share);
  void drop() { kept_type_.reset(); }
  /// A put has failed, and so will the frame of this window.
  void spoil(const Failure& failure) { keep_first(failure_, failure); }

  /// Puts the window's result, the kept values or the fixed ones, if there are any, and starts a new window.
  void put(Context& context);

 private:
  void put_values(Context& context, const std::byte* values, Type type);
  void put_doubles(Context& context, std::span<double> values);

  VariablePlan plan_;
  const Selected* selected_ = nullptr;
  Id id_ = 0;
  std::vector<Attribute> attributes_;
  Bytes fill_;
  std::optional<Accumulator> accumulator_;
  Bytes kept_;
  std::optional<Type> kept_type_;
  std::optional<Failure> failure_;
};

/// Sets `wanted` on a variable or a collection that has `current`.
void update_attributes(Context& context, Id target, std::vector<Attribute>& current,
                       std::vector<Attribute> wanted);

}  // namespace sluice::client

#pragma once

#include "client/streams/checkpoint.hpp"

namespace sluice::client {

/// A context's fields and its clock: the public calls on them. The streams start at the first step, when the
/// definitions are taken to be complete, and write through the context's collections.
class Streams {
 public:
  /// `context` outlives the streams.
  explicit Streams(Context& context) : context_(context), definitions_(fields_collection, "fields", {}) {}

  [[nodiscard]] bool has_field(Id id) const { return fields_.contains(id); }
  [[nodiscard]] bool owns(Id id) const { return id == fields_collection || has_field(id); }
  void define_dimension(const Dimension& dimension);
  Id define_field(const std::string& name, Type type, std::string_view dimensions, Id layout);
  /// Without a value, it removes the attribute.
  void set_attribute(Id target, const std::string& name, std::optional<Attribute> value);
  void set_encoding(Id id, const Encoding& encoding);
  void free(Id id);

  void set_clock(std::string_view calendar, std::string_view start);
  /// It moves the time even if it throws the failure of an earlier record.
  void set_time(double seconds);
  bool is_due(Id id);
  void put(Id id, int type, const void* data, std::int64_t count);
  [[nodiscard]] const Collection::Item& item_of(Id id) { return *field_at(id).item; }
  /// Fails a put of this field with a cause that was found before the put, and throws it.
  void refuse_put(Id id, const Failure& cause);
  void* reserve(Id id, std::int64_t count);
  /// Puts what was reserved. Every other call comes after it.
  void settle_reservation();

  /// Both take absolute paths.
  Ticket checkpoint(const std::string& path);
  double restore(const std::string& path);
  /// Writes the last windows. Throws if a stream has stopped.
  void finish();

 private:
  struct Taker {
    Stream* stream;
    StreamVariable* variable;
  };

  Field& field_at(Id id);
  [[nodiscard]] const ModelClock& clock() const;
  std::deque<Stream> plan();
  void start();
  void check_put(const Field& field, std::int64_t count) const;
  void take(Field& field, Type type, const std::byte* data);
  template <class Action>
  void on_field(Id id, const Action& action);
  void end_step();
  std::optional<Failure> take_news();

  Context& context_;
  Collection definitions_;
  Fields fields_;
  std::optional<ModelClock> clock_;
  std::optional<Checkpoint> restored_;  ///< Until the streams start.

  bool has_started_ = false;
  std::deque<Stream> streams_;
  std::map<const Field*, std::vector<Taker>> takers_;
  std::deque<Ticket> tickets_;
  std::optional<Failure> stoppage_;

  Micros elapsed_ = 0;
  std::int64_t step_ = 0;
  bool has_puts_ = false;           ///< In this step.
  bool has_ended_step_ = false;     ///< By a checkpoint.
  bool has_saved_windows_ = false;  ///< A checkpoint has them as they are now.
  std::optional<Id> reserved_;
  Bytes scratch_;
};

}  // namespace sluice::client

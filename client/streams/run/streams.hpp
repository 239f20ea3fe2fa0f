#pragma once

#include "client/streams/input/input.hpp"
#include "client/streams/plan/initial_demand.hpp"
#include "client/streams/run/long_first_step_check.hpp"
#include "client/streams/run/stream_start.hpp"

namespace sluice::internal::client {

/// The public calls on a context's fields and its clock. The streams start at the first step, when the
/// definitions are taken to be complete, and they write through the context's collections.
class Streams final : public VariableOwner {
 public:
  /// `context` outlives the streams.
  explicit Streams(Context& context)
      : context_(context),
        definitions_(fields_collection, "fields", {}),
        peers_(peers_of(context, elapsed_)),
        reader_(context) {}

  [[nodiscard]] bool has_field(Id id) const { return fields_.contains(id); }

  [[nodiscard]] const Collection::Item& item_of(Id id) override { return *field_at(id).item; }
  void define_dimension(Id collection, const Dimension& dimension) override;
  Id define_variable(Id collection, const std::string& name, Type type, std::string_view dimensions,
                     Id layout) override;
  void set_attribute(Id target, Attribute attribute) override {
    change_attribute(target, attribute.name, attribute);
  }
  void remove_attribute(Id target, const std::string& name) override {
    change_attribute(target, name, std::nullopt);
  }
  void set_encoding(Id id, const Encoding& encoding) override;
  void free(Id id) override;

  void set_clock(std::string_view calendar, std::string_view start);
  /// It moves the time on even if it throws the failure of an earlier record.
  void set_time(double seconds);
  bool is_due(Id id);
  void put(Id id, int type, const void* data, std::int64_t count) override;
  void put_hyperslab(Id id, const Selector& /*select*/, int /*type*/, const void* /*data*/,
                     Lengths /*lengths*/) override {
    refuse_put(id, {Code::invalid, "a field is put whole; a stream's 'select' takes a part of it"});
  }
  void refuse_put(Id id, const Failure& cause) override;
  void* reserve(Id id, std::int64_t count) override;
  /// Puts what was reserved. Every other call comes after it.
  void put_reserved();

  /// Fills the array with the input of the field's name, at the current time.
  void get(Id id, int type, void* data, Lengths lengths);

  /// Both take absolute paths.
  Ticket checkpoint(const std::string& path);
  double restore(const std::string& path);
  /// Writes the last windows. Throws if a stream has stopped, or could never start.
  void finish();

 private:
  Field& field_at(Id id);
  [[nodiscard]] bool is_taken(const Field& field) const;
  [[nodiscard]] const ModelClock& clock() const;
  [[nodiscard]] Instant time() const { return clock().start + elapsed_; }
  void start(Instant first_time);
  void change_attribute(Id target, const std::string& name, std::optional<Attribute> value);
  void check_attribute_change(const Field& field, const std::string& name, const Attribute* value) const;
  void check_put(const Field& field, std::int64_t count) const;
  void take(Field& field, Type type, const std::byte* data);
  template <class Action>
  void on_field(Id id, const Action& action);
  void check_first_step(bool is_last_chance);
  void put_inputs();
  void end_step();
  [[nodiscard]] bool keeps_values(const Field& field) const;
  [[nodiscard]] ModelAccess model() { return {context_, definitions_, fields_, peers_, reader_}; }
  void warn_of_fields_never_put() const;

  Context& context_;
  Collection definitions_;
  Fields fields_;
  std::optional<ModelClock> clock_;
  Micros elapsed_ = 0;
  Peers peers_;
  ContextReader reader_;
  std::map<Id, std::unique_ptr<Input>> inputs_;
  std::set<Id> got_;  ///< The fields whose inputs the model has got in this step.

  // These are needed only until the streams start.
  std::optional<Checkpoint> checkpoint_;
  std::optional<InitialDemand> initial_demand_;
  std::set<std::string> referred_names_;  ///< Those that the fields' attributes name.
  bool has_failed_to_start_ = false;

  std::unique_ptr<StreamSet> streams_;  ///< Null until they start.
  bool is_restored_ = false;
  std::optional<LongFirstStepCheck> first_step_;  ///< For as long as it is in doubt.
  std::vector<const Windows*> windows_in_doubt_;

  Micros longest_step_ = 0;
  bool is_initial_time_ = true;        ///< The time has not moved since the start, or since the restore.
  std::int64_t step_ = 0;              ///< How many times have been set.
  bool has_puts_ = false;              ///< In this step.
  std::vector<Field*> failed_fields_;  ///< In this step.
  bool has_ended_step_ = false;        ///< By a checkpoint.
  bool has_saved_windows_ = false;     ///< A checkpoint has them as they are now.
  std::optional<Id> reserved_;
  Bytes scratch_;
};

}  // namespace sluice::internal::client

#pragma once

#include <map>
#include <optional>
#include <vector>

#include "client/streams/input/record_mapper.hpp"

namespace sluice::internal::client {

/// One field that is read from a series of files. It keeps the two records around the model's time as the
/// model lays them out, so that a get between them is one loop. The daemon reads the next record meanwhile.
class Input {
 public:
  /// Collective, as are `move_to` and `close`. `time` is the model's at the first get.
  Input(const ModelAccess& model, const InputRule& rule, const Field& field, ModelClock clock, Instant time);

  /// Gets the records that this time needs. It keeps them as floats if the field and the first call's array
  /// are floats, and otherwise as doubles.
  void move_to(Instant time, Type array_type);
  /// Throws unless the array fits the field.
  void check_array(Type type, const void* data, Lengths lengths) const;
  /// Fills an array of `count` elements with the values at the time of the last move.
  void fill(Type type, std::byte* data) const;
  /// Frees what it has in the context. Call it before destroying an input whose context goes on.
  void close();

  [[nodiscard]] std::int64_t count() const { return mapper_.count(); }
  /// Whether it will still look at this field, which is a coordinate.
  [[nodiscard]] bool needs(const Field& field) const { return mapper_.needs(field); }

 private:
  struct PendingRead {
    std::size_t record = 0;
    Ticket ticket = 0;
  };

  void start_read(std::size_t record);
  void finish_read();
  /// Stores the values of those elements as T, which is a float type.
  template <class T>
  void interpolate(Range range, T missing, std::byte* to) const;

  Context& context_;
  const Field& field_;
  InputFiles files_;
  RecordMapper mapper_;
  Id layout_ = no_layout;
  std::vector<double> buffer_;  ///< This rank's part of the record that is being read.
  std::optional<PendingRead> pending_;
  Type precision_ = Type::f32;  ///< Of `records_`.
  std::map<std::size_t, Bytes> records_;
  InputTimes::Bracket bracket_;
};

}  // namespace sluice::internal::client

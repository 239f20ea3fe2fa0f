#pragma once

#include "client/bindings/xios/files/input_file.hpp"
#include "client/bindings/xios/steps/model_ends.hpp"

namespace sluice::internal::xios {

/// Where a field of an input file enters the graph. Its first record is due at `freq_offset`, and the next
/// after each `output_freq`. It reads one record ahead.
class ReadField final : public Node {
 public:
  /// Collective. `file` outlives the node.
  ReadField(FileEnvironment& environment, const InputFile& file, const Element& field, const Grid& grid);

  /// If so, the values that the file marks as missing become NaN.
  [[nodiscard]] bool is_packed() const { return packing_.has_value(); }
  /// Makes it read every record that is due, and not only those that the model asks for.
  void read_always() { reads_always_ = true; }
  /// Collective. Sends this step's record. Throws if there is none.
  void read();
  void take(std::size_t /*input*/, const Sample& sample) override { send(sample); }
  void begin_step() override;

 private:
  /// How many records were due before this step's. Nothing if none is due now.
  std::optional<std::int64_t> turn();
  /// Nothing if the file has ended by that turn.
  [[nodiscard]] std::optional<std::int64_t> record_at(std::int64_t turn) const;
  void start_read(std::int64_t record);

  FileEnvironment& environment_;
  const InputFile& file_;
  const Element& field_;
  const Variable& variable_;
  client::MissingCells missing_;
  TimeSpan every_;
  TimeSpan offset_;
  bool has_records_;
  Id layout_ = no_layout;
  std::optional<Packing> packing_;
  std::optional<double> packed_fill_;
  client::Sampler cells_;
  bool reads_always_ = false;

  std::int64_t turns_ = 0;
  std::vector<double> values_;
  std::optional<std::pair<std::int64_t, client::Ticket>> started_;  ///< The record that `values_` is to get.
};

}  // namespace sluice::internal::xios

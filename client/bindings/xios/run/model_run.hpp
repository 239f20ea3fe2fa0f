#pragma once

#include "client/bindings/xios/files/output_file.hpp"
#include "client/bindings/xios/run/field_builder.hpp"

namespace sluice::internal::xios {

/// A context from xios_close_context_definition on: the graph that its definitions describe, and its steps.
class ModelRun {
 public:
  /// Collective. Both arguments outlive the run.
  ModelRun(client::Context& context, Definitions& definitions);
  ModelRun(const ModelRun&) = delete;
  ModelRun& operator=(const ModelRun&) = delete;
  ~ModelRun() = default;

  [[nodiscard]] const StepClock& clock() const { return clock_; }
  /// Null if nothing needs the field. Throws if the id is unknown.
  [[nodiscard]] const ActiveField* find(std::string_view id) const;
  [[nodiscard]] const ActiveField* find(const Element& field) const;

  /// Collective. It also throws the failure of an earlier record, once that is known.
  void move_to_step(std::int64_t step);
  /// Collective. `field` is active.
  void send(const ActiveField& field, const ModelArray<const std::byte>& array,
            std::optional<std::int64_t> tile);
  void receive(const ActiveField* field, const ModelArray<std::byte>& array);
  /// Collective. Writes the last records, and closes the files.
  void finish();

 private:
  void exchange(client::RankMessages& messages);
  void add_output(const EnabledFile& file, std::map<std::string, const Element*>& paths);

  client::Context& context_;
  Definitions& definitions_;
  StepClock clock_;
  Graph graph_;
  GridStore grids_;
  FileEnvironment environment_;
  FieldBuilder builder_;
  std::deque<InputFile> inputs_;
  std::vector<OutputFile*> outputs_;
  TextMap<const ActiveField*> by_id_;  ///< It has every field, so that a call takes one look-up.
  /// Names the field that is being sent, so that ranks that communicate find out if they differ.
  std::int64_t current_field_ = 0;
};

}  // namespace sluice::internal::xios

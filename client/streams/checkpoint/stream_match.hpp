#pragma once

#include "client/streams/checkpoint/saved_run.hpp"

namespace sluice::internal::client {

/// Compares one stream of a restored run with what the checkpoint has under the same name.
class StreamMatch {
 public:
  /// Moves `windows`, which are new, to where the stream goes on. `saved` outlives the match.
  StreamMatch(const SavedRun& saved, const StreamPlan& plan, Windows& windows);

  /// Null if the stream is new.
  [[nodiscard]] const SavedStream* saved() const { return saved_; }
  /// The saved state from which a variable goes on. It is null if the variable starts anew.
  [[nodiscard]] const SavedVariable* state_of(const VariablePlan& plan) const;
  [[nodiscard]] bool was_saved(const VariablePlan& plan) const {
    return variables_.contains(definition_of(plan));
  }
  /// Nothing if the series is new.
  [[nodiscard]] std::optional<FileSink::LatestFile> latest_file(std::size_t file) const;

  /// Why the records of a file from before the checkpoint would not fit those after it, as in "has every
  /// 2 seconds, but io.yaml:2: streams.out has every 3 seconds". It is empty if they would fit.
  [[nodiscard]] std::string obstacle_to_continuing(const FilePlan& file) const;
  /// Lines for the log, about the state that is dropped and the variables that start anew.
  [[nodiscard]] std::vector<std::string> changes() const;

 private:
  [[nodiscard]] bool differs_in(RuleLine line) const { return saved_->rule[line] != rule_[line]; }

  const StreamPlan& plan_;
  const SavedStream* saved_ = nullptr;
  std::vector<std::string> rule_;
  std::map<std::string, const SavedVariable*> variables_;  ///< By their definitions.
  Instant next_end_ = 0;
  bool has_same_cells_ = false;
  bool keeps_window_ = false;
};

/// Moves the new windows of derived fields with this timing to where they go on.
void restore_derived_windows(const SavedRun& saved, const Timing& timing, Windows& windows);

/// Released versions stored a byte without a _FillValue as a byte. A run that goes on from their checkpoints
/// continues their files, so it does the same.
void keep_saved_types(const SavedRun& saved, StreamPlan& plan);

}  // namespace sluice::internal::client

#pragma once

#include "client/streams/run/stream_set.hpp"

namespace sluice::internal::client {

/// A checkpoint from which a run is being restored.
class Checkpoint {
 public:
  /// Reads its header. Throws unless it is a whole checkpoint, of a context with this one's name.
  Checkpoint(Context& context, std::string path);

  [[nodiscard]] const SavedRun& saved() const { return saved_; }
  /// Reads the saved state into streams that are not defined yet.
  void load(StreamSet& streams) const;

  /// Runs `action`, whose errors say what is wrong with a checkpoint, and adds which one it is.
  template <class Action>
  void naming_itself(const Action& action) const {
    const auto failure = attempt(action);
    if (failure) throw mismatch(failure->message);
  }
  template <class... Parts>
  [[nodiscard]] Error mismatch(const Parts&... parts) const {
    return {Code::mismatch, "the checkpoint ", quote(path_), ' ', parts...};
  }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  Context& context_;
  std::string path_;
  Header header_;
  SavedRun saved_;
};

}  // namespace sluice::internal::client

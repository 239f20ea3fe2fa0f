#pragma once

#include "client/streams/output/file_sink.hpp"

/// Looks for files that are in a stream's way at the first step, so that a run does not meet them months
/// later. The daemon still has the last word when it creates each file.
namespace sluice::internal::client {

struct ExistingFile {
  const FileSink* sink = nullptr;
  std::string path;         ///< Absolute, and without ".partial".
  bool is_partial = false;  ///< A crash has left it, or another run is writing it.

  [[nodiscard]] std::string path_on_disk() const { return is_partial ? path + ".partial" : path; }
};

/// The files in this process's view that these sinks of one stream would write, if the run went on from
/// `time` for long enough.
std::vector<ExistingFile> find_existing_files(const std::vector<FileSink*>& sinks, Instant time);

/// For a run that is not restored. Throws if `existing: refuse` would stop one of these sinks.
void refuse_existing_files(const std::vector<FileSink*>& sinks, Instant time);
/// Collective. Throws if the sink would append to a file whose records run beyond `time`.
void refuse_overlap(Context& context, const FileSink& sink, Instant time);

}  // namespace sluice::internal::client

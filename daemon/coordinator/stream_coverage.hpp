#pragma once

#include <map>
#include <set>

#include "daemon/core/messages/policy.hpp"
#include "protocol/wire/control_requests.hpp"

namespace sluice::internal::daemon {

/// Finds the streams and fields in the YAML that no context writes. A single context cannot know this,
/// because another context may still supply them.
class StreamCoverage {
 public:
  explicit StreamCoverage(const std::vector<ExpectedStream>& streams);

  /// Takes the streams of a reloaded configuration. A new one is optional, since its context may be running.
  void reload(const std::vector<ExpectedStream>& streams);
  void note_context(const std::string& name);
  /// Records a context's report. Returns a failure if all the contexts of one of its streams have now
  /// reported, and some field is defined by none of them.
  std::optional<Failure> add_report(ContextId context, const std::string& name, const ReportStreams& report);
  /// Returns a failure for the first stream or field that nobody has written. Call it once no further context
  /// can come.
  [[nodiscard]] std::optional<Failure> first_unwritten() const;

 private:
  struct Stream {
    ExpectedStream expected;
    bool has_had_context = false;
    bool is_written = false;
    /// The contexts that have reported since the last time that all had, and the fields that each lacks.
    std::map<std::string, std::pair<ContextId, std::set<std::string>>> reports{};

    [[nodiscard]] bool has_all_reports() const;
    /// Returns a failure that names the fields which every report lacks, if there are any.
    [[nodiscard]] std::optional<Failure> unknown_fields() const;
  };

  std::map<std::string, Stream> streams_;
  std::set<std::string> contexts_;  ///< The names of the first few contexts, for error messages.
  bool has_reports_ = false;        ///< Some context has started its streams.
};

}  // namespace sluice::internal::daemon

#pragma once

#include <map>
#include <set>

#include "daemon/core/messages/policy.hpp"
#include "protocol/wire/control_requests.hpp"

namespace sluice::internal::daemon {

/// Finds the streams and fields of the YAML that no context writes. A context alone cannot tell, because
/// another may still bring them.
class StreamCoverage {
 public:
  explicit StreamCoverage(const std::vector<ExpectedStream>& streams);

  void note_context(const std::string& name);
  /// Fails if all the contexts of one of this context's streams have now reported, and none has some field.
  std::optional<Failure> add_report(ContextId context, const std::string& name, const ReportStreams& report);
  /// For when no further context can come: the first stream or field that nobody has written.
  [[nodiscard]] std::optional<Failure> first_unwritten() const;

 private:
  struct Stream {
    ExpectedStream expected;
    bool has_had_context = false;
    bool is_written = false;
    /// The contexts that have reported since the last time that all had, and the fields that each lacks.
    std::map<std::string, std::pair<ContextId, std::set<std::string>>> reports{};

    [[nodiscard]] bool has_all_reports() const;
    /// Names the fields that none of the reports has, if there are any.
    [[nodiscard]] std::optional<Failure> unknown_fields() const;
  };

  std::map<std::string, Stream> streams_;
  std::set<std::string> contexts_;  ///< The first few names, for messages.
};

}  // namespace sluice::internal::daemon

#pragma once

#include <list>

#include "client/streams/checkpoint/stream_match.hpp"
#include "client/streams/plan/graph_builder.hpp"
#include "client/streams/run/context_access.hpp"

namespace sluice::internal::client {

/// The streams of one context from their start on: the graph, with a sink for each series of files.
class StreamSet {
 public:
  struct Stream {
    StreamPlan plan;
    std::optional<StreamMatch> match{};  ///< In a restored run. Use it only until the streams have started.
    std::vector<FileSink*> sinks{};
  };

  /// `run` marks the files. `saved` is null in a new run, and need last only until the streams have been
  /// added.
  StreamSet(const ModelAccess& model, std::string run, ModelClock clock, const SavedRun* saved);

  FieldCatalogue& catalogue() { return catalogue_; }
  [[nodiscard]] const GraphBuilder& builder() const { return builder_; }
  /// Builds a stream's part of the graph, with no call on the context.
  void add(StreamPlan plan, ModelClock clock, const SavedRun* saved);
  /// Gives the graph the coordinates that Sluice has made.
  void put_companions();
  /// Collective: defines the sinks' collections.
  void define();
  /// Collective: tells the context's groups which of their files it will write first.
  void declare_to_groups();
  /// Frees all that has been made in the context.
  void undefine();
  /// Collective on a layout's first use: the context's id for the layout of a node.
  Id layout_id(const Layout& layout);

  [[nodiscard]] const std::list<Stream>& streams() const { return streams_; }
  [[nodiscard]] const std::vector<FileSink*>& sinks() const { return sinks_; }
  [[nodiscard]] const std::string& run() const { return run_; }
  Graph& graph() { return graph_; }
  /// Where a field enters the graph. There is none if no stream takes it.
  [[nodiscard]] const std::map<Bytes, FieldSource*>& sources_of(const Field& field) const;

  /// Whether some stream would have had this field, had it been defined before they started.
  [[nodiscard]] bool would_have_taken(const Variable& field) const;

  /// Has the daemon reopen the files that a restored run continues.
  void reopen_files();
  void log(Severity severity, const std::string& text) const { environment_.log(severity, text); }
  /// The first failure that is no single record's. It lasts.
  [[nodiscard]] const std::optional<Failure>& failure() const {
    return graph_.failure() ? graph_.failure() : environment_.failure;
  }
  /// Stops all sinks, and makes this the failure.
  void stop(const Failure& failure);
  /// The first failure among the records whose tickets have come back since the last call.
  std::optional<Failure> take_failed_record();

 private:
  SinkEnvironment environment_;
  FieldCatalogue catalogue_;
  Graph graph_;
  GraphBuilder builder_;
  std::string run_;
  std::list<Stream> streams_;
  std::vector<FileSink*> sinks_;
  std::set<std::string> wanted_names_;  ///< All that the streams list, or that their variables refer to.
  bool wants_every_field_ = false;
  PathClaims paths_;
  std::map<const Cells*, Id> layouts_;
};

}  // namespace sluice::internal::client

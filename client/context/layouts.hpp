#pragma once

#include "client/context/scopes.hpp"
#include "client/staging/layout.hpp"

namespace sluice::internal::client {

/// A context's layouts, and the tables that the daemon keeps for them. Reading, and a rank's work on its own,
/// need tables of their own, which are sent on first use.
class Layouts {
 public:
  Layouts(Pipeline& pipeline, Scopes& scopes, int rank);

  /// If `make` throws on any rank, the call fails on all.
  Id define(const std::function<Layout()>& make);
  Id define_view(Id id, std::vector<Padding> order);
  /// One that has the cells of another.
  Id adopt(Layout layout);
  [[nodiscard]] bool contains(Id id) const { return id != no_layout && layouts_.contains(id); }

  /// For both, `id` is one of these layouts, or no_layout.
  Layout& for_writing(Id id, Scope scope);
  /// This waits for no other rank, unless the tables are large. If the daemon refuses them, the reads fail.
  std::shared_ptr<Layout> for_reading(Id id, Scope scope);

  /// No read may still be using it.
  void free(Id id);
  /// Has the daemon forget the tables that nothing needs any more.
  void release_unused();

 private:
  struct Entry {
    Layout layout;
    std::optional<Layout> alone{};
    std::map<Scope, std::shared_ptr<Layout>> reading{};
  };
  struct Known {
    std::shared_ptr<Cells> cells;
    Scope scope;
  };

  /// Throws if the daemon refuses the tables.
  void send_tables(const std::shared_ptr<Cells>& cells, Scope scope, const std::optional<Failure>& failure);
  [[nodiscard]] std::optional<Failure> on_this_rank(std::optional<Failure> failure) const;

  Pipeline& pipeline_;
  Scopes& scopes_;
  int rank_;
  std::map<Id, Entry> layouts_;
  std::vector<Known> known_;  ///< Those that the daemon has tables for.
};

}  // namespace sluice::internal::client

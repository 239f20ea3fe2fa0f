#pragma once

#include "client/context/scopes.hpp"
#include "client/staging/layout.hpp"

namespace sluice::internal::client {

/// Holds a context's layouts, and tracks the tables of cells that the daemon keeps for them. Reading, and the
/// work of one rank alone, need separate tables, which are sent on first use.
class Layouts {
 public:
  Layouts(Pipeline& pipeline, Scopes& scopes, int rank);

  /// If `make` throws on any rank, the call fails on all.
  Id define(const std::function<Layout()>& make);
  Id define_view(Id id, std::vector<Padding> order);
  /// Adds a layout that shares the cells of an existing one, and returns its id.
  Id adopt(Layout layout);
  [[nodiscard]] bool contains(Id id) const { return id != no_layout && layouts_.contains(id); }

  /// Returns the layout with which to write in this scope. `id` is one of these layouts, or no_layout.
  Layout& for_writing(Id id, Scope scope);
  /// Returns the layout with which to read. `id` is as in `for_writing`. This waits for no other rank, unless
  /// the tables are large. If the daemon refuses the tables, the reads fail.
  std::shared_ptr<Layout> for_reading(Id id, Scope scope);

  /// Removes a layout. No read may still be using it.
  void free(Id id);
  /// Tells the daemon to free the tables that are no longer used.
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
  std::vector<Known> known_;  ///< The cells for which the daemon has tables.
};

}  // namespace sluice::internal::client

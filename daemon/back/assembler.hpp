#pragma once

#include <map>

#include "daemon/back/storage.hpp"
#include "daemon/back/stripes.hpp"
#include "daemon/messages.hpp"
#include "daemon/roster.hpp"

namespace sluice::daemon {

/// Gives a back the payload of clients and fronts on its host.
class Mapper {
 public:
  Mapper() = default;
  Mapper(const Mapper&) = delete;
  Mapper& operator=(const Mapper&) = delete;
  virtual ~Mapper() = default;

  /// The bytes stay valid until `unmap` of the same context.
  virtual const std::byte* map(ContextId context, const MemoryHandle& memory) = 0;
  virtual void unmap(ContextId context) = 0;
  /// The back is about to read this part of it.
  virtual void note_reading(ContextId context, const MemoryHandle& memory, Extent extent) = 0;
};

/// One context's layouts at one back. It fills the back's stripe of a round from the pieces.
class Assembler {
 public:
  Assembler(const Roster& roster, int self, Seat seat, ContextId context, Mapper& mapper)
      : roster_(roster), self_(self), seat_(seat), context_(context), mapper_(mapper) {}

  /// Maps the memory of the clients on this host.
  void greet(const std::vector<Pieces>& fronts);
  /// Gives the overlap, if two ranks hold one cell and this back is the one that looks.
  std::optional<Failure> define(Id layout, std::span<const Dimension> dimensions, std::vector<Pieces> fronts);
  void release(Id layout) { layouts_.erase(layout); }

  /// `buffer` is working memory, which the back shares among its contexts.
  void write(const Job& job, const Schema& schema, const std::vector<Pieces>& fronts, Bytes& buffer,
             const std::function<void(std::span<Write>)>& write_batch);

 private:
  struct Tables {
    std::map<int, CellMap> clients;  ///< Those on this host, by rank.
    std::map<int, CellMap> fronts;   ///< Those on other hosts, each with its clients merged.
    bool has_holes = false;
  };
  /// Some holder's piece of `covers`.
  struct Source {
    const CellMap* map = nullptr;
    Range covers;
    const std::byte* piece = nullptr;
  };
  struct Mapped {
    MemoryHandle memory;
    std::int64_t offset = 0;
    const std::byte* bytes = nullptr;
  };

  /// For each slab of which this back has a part.
  std::map<std::size_t, std::vector<Source>> sources_of(const Round& round, const Schema& schema,
                                                        const Stripes& stripes,
                                                        const std::vector<Pieces>& fronts);

  const Roster& roster_;
  int self_;
  Seat seat_;
  ContextId context_;
  Mapper& mapper_;
  std::map<int, Mapped> mapped_;
  std::map<Id, Tables> layouts_;
};

}  // namespace sluice::daemon

#pragma once

#include "daemon/front/router.hpp"
#include "protocol/base/arena.hpp"

namespace sluice::internal::daemon {

/// One context's reads at one front. It asks for a slab whenever some clients have room for their pieces of
/// it, so a client that offers no room holds up no other.
class ReadSession {
 public:
  /// `clients` and `inbox` are the intake's.
  ReadSession(const Topology& topology, int self, const Open& open, const std::vector<Client>& clients,
              Arena& inbox, Actions& actions);

  /// The client wants values from this read, which the others may not have called yet.
  void expect(std::size_t member, ReadId read);
  /// Throws if the client breaks the protocol.
  void receive(std::size_t member, const ReadBuffer& buffer);
  /// All have called it.
  void open(const Router::Checked& checked);

  void receive(const ReadFound& found);
  void receive(const DispatchRead& dispatch_read);
  void receive(const ReadPieces& read_pieces);
  void receive(const SlabServed& served);

  /// Gives the inbox back what has been delivered.
  void release_inbox_blocks();
  /// Asks for the slabs that there is room for, of the oldest reads first.
  void ask();
  /// Whether payload for remote clients has yet to leave the inbox.
  [[nodiscard]] bool is_sending() const { return !inbox_blocks_.empty(); }

 private:
  /// One client's side of one read.
  struct Receiver {
    std::optional<Extent> buffer{};  ///< What is left of it.
    bool is_buffer_used = false;
    bool is_buffer_full = false;
    std::int64_t next = 0;  ///< The first element that has not been asked for.
    int transfers = 0;
    bool has_quit = false;
    std::optional<Failure> failure{};
  };
  using Key = std::pair<std::int32_t, ReadId>;  ///< With the party.
  struct Reading {
    std::int64_t order = 0;
    Read read;
    std::shared_ptr<const Router::Maps> maps;
    std::size_t first_member = 0;
    std::size_t members = 0;
    std::map<std::size_t, Receiver> receivers{};  ///< By member, for as long as they are not done.
    std::optional<ReadSlab> read_slab{};          ///< Once it has been found.
    Geometry geometry{};
    std::int64_t spread = 1;  ///< 1 unless its slabs are whole planes.

    [[nodiscard]] const CellMap& map_of(std::size_t member) const {
      return maps->clients[member - first_member];
    }
  };
  struct Place {
    std::size_t member = 0;
    Extent piece;                ///< In its staging buffer.
    std::int64_t in_memory = 0;  ///< The same, or in the inbox if it is remote.
    bool is_copy = false;        ///< It shares that place in the inbox with another.
  };
  /// One slab on its way to some takers.
  struct SlabTransfer {
    Key key;
    Range slab;
    std::vector<Place> places{};
    Extent in_inbox{};
    CrewId crew = 0;
    std::optional<JobNumber> job{};
    std::int64_t awaited = 0;  ///< Messages: the lead's, and those of backs on other hosts.
    std::optional<Failure> failure{};
  };
  /// A part of the inbox, and what each client must have been delivered before it is free.
  struct InboxBlock {
    Extent in_inbox;
    std::vector<std::pair<std::size_t, std::int64_t>> marks;
  };
  enum class Asked : std::uint8_t { slab, nothing, inbox_is_full };

  [[nodiscard]] std::int64_t far_readers(CrewId crew) const;
  Asked ask_next(Key key);
  [[nodiscard]] Range next_slab(const Reading& reading) const;
  std::int64_t choose_places(Reading& reading, SlabTransfer& transfer) const;
  std::map<std::int64_t, SlabTransfer>::iterator transfer_of(JobNumber job);
  void record_completion(std::map<std::int64_t, SlabTransfer>::iterator entry);
  void settle(Key key);
  void tell(std::size_t member, ReadReply reply);

  const Topology& topology_;
  int self_;
  const Open& open_;
  const std::vector<Client>& clients_;
  Arena& inbox_;
  Actions& actions_;

  std::map<std::pair<std::size_t, ReadId>, Receiver> early_;  ///< Of reads that not all have called yet.
  std::map<Key, Reading> readings_;
  std::int64_t opened_ = 0;
  std::map<std::int64_t, Key> ready_;  ///< By order: those in which some client may have room.
  std::map<std::int64_t, SlabTransfer> transfers_;
  std::int64_t slab_requests_ = 0;
  std::deque<InboxBlock> inbox_blocks_;
  std::map<std::size_t, std::int64_t> sent_bytes_;  ///< To each remote client.
  Bytes image_;
};

}  // namespace sluice::internal::daemon

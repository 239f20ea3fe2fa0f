#pragma once

#include "daemon/front/router.hpp"
#include "protocol/base/arena.hpp"

namespace sluice::internal::daemon {

/// One context's reads at one front. It asks for a slab whenever some clients have room for their pieces of
/// it, so a client that offers no room holds up no other.
class ReadSession {
 public:
  /// `clients` and `inbox` are the intake's.
  ReadSession(const Topology& topology, int self, const AcceptContext& setup,
              const std::vector<Client>& clients, Arena& inbox, Actions& actions);

  /// The client wants values from this read, which the others may not have called yet.
  void expect(std::size_t client_index, ReadId read);
  /// Throws if the client breaks the protocol.
  void receive(std::size_t client_index, const ReadBuffer& buffer);
  /// All have called it.
  void open(const Router::Checked& checked);

  void receive(const ReadFound& found);
  void receive(const DispatchRead& dispatch);
  void receive(const ReadPieces& pieces);
  void receive(const SlabServed& served);

  /// Gives the inbox back what has been delivered.
  void release_inbox_blocks();
  /// Asks for the slabs that there is room for, of the oldest reads first.
  void request_slabs();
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
  struct ActiveRead {
    std::int64_t order = 0;
    Read read;
    std::shared_ptr<const Router::Maps> maps;
    std::size_t first_sender = 0;
    std::size_t client_count = 0;
    std::map<std::size_t, Receiver> receivers{};  ///< By member, for as long as they are not done.
    std::optional<ReadSlab> read_slab{};          ///< Once it has been found.
    Geometry geometry{};
    std::int64_t spread = 1;  ///< 1 unless its slabs are whole planes.

    [[nodiscard]] const CellMap& map_of(std::size_t client_index) const {
      return maps->clients[client_index - first_sender];
    }
  };
  struct Destination {
    std::size_t client_index = 0;
    Extent piece;                ///< In its staging buffer.
    std::int64_t in_memory = 0;  ///< The same, or in the inbox if it is remote.
    bool is_copy = false;        ///< It shares that place in the inbox with another.
  };
  /// One slab on its way to some takers.
  struct SlabTransfer {
    Key key;
    Range slab;
    std::vector<Destination> destinations{};
    Extent in_inbox{};
    CrewId crew = 0;
    std::optional<JobNumber> job{};
    std::int64_t awaited = 0;  ///< Messages: the lead's, and those of backs on other hosts.
    std::optional<Failure> failure{};
  };
  /// A part of the inbox, and what each client must have been delivered before it is free.
  struct InboxBlock {
    Extent in_inbox;
    std::vector<std::pair<std::size_t, std::int64_t>> delivery_targets;
  };
  enum class RequestResult : std::uint8_t { slab, nothing, inbox_is_full };

  [[nodiscard]] std::int64_t far_readers(CrewId crew) const;
  RequestResult request_next_slab(Key key);
  [[nodiscard]] Range next_slab(const ActiveRead& active) const;
  std::int64_t choose_destinations(ActiveRead& active, SlabTransfer& transfer) const;
  std::map<std::int64_t, SlabTransfer>::iterator transfer_of(JobNumber job);
  void record_completion(std::map<std::int64_t, SlabTransfer>::iterator entry);
  void release_buffers(Key key);
  void send_to_client(std::size_t client_index, ReadReply reply);

  const Topology& topology_;
  int self_;
  const AcceptContext& setup_;
  const std::vector<Client>& clients_;
  Arena& inbox_;
  Actions& actions_;

  std::map<std::pair<std::size_t, ReadId>, Receiver> early_;  ///< Of reads that not all have called yet.
  std::map<Key, ActiveRead> reads_;
  std::int64_t opened_ = 0;
  std::map<std::int64_t, Key> ready_;  ///< By order: those in which some client may have room.
  std::map<std::int64_t, SlabTransfer> transfers_;
  std::int64_t slab_requests_ = 0;
  std::deque<InboxBlock> inbox_blocks_;
  std::map<std::size_t, std::int64_t> sent_bytes_;  ///< To each remote client.
  Bytes image_;
};

}  // namespace sluice::internal::daemon

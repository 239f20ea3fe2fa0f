#pragma once

#include "daemon/front/router.hpp"
#include "protocol/base/arena.hpp"

namespace sluice::internal::daemon {

/// Serves one context's reads at one front. It requests a slab whenever some clients have buffer space for
/// their pieces of it, so a client that provides no buffer blocks no other client.
class ReadSession {
 public:
  /// `clients` and `inbox` belong to the FrontSession.
  ReadSession(const Topology& topology, int self, const AcceptContext& setup,
              const std::vector<Client>& clients, Arena& inbox, Bytes& image, Actions& actions);

  /// Records that a client wants values from this read. The other clients may not have called it yet.
  void expect(std::size_t client_index, ReadId read);
  /// Takes a client's buffer for a read. Throws if the client breaks the protocol.
  void receive(std::size_t client_index, const ReadBuffer& buffer);
  /// Starts a read that all its participants at this front have called.
  void open(const Router::Checked& checked);

  void receive(const ReadFound& found);
  void receive(const DispatchRead& dispatch);
  void receive(const ReadPieces& pieces);
  void receive(const SlabServed& served);

  /// Frees the parts of the inbox whose contents have been delivered.
  void release_inbox_blocks();
  /// Requests the slabs for which there is buffer space, starting with the oldest read.
  void request_slabs();
  /// Whether payload for remote clients has yet to leave the inbox.
  [[nodiscard]] bool is_sending() const { return !inbox_blocks_.empty(); }

 private:
  /// The state of one client in one read.
  struct Receiver {
    std::optional<Extent> buffer{};  ///< The part of the client's buffer that is still free.
    bool is_buffer_used = false;
    bool is_buffer_full = false;
    std::int64_t next = 0;  ///< The first element that has not been requested.
    int transfers = 0;
    bool has_quit = false;
    std::optional<Failure> failure{};
  };
  using Key = std::pair<std::int32_t, ReadId>;  ///< The first part is Participants::rank.
  /// One read that is under way.
  struct ActiveRead {
    std::int64_t order = 0;
    Read read;
    std::shared_ptr<const Router::Maps> maps;
    std::size_t first_sender = 0;
    std::size_t client_count = 0;
    std::map<std::size_t, Receiver> receivers{};  ///< The clients that are not done yet, by their index.
    std::optional<ReadSlab> read_slab{};          ///< It is set once the file has been found.
    Geometry geometry{};
    std::int64_t spread = 1;  ///< It is 1 unless the read's slabs are whole planes.

    [[nodiscard]] const CellMap& map_of(std::size_t client_index) const {
      return maps->clients[client_index - first_sender];
    }
  };
  /// Says where one client's piece of a slab goes.
  struct Destination {
    std::size_t client_index = 0;
    Extent piece;  ///< The piece's extent in the client's staging buffer.
    /// Where the values are put first: the same offset, or one in the inbox if the client is remote.
    std::int64_t in_memory = 0;
    bool is_copy = false;  ///< The client shares that part of the inbox with another client.
  };
  /// One slab that has been requested for some clients.
  struct SlabTransfer {
    Key key;
    Range slab;
    std::vector<Destination> destinations{};
    Extent in_inbox{};
    CrewId crew = 0;
    std::optional<JobNumber> job{};
    /// The number of messages still to come: one from the lead, and one from each back on another host.
    std::int64_t awaited = 0;
    std::optional<Failure> failure{};
  };
  /// A part of the inbox that is in use. It is free once each listed client's `delivered_bytes` has reached
  /// the listed number.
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
  Bytes& image_;  ///< Scratch space, which all the front's contexts share.
  Actions& actions_;

  /// The receivers of reads that not all clients have called yet.
  std::map<std::pair<std::size_t, ReadId>, Receiver> early_;
  std::map<Key, ActiveRead> reads_;
  std::int64_t opened_ = 0;
  /// The reads in which some client may have buffer space, by their `order`.
  std::map<std::int64_t, Key> ready_;
  std::map<std::int64_t, SlabTransfer> transfers_;
  std::int64_t slab_requests_ = 0;
  std::deque<InboxBlock> inbox_blocks_;
  std::map<std::size_t, std::int64_t> sent_bytes_;  ///< The bytes sent to each remote client so far.
};

}  // namespace sluice::internal::daemon

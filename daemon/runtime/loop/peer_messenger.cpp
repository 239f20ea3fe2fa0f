#include "daemon/runtime/loop/peer_messenger.hpp"

#include <numeric>

#include "protocol/platform/os/identity.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal::daemon {

PeerMessenger::PeerDoorbell& PeerMessenger::doorbell_in(const os::SharedMemory& memory) {
  return *reinterpret_cast<PeerDoorbell*>(memory.bytes().data());
}

PeerMessenger::PeerMessenger(const mpi::Communicator& ranks)
    : mailbox_(ranks, mpi::Tag::peer, mpi::Tag::peer), own_(os::SharedMemory::create(4 * kib)) {
  struct RankInfo {
    std::string host;
    MemoryHandle doorbell;
  };
  const int self = ranks.rank();
  const std::int64_t first_on_node = ranks.split_by_node().minimum({self}).front();
  std::vector<RankInfo> rank_infos;
  std::map<std::string, int> numbers;
  for (const Bytes& bytes :
       ranks.gather_all(encode(RankInfo{cat(os::host_identity(), '/', first_on_node), own_.handle()}))) {
    rank_infos.push_back(decode<RankInfo>(bytes));
    nodes_.push_back(numbers.try_emplace(rank_infos.back().host, numbers.size()).first->second);
  }
  const auto failure = ranks.first_failure(attempt([&] {
    for (int rank = 0; rank < std::ssize(nodes_); ++rank) {
      if (rank != self && nodes_[rank] == nodes_[self])
        neighbours_.emplace(rank, os::SharedMemory::attach(rank_infos[rank].doorbell));
    }
  }));
  if (!failure) return;
  // Where /proc is hidden, ranks cannot share memory, so each counts as a node of its own.
  neighbours_.clear();
  std::iota(nodes_.begin(), nodes_.end(), 0);
}

void PeerMessenger::send(int rank, Bytes message) {
  mailbox_.send(rank, std::move(message));
  mailbox_.flush();
  if (const auto neighbour = neighbours_.find(rank); neighbour != neighbours_.end()) {
    PeerDoorbell& peer = doorbell_in(neighbour->second);
    ++peer.messages;
    peer.doorbell.ring();
  }
}

std::optional<Bytes> PeerMessenger::receive() {
  auto message = mailbox_.receive();
  if (!message) return std::nullopt;
  if (neighbours_.contains(message->sender)) --doorbell_in(own_).messages;
  return std::move(message->bytes);
}

bool PeerMessenger::is_busy() {
  return !mailbox_.flush() || mailbox_.is_receiving() || doorbell_in(own_).messages > 0;
}

}  // namespace sluice::internal::daemon

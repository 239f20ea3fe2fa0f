#include "daemon/loop/post.hpp"

#include <numeric>

#include "protocol/os/identity.hpp"
#include "protocol/wire.hpp"

namespace sluice::daemon {

Post::Bell& Post::bell_in(const os::SharedMemory& memory) {
  return *reinterpret_cast<Bell*>(memory.bytes().data());
}

Post::Post(const mpi::Communicator& ranks)
    : mailbox_(ranks, mpi::Tag::peer, mpi::Tag::peer), own_(os::SharedMemory::create(4 * kib)) {
  struct Card {
    std::string host;
    MemoryHandle doorbell;
  };
  const int self = ranks.rank();
  const std::int64_t first_on_node = ranks.split_by_node().minimum({self}).front();
  std::vector<Card> cards;
  std::map<std::string, int> numbers;
  for (const Bytes& bytes :
       ranks.gather_all(encode(Card{cat(os::host_identity(), '/', first_on_node), own_.handle()}))) {
    cards.push_back(decode<Card>(bytes));
    nodes_.push_back(numbers.try_emplace(cards.back().host, numbers.size()).first->second);
  }
  const auto failure = ranks.first_failure(attempt([&] {
    for (int rank = 0; rank < std::ssize(nodes_); ++rank) {
      if (rank != self && nodes_[rank] == nodes_[self])
        neighbours_.emplace(rank, os::SharedMemory::attach(cards[rank].doorbell));
    }
  }));
  if (!failure) return;
  // Where /proc is hidden, each rank is a node of its own.
  neighbours_.clear();
  std::iota(nodes_.begin(), nodes_.end(), 0);
}

void Post::send(int rank, Bytes message) {
  mailbox_.send(rank, std::move(message));
  mailbox_.flush();
  if (const auto neighbour = neighbours_.find(rank); neighbour != neighbours_.end()) {
    Bell& bell = bell_in(neighbour->second);
    ++bell.letters;
    bell.doorbell.ring();
  }
}

std::optional<Bytes> Post::receive() {
  auto letter = mailbox_.receive();
  if (!letter) return std::nullopt;
  if (neighbours_.contains(letter->sender)) --bell_in(own_).letters;
  return std::move(letter->bytes);
}

bool Post::is_busy() { return !mailbox_.flush() || mailbox_.is_receiving() || bell_in(own_).letters > 0; }

}  // namespace sluice::daemon

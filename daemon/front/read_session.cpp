#include "daemon/front/read_session.hpp"

#include <algorithm>

namespace sluice::internal::daemon {
namespace {

constexpr std::size_t most_transfers = 16;

}  // namespace

ReadSession::ReadSession(const Topology& topology, int self, const AcceptContext& setup,
                         const std::vector<Client>& clients, Arena& inbox, Bytes& image, Actions& actions)
    : topology_(topology),
      self_(self),
      setup_(setup),
      clients_(clients),
      inbox_(inbox),
      image_(image),
      actions_(actions) {}

std::int64_t ReadSession::far_readers(CrewId crew) const {
  return std::ranges::count_if(topology_.readers_of(self_, crew),
                               [&](int back) { return !topology_.share_memory(self_, back); });
}

void ReadSession::send_to_client(std::size_t client_index, ReadReply reply) {
  actions_.emplace_back(SendToClient{setup_.context, clients_[client_index].rank, std::move(reply)});
}

void ReadSession::expect(std::size_t client_index, ReadId read) { early_[{client_index, read}] = {}; }

void ReadSession::open(const Router::Checked& checked) {
  const auto& read = std::get<Read>(checked.step.call());
  const Key key{checked.step.participants(), read.id};
  if ((read.id < 0) != (key.first != all_ranks) || reads_.contains(key))
    throw Error(Code::invalid, "a client broke the protocol: a read has the wrong number");
  ActiveRead& active = reads_[key] = {++opened_, read, checked.maps.empty() ? nullptr : checked.maps.front(),
                                      checked.step.first_sender, checked.step.requests.size()};
  for (std::size_t client_index = active.first_sender;
       client_index < active.first_sender + active.client_count; ++client_index) {
    if (const auto entry = early_.extract({client_index, read.id}))
      active.receivers[client_index] = entry.mapped();
  }
}

void ReadSession::receive(std::size_t client_index, const ReadBuffer& buffer) {
  if (buffer.extent && !buffer.extent->lies_within(clients_[client_index].buffer_bytes))
    throw Error(Code::invalid, "a read buffer lies outside the staging buffer");
  const auto give = [&](Receiver& receiver) {
    if (receiver.buffer && buffer.extent) throw Error(Code::invalid, "a read has two buffers");
    receiver.has_quit = receiver.has_quit || !buffer.extent;
    if (buffer.extent) receiver.buffer = buffer.extent;
  };
  if (const auto early = early_.find({client_index, buffer.read}); early != early_.end())
    return give(early->second);
  // The read may have failed meanwhile.
  const auto found = reads_.find({buffer.read < 0 ? clients_[client_index].rank : all_ranks, buffer.read});
  if (found == reads_.end() || !found->second.receivers.contains(client_index)) return;
  give(found->second.receivers.at(client_index));
  if (!found->second.read_slab) return;
  ready_[found->second.order] = found->first;
  if (!buffer.extent) release_buffers(found->first);
}

void ReadSession::receive(const ReadFound& found) {
  const Key key{found.participants, found.read};
  ActiveRead& active = reads_.at(key);
  for (std::size_t client_index = active.first_sender;
       client_index < active.first_sender + active.client_count; ++client_index)
    send_to_client(client_index, found.read_result
                                     ? ReadReply{ReadLocated{found.read, found.read_result->result}}
                                     : ReadWaiting{found.read});
  if (!found.read_result) return;
  const auto* region = std::get_if<ReadRegion>(&found.read_result->result);
  if (region != nullptr && region->hyperslab.elements() > 0) {
    active.read_slab = {active.read, found.read_result->file_version, *region, found.crew};
    active.geometry = region->geometry(active.read.decoding.type);
    if (active.geometry.plane_bytes() <= setup_.flow_limits.round_bytes * found.spread)
      active.spread = found.spread;
    ready_[active.order] = key;
  } else {
    active.receivers.clear();
  }
  release_buffers(key);
}

/// Returns the next slab of the clients that are furthest behind, among those with buffer space. The slab is
/// empty if no client has space.
Range ReadSession::next_slab(const ActiveRead& active) const {
  const Geometry& geometry = active.geometry;
  std::int64_t first = geometry.elements();
  for (const auto& [client_index, receiver] : active.receivers) {
    if (receiver.buffer && !receiver.is_buffer_full && !receiver.has_quit)
      first = std::min(first, receiver.next);
  }
  const std::int64_t most = setup_.flow_limits.round_bytes * active.spread / geometry.element_bytes;
  return {first, std::min(geometry.plane() <= most ? round_down(most, geometry.plane()) : most,
                          geometry.elements() - first)};
}

/// Chooses the clients that get the slab, and returns the inbox space that they need. For a remote client,
/// `in_memory` is relative to that space until the caller has allocated it.
std::int64_t ReadSession::choose_destinations(ActiveRead& active, SlabTransfer& transfer) const {
  std::int64_t inbox_bytes = 0;
  std::optional<std::int64_t> whole;
  for (auto& [client_index, receiver] : active.receivers) {
    if (!receiver.buffer || receiver.is_buffer_full || receiver.has_quit ||
        receiver.next != transfer.slab.first)
      continue;
    const CellMap& map = active.map_of(client_index);
    const Extent piece{receiver.buffer->offset,
                       map.piece(active.geometry, transfer.slab).count * active.geometry.element_bytes};
    Destination destination{client_index, piece, piece.offset};
    if (piece.size > receiver.buffer->size) {
      receiver.is_buffer_full = true;
      continue;
    }
    if (clients_[client_index].is_remote()) {
      const bool is_whole = map.held() == map.cells() && map.held_cells().list.empty();
      destination.is_copy = is_whole && whole;
      if (!destination.is_copy && inbox_bytes > 0 && inbox_bytes + piece.size > setup_.inbox_bytes / 2)
        continue;
      destination.in_memory = destination.is_copy ? *whole : inbox_bytes;
      if (is_whole) whole = destination.in_memory;
      if (!destination.is_copy) inbox_bytes += round_up(piece.size, Arena::alignment);
    }
    transfer.destinations.push_back(destination);
  }
  return inbox_bytes;
}

ReadSession::RequestResult ReadSession::request_next_slab(Key key) {
  ActiveRead& active = reads_.at(key);
  SlabTransfer transfer{key, next_slab(active)};
  if (transfer.slab.count == 0) return RequestResult::nothing;
  const auto in_inbox = inbox_.allocate(choose_destinations(active, transfer));
  if (in_inbox && !transfer.destinations.empty()) {
    transfer.in_inbox = *in_inbox;
    transfer.crew = active.read_slab.value().crew;
    transfer.awaited = 1 + far_readers(transfer.crew);
    for (Destination& destination : transfer.destinations) {
      if (clients_[destination.client_index].is_remote()) destination.in_memory += in_inbox->offset;
      Receiver& receiver = active.receivers.at(destination.client_index);
      receiver.buffer = {destination.piece.end(), receiver.buffer.value().size - destination.piece.size};
      receiver.is_buffer_used = true;
      receiver.next = transfer.slab.end();
      ++receiver.transfers;
    }
    SlabRequest request{{setup_.context, key.first}, self_, ++slab_requests_, active.read_slab.value()};
    request.read_slab.slab = transfer.slab;
    if (transfer.awaited > 1)
      request.far_bytes = active.maps->merged.piece(active.geometry, transfer.slab).count *
                          active.geometry.element_bytes / active.spread;
    actions_.emplace_back(Send{topology_.service_of(self_).lead(), ToLead{std::move(request)}});
    transfers_[slab_requests_] = std::move(transfer);
  }
  release_buffers(key);
  return in_inbox ? RequestResult::slab : RequestResult::inbox_is_full;
}

/// Gives the clients back the buffers that will get no more values, and forgets the read once all are done.
void ReadSession::release_buffers(Key key) {
  ActiveRead& active = reads_.at(key);
  for (auto next = active.receivers.begin(); next != active.receivers.end();) {
    const auto entry = next++;
    auto& [client_index, receiver] = *entry;
    if (receiver.is_buffer_full && !receiver.is_buffer_used) {
      keep_first(receiver.failure,
                 Failure{Code::invalid, describe(active.read.target) + ": the array is too small"});
      receiver.has_quit = true;
    }
    const bool is_end = receiver.has_quit || receiver.next == active.geometry.elements();
    if (receiver.transfers > 0 || (!is_end && !receiver.is_buffer_full)) continue;
    send_to_client(client_index, ReadBufferReleased{key.second, is_end, receiver.failure});
    receiver = {.next = receiver.next};
    if (is_end) active.receivers.erase(entry);
  }
  if (!active.receivers.empty()) return;
  ready_.erase(active.order);
  reads_.erase(key);
}

void ReadSession::receive(const DispatchRead& dispatch) {
  SlabTransfer& transfer = transfers_.at(dispatch.slab_request);
  transfer.job = dispatch.job;
  Pieces near{dispatch.job, self_};
  for (const Destination& destination : transfer.destinations) {
    if (destination.piece.size > 0 && !destination.is_copy)
      near.clients.push_back(
          {.rank = clients_[destination.client_index].rank, .offsets = {destination.in_memory}});
  }
  for (const int back : topology_.crews[transfer.crew].backs)
    actions_.emplace_back(
        Send{back, ToBack{topology_.share_memory(self_, back) ? near : Pieces{dispatch.job, self_}}});
}

std::map<std::int64_t, ReadSession::SlabTransfer>::iterator ReadSession::transfer_of(JobNumber job) {
  const auto found =
      std::ranges::find_if(transfers_, [&](const auto& entry) { return entry.second.job == job; });
  if (found == transfers_.end()) throw std::logic_error("a slab came that this front never asked for");
  return found;
}

void ReadSession::receive(const ReadPieces& pieces) {
  const auto entry = transfer_of(pieces.job);
  const SlabTransfer& transfer = entry->second;
  const ActiveRead& active = reads_.at(transfer.key);
  const Geometry& geometry = active.geometry;
  const std::byte* merged = pieces.merged.data();
  for (const Range part : pieces.parts) {
    image_.resize(std::max(std::ssize(image_), part.count * geometry.element_bytes));
    active.maps->merged.place(geometry, part, merged, part, image_.data(), ByteOrder::host);
    merged += active.maps->merged.piece(geometry, part).count * geometry.element_bytes;
    for (const Destination& destination : transfer.destinations) {
      if (destination.piece.size == 0 || destination.is_copy) continue;
      active.map_of(destination.client_index)
          .extract(geometry, transfer.slab, image_.data(), part,
                   clients_[destination.client_index].memory.use(
                       {destination.in_memory, destination.piece.size}, true));
    }
  }
  record_completion(entry);
}

void ReadSession::receive(const SlabServed& served) {
  const auto entry = transfer_of(served.job);
  entry->second.failure = served.failure;
  record_completion(entry);
}

/// Counts one of the transfer's messages. After the last one, it hands the pieces to the clients.
void ReadSession::record_completion(std::map<std::int64_t, SlabTransfer>::iterator entry) {
  if (--entry->second.awaited > 0) return;
  const SlabTransfer transfer = std::move(transfers_.extract(entry).mapped());
  ActiveRead& active = reads_.at(transfer.key);
  InboxBlock block{transfer.in_inbox, {}};
  for (const auto& [client_index, piece, in_memory, is_copy] : transfer.destinations) {
    Receiver& receiver = active.receivers.at(client_index);
    --receiver.transfers;
    keep_first(receiver.failure, transfer.failure);
    receiver.has_quit = receiver.has_quit || transfer.failure;
    if (receiver.has_quit || piece.size == 0) continue;
    if (const Client& client = clients_[client_index]; client.is_remote()) {
      actions_.emplace_back(Deliver{setup_.context, client.rank, piece.offset,
                                    client.memory.bytes.subspan(in_memory, piece.size)});
      block.delivery_targets.emplace_back(client_index, sent_bytes_[client_index] += piece.size);
    }
    send_to_client(client_index, ReadDelivered{transfer.key.second, transfer.slab, piece.offset});
  }
  if (block.in_inbox.size > 0) inbox_blocks_.push_back(std::move(block));
  release_buffers(transfer.key);
}

void ReadSession::release_inbox_blocks() {
  std::erase_if(inbox_blocks_, [&](const InboxBlock& block) {
    const auto is_delivered = [&](const auto& target) {
      return clients_[target.first].delivered_bytes >= target.second;
    };
    if (!std::ranges::all_of(block.delivery_targets, is_delivered)) return false;
    inbox_.release(block.in_inbox);
    return true;
  });
}

void ReadSession::request_slabs() {
  while (transfers_.size() < most_transfers && !ready_.empty()) {
    const auto [order, key] = *ready_.begin();
    const RequestResult result = request_next_slab(key);
    if (result == RequestResult::inbox_is_full) return;
    if (result == RequestResult::nothing) ready_.erase(order);
  }
}

}  // namespace sluice::internal::daemon

#include "daemon/front/read_session.hpp"

#include <algorithm>

namespace sluice::internal::daemon {
namespace {

constexpr std::size_t most_transfers = 16;

}  // namespace

ReadSession::ReadSession(const Topology& topology, int self, const Open& open,
                         const std::vector<Client>& clients, Arena& inbox, Actions& actions)
    : topology_(topology), self_(self), open_(open), clients_(clients), inbox_(inbox), actions_(actions) {}

std::int64_t ReadSession::far_readers(CrewId crew) const {
  return std::ranges::count_if(topology_.readers_of(self_, crew),
                               [&](int back) { return !topology_.share_memory(self_, back); });
}

void ReadSession::tell(std::size_t member, ReadReply reply) {
  actions_.emplace_back(SendToClient{open_.context, clients_[member].rank, std::move(reply)});
}

void ReadSession::expect(std::size_t member, ReadId read) { early_[{member, read}] = {}; }

void ReadSession::open(const Router::Checked& checked) {
  const auto& read = std::get<Read>(checked.step.call());
  const Key key{checked.step.participants(), read.id};
  if ((read.id < 0) != (key.first != all_ranks) || readings_.contains(key))
    throw Error(Code::invalid, "a client broke the protocol: a read has the wrong number");
  Reading& reading = readings_[key] = {++opened_, read, checked.maps.empty() ? nullptr : checked.maps.front(),
                                       checked.step.first_member, checked.step.offers.size()};
  for (std::size_t member = reading.first_member; member < reading.first_member + reading.members; ++member) {
    if (const auto entry = early_.extract({member, read.id})) reading.receivers[member] = entry.mapped();
  }
}

void ReadSession::receive(std::size_t member, const ReadBuffer& buffer) {
  if (buffer.extent && !buffer.extent->lies_within(clients_[member].buffer_bytes))
    throw Error(Code::invalid, "a room lies outside the staging buffer");
  const auto give = [&](Receiver& receiver) {
    if (receiver.buffer && buffer.extent) throw Error(Code::invalid, "a read has two rooms");
    receiver.has_quit = receiver.has_quit || !buffer.extent;
    if (buffer.extent) receiver.buffer = buffer.extent;
  };
  if (const auto early = early_.find({member, buffer.read}); early != early_.end())
    return give(early->second);
  // The read may have failed meanwhile.
  const auto found = readings_.find({buffer.read < 0 ? clients_[member].rank : all_ranks, buffer.read});
  if (found == readings_.end() || !found->second.receivers.contains(member)) return;
  give(found->second.receivers.at(member));
  if (!found->second.read_slab) return;
  ready_[found->second.order] = found->first;
  if (!buffer.extent) settle(found->first);
}

void ReadSession::receive(const ReadFound& found) {
  const Key key{found.participants, found.read};
  Reading& reading = readings_.at(key);
  for (std::size_t member = reading.first_member; member < reading.first_member + reading.members; ++member)
    tell(member, found.read_result ? ReadReply{ReadLocated{found.read, found.read_result->result}}
                                   : ReadWaiting{found.read});
  if (!found.read_result) return;
  const auto* read_region = std::get_if<ReadRegion>(&found.read_result->result);
  if (read_region != nullptr && read_region->hyperslab.elements() > 0) {
    reading.read_slab = {reading.read, found.read_result->file_version, *read_region, found.crew};
    reading.geometry = read_region->geometry(reading.read.decoding.type);
    if (reading.geometry.plane_bytes() <= open_.flow_limits.round_bytes * found.spread)
      reading.spread = found.spread;
    ready_[reading.order] = key;
  } else {
    reading.receivers.clear();
  }
  settle(key);
}

/// That of the clients who are furthest behind, among those with room. It is empty if there are none.
Range ReadSession::next_slab(const Reading& reading) const {
  const Geometry& geometry = reading.geometry;
  std::int64_t first = geometry.elements();
  for (const auto& [member, receiver] : reading.receivers) {
    if (receiver.buffer && !receiver.is_buffer_full && !receiver.has_quit)
      first = std::min(first, receiver.next);
  }
  const std::int64_t most = open_.flow_limits.round_bytes * reading.spread / geometry.element_bytes;
  return {first, std::min(geometry.plane() <= most ? round_down(most, geometry.plane()) : most,
                          geometry.elements() - first)};
}

/// Gives the bytes that they need of the inbox, from whose start `in_memory` counts for now.
std::int64_t ReadSession::choose_places(Reading& reading, SlabTransfer& transfer) const {
  std::int64_t inbox_bytes = 0;
  std::optional<std::int64_t> whole;
  for (auto& [member, receiver] : reading.receivers) {
    if (!receiver.buffer || receiver.is_buffer_full || receiver.has_quit ||
        receiver.next != transfer.slab.first)
      continue;
    const CellMap& map = reading.map_of(member);
    const Extent piece{receiver.buffer->offset,
                       map.piece(reading.geometry, transfer.slab).count * reading.geometry.element_bytes};
    Place place{member, piece, piece.offset};
    if (piece.size > receiver.buffer->size) {
      receiver.is_buffer_full = true;
      continue;
    }
    if (clients_[member].is_remote()) {
      const bool is_whole = map.held() == map.cells() && map.held_cells().list.empty();
      place.is_copy = is_whole && whole;
      if (!place.is_copy && inbox_bytes > 0 && inbox_bytes + piece.size > open_.inbox_bytes / 2) continue;
      place.in_memory = place.is_copy ? *whole : inbox_bytes;
      if (is_whole) whole = place.in_memory;
      if (!place.is_copy) inbox_bytes += round_up(piece.size, Arena::alignment);
    }
    transfer.places.push_back(place);
  }
  return inbox_bytes;
}

ReadSession::Asked ReadSession::ask_next(Key key) {
  Reading& reading = readings_.at(key);
  SlabTransfer transfer{key, next_slab(reading)};
  if (transfer.slab.count == 0) return Asked::nothing;
  const auto in_inbox = inbox_.allocate(choose_places(reading, transfer));
  if (in_inbox && !transfer.places.empty()) {
    transfer.in_inbox = *in_inbox;
    transfer.crew = reading.read_slab.value().crew;
    transfer.awaited = 1 + far_readers(transfer.crew);
    for (Place& place : transfer.places) {
      if (clients_[place.member].is_remote()) place.in_memory += in_inbox->offset;
      Receiver& receiver = reading.receivers.at(place.member);
      receiver.buffer = {place.piece.end(), receiver.buffer.value().size - place.piece.size};
      receiver.is_buffer_used = true;
      receiver.next = transfer.slab.end();
      ++receiver.transfers;
    }
    SlabRequest slab_request{{open_.context, key.first}, self_, ++slab_requests_, reading.read_slab.value()};
    slab_request.read_slab.slab = transfer.slab;
    if (transfer.awaited > 1)
      slab_request.far_bytes = reading.maps->merged.piece(reading.geometry, transfer.slab).count *
                               reading.geometry.element_bytes / reading.spread;
    actions_.emplace_back(Send{topology_.service_of(self_).lead(), ToLead{std::move(slab_request)}});
    transfers_[slab_requests_] = std::move(transfer);
  }
  settle(key);
  return in_inbox ? Asked::slab : Asked::inbox_is_full;
}

/// Gives back the rooms that nothing more will land in.
void ReadSession::settle(Key key) {
  Reading& reading = readings_.at(key);
  for (auto next = reading.receivers.begin(); next != reading.receivers.end();) {
    const auto entry = next++;
    auto& [member, receiver] = *entry;
    if (receiver.is_buffer_full && !receiver.is_buffer_used) {
      keep_first(receiver.failure,
                 Failure{Code::invalid, describe(reading.read.target) + ": the array is too small"});
      receiver.has_quit = true;
    }
    const bool is_end = receiver.has_quit || receiver.next == reading.geometry.elements();
    if (receiver.transfers > 0 || (!is_end && !receiver.is_buffer_full)) continue;
    tell(member, ReadBufferReleased{key.second, is_end, receiver.failure});
    receiver = {.next = receiver.next};
    if (is_end) reading.receivers.erase(entry);
  }
  if (!reading.receivers.empty()) return;
  ready_.erase(reading.order);
  readings_.erase(key);
}

void ReadSession::receive(const DispatchRead& dispatch_read) {
  SlabTransfer& transfer = transfers_.at(dispatch_read.slab_request);
  transfer.job = dispatch_read.job;
  Pieces near{dispatch_read.job, self_};
  for (const Place& place : transfer.places) {
    if (place.piece.size > 0 && !place.is_copy)
      near.shares.push_back({.rank = clients_[place.member].rank, .offsets = {place.in_memory}});
  }
  for (const int back : topology_.crews[transfer.crew].backs)
    actions_.emplace_back(
        Send{back, ToBack{topology_.share_memory(self_, back) ? near : Pieces{dispatch_read.job, self_}}});
}

std::map<std::int64_t, ReadSession::SlabTransfer>::iterator ReadSession::transfer_of(JobNumber job) {
  const auto found =
      std::ranges::find_if(transfers_, [&](const auto& entry) { return entry.second.job == job; });
  if (found == transfers_.end()) throw std::logic_error("a slab came that this front never asked for");
  return found;
}

void ReadSession::receive(const ReadPieces& read_pieces) {
  const auto entry = transfer_of(read_pieces.job);
  const SlabTransfer& transfer = entry->second;
  const Reading& reading = readings_.at(transfer.key);
  const Geometry& geometry = reading.geometry;
  const std::byte* merged = read_pieces.merged.data();
  for (const Range part : read_pieces.parts) {
    image_.resize(std::max(std::ssize(image_), part.count * geometry.element_bytes));
    reading.maps->merged.place(geometry, part, merged, part, image_.data());
    merged += reading.maps->merged.piece(geometry, part).count * geometry.element_bytes;
    for (const Place& place : transfer.places) {
      if (place.piece.size == 0 || place.is_copy) continue;
      reading.map_of(place.member)
          .extract(geometry, transfer.slab, image_.data(), part,
                   &clients_[place.member].memory.bytes[place.in_memory]);
    }
  }
  record_completion(entry);
}

void ReadSession::receive(const SlabServed& served) {
  const auto entry = transfer_of(served.job);
  entry->second.failure = served.failure;
  record_completion(entry);
}

/// One more of the flight's messages has come. With the last, its pieces are the clients'.
void ReadSession::record_completion(std::map<std::int64_t, SlabTransfer>::iterator entry) {
  if (--entry->second.awaited > 0) return;
  const SlabTransfer transfer = std::move(transfers_.extract(entry).mapped());
  Reading& reading = readings_.at(transfer.key);
  InboxBlock inbox_block{transfer.in_inbox, {}};
  for (const auto& [member, piece, in_memory, is_copy] : transfer.places) {
    Receiver& receiver = reading.receivers.at(member);
    --receiver.transfers;
    keep_first(receiver.failure, transfer.failure);
    receiver.has_quit = receiver.has_quit || transfer.failure;
    if (receiver.has_quit || piece.size == 0) continue;
    if (const Client& client = clients_[member]; client.is_remote()) {
      actions_.emplace_back(Deliver{open_.context, client.rank, piece.offset,
                                    client.memory.bytes.subspan(in_memory, piece.size)});
      inbox_block.marks.emplace_back(member, sent_bytes_[member] += piece.size);
    }
    tell(member, ReadDelivered{transfer.key.second, transfer.slab, piece.offset});
  }
  if (inbox_block.in_inbox.size > 0) inbox_blocks_.push_back(std::move(inbox_block));
  settle(transfer.key);
}

void ReadSession::release_inbox_blocks() {
  std::erase_if(inbox_blocks_, [&](const InboxBlock& inbox_block) {
    const auto has_left = [&](const auto& mark) {
      return clients_[mark.first].delivered_bytes >= mark.second;
    };
    if (!std::ranges::all_of(inbox_block.marks, has_left)) return false;
    inbox_.release(inbox_block.in_inbox);
    return true;
  });
}

void ReadSession::ask() {
  while (transfers_.size() < most_transfers && !ready_.empty()) {
    const auto [order, key] = *ready_.begin();
    const Asked asked = ask_next(key);
    if (asked == Asked::inbox_is_full) return;
    if (asked == Asked::nothing) ready_.erase(order);
  }
}

}  // namespace sluice::internal::daemon

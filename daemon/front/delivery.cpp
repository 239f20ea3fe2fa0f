#include "daemon/front/delivery.hpp"

#include <algorithm>

namespace sluice::daemon {
namespace {

constexpr std::size_t most_flights = 16;

}  // namespace

Delivery::Delivery(const Roster& roster, int self, const Open& open, const std::vector<Client>& clients,
                   Arena& inbox, Actions& actions)
    : roster_(roster), self_(self), open_(open), clients_(clients), inbox_(inbox), actions_(actions) {}

std::int64_t Delivery::far_readers(CrewId crew) const {
  return std::ranges::count_if(roster_.readers_of(self_, crew),
                               [&](int back) { return !roster_.share_memory(self_, back); });
}

void Delivery::tell(std::size_t member, ReadReply reply) {
  actions_.emplace_back(Tell{open_.context, clients_[member].rank, std::move(reply)});
}

void Delivery::expect(std::size_t member, ReadId read) { early_[{member, read}] = {}; }

void Delivery::open(const Router::Checked& checked) {
  const auto& read = std::get<Read>(checked.step.call());
  const Key key{checked.step.party(), read.id};
  if ((read.id < 0) != (key.first != all_ranks) || readings_.contains(key))
    throw Error(Code::invalid, "a client broke the protocol: a read has the wrong number");
  Reading& reading = readings_[key] = {++opened_, read, checked.maps.empty() ? nullptr : checked.maps.front(),
                                       checked.step.first_member, checked.step.offers.size()};
  for (std::size_t member = reading.first_member; member < reading.first_member + reading.members; ++member) {
    if (const auto entry = early_.extract({member, read.id})) reading.takers[member] = entry.mapped();
  }
}

void Delivery::receive(std::size_t member, const Room& room) {
  if (room.extent && !room.extent->lies_within(clients_[member].buffer_bytes))
    throw Error(Code::invalid, "a room lies outside the staging buffer");
  const auto give = [&](Taker& taker) {
    if (taker.room && room.extent) throw Error(Code::invalid, "a read has two rooms");
    taker.has_quit = taker.has_quit || !room.extent;
    if (room.extent) taker.room = room.extent;
  };
  if (const auto early = early_.find({member, room.read}); early != early_.end()) return give(early->second);
  // The read may have failed meanwhile.
  const auto found = readings_.find({room.read < 0 ? clients_[member].rank : all_ranks, room.read});
  if (found == readings_.end() || !found->second.takers.contains(member)) return;
  give(found->second.takers.at(member));
  if (!found->second.passage) return;
  ready_[found->second.order] = found->first;
  if (!room.extent) settle(found->first);
}

void Delivery::receive(const Found& found) {
  const Key key{found.party, found.read};
  Reading& reading = readings_.at(key);
  for (std::size_t member = reading.first_member; member < reading.first_member + reading.members; ++member)
    tell(member, found.finding ? ReadReply{Located{found.read, found.finding->result}} : Held{found.read});
  if (!found.finding) return;
  const auto* excerpt = std::get_if<Excerpt>(&found.finding->result);
  if (excerpt != nullptr && excerpt->hyperslab.elements() > 0) {
    reading.passage = {reading.read, found.finding->edition, *excerpt, found.crew};
    reading.geometry = excerpt->geometry(reading.read.decoding.type);
    if (reading.geometry.plane_bytes() <= open_.terms.round_bytes * found.spread)
      reading.spread = found.spread;
    ready_[reading.order] = key;
  } else {
    reading.takers.clear();
  }
  settle(key);
}

/// That of the clients who are furthest behind, among those with room. It is empty if there are none.
Range Delivery::next_slab(const Reading& reading) const {
  const Geometry& geometry = reading.geometry;
  std::int64_t first = geometry.elements();
  for (const auto& [member, taker] : reading.takers) {
    if (taker.room && !taker.is_room_full && !taker.has_quit) first = std::min(first, taker.next);
  }
  const std::int64_t most = open_.terms.round_bytes * reading.spread / geometry.element_bytes;
  return {first, std::min(geometry.plane() <= most ? round_down(most, geometry.plane()) : most,
                          geometry.elements() - first)};
}

/// Gives the bytes that they need of the inbox, from whose start `in_memory` counts for now.
std::int64_t Delivery::choose_places(Reading& reading, Flight& flight) const {
  std::int64_t inbox_bytes = 0;
  std::optional<std::int64_t> whole;
  for (auto& [member, taker] : reading.takers) {
    if (!taker.room || taker.is_room_full || taker.has_quit || taker.next != flight.slab.first) continue;
    const CellMap& map = reading.map_of(member);
    const Extent piece{taker.room->offset,
                       map.piece(reading.geometry, flight.slab).count * reading.geometry.element_bytes};
    Place place{member, piece, piece.offset};
    if (piece.size > taker.room->size) {
      taker.is_room_full = true;
      continue;
    }
    if (clients_[member].is_remote()) {
      const bool is_whole = map.held() == map.cells() && map.holding().list.empty();
      place.is_copy = is_whole && whole;
      if (!place.is_copy && inbox_bytes > 0 && inbox_bytes + piece.size > open_.inbox_bytes / 2) continue;
      place.in_memory = place.is_copy ? *whole : inbox_bytes;
      if (is_whole) whole = place.in_memory;
      if (!place.is_copy) inbox_bytes += round_up(piece.size, Arena::alignment);
    }
    flight.places.push_back(place);
  }
  return inbox_bytes;
}

Delivery::Asked Delivery::ask_next(Key key) {
  Reading& reading = readings_.at(key);
  Flight flight{key, next_slab(reading)};
  if (flight.slab.count == 0) return Asked::nothing;
  const auto in_inbox = inbox_.allocate(choose_places(reading, flight));
  if (in_inbox && !flight.places.empty()) {
    flight.in_inbox = *in_inbox;
    flight.crew = reading.passage.value().crew;
    flight.awaited = 1 + far_readers(flight.crew);
    for (Place& place : flight.places) {
      if (clients_[place.member].is_remote()) place.in_memory += in_inbox->offset;
      Taker& taker = reading.takers.at(place.member);
      taker.room = {place.piece.end(), taker.room.value().size - place.piece.size};
      taker.is_room_used = true;
      taker.next = flight.slab.end();
      ++taker.flights;
    }
    Want want{{open_.context, key.first}, self_, ++wants_, reading.passage.value()};
    want.passage.slab = flight.slab;
    if (flight.awaited > 1)
      want.far_bytes = reading.maps->merged.piece(reading.geometry, flight.slab).count *
                       reading.geometry.element_bytes / reading.spread;
    actions_.emplace_back(Send{roster_.service_of(self_).lead(), ToLead{std::move(want)}});
    flights_[wants_] = std::move(flight);
  }
  settle(key);
  return in_inbox ? Asked::slab : Asked::inbox_is_full;
}

/// Gives back the rooms that nothing more will land in.
void Delivery::settle(Key key) {
  Reading& reading = readings_.at(key);
  for (auto next = reading.takers.begin(); next != reading.takers.end();) {
    const auto entry = next++;
    auto& [member, taker] = *entry;
    if (taker.is_room_full && !taker.is_room_used) {
      keep_first(taker.failure,
                 Failure{Code::invalid, describe(reading.read.subject) + ": the array is too small"});
      taker.has_quit = true;
    }
    const bool is_end = taker.has_quit || taker.next == reading.geometry.elements();
    if (taker.flights > 0 || (!is_end && !taker.is_room_full)) continue;
    tell(member, Vacated{key.second, is_end, taker.failure});
    taker = {.next = taker.next};
    if (is_end) reading.takers.erase(entry);
  }
  if (!reading.takers.empty()) return;
  ready_.erase(reading.order);
  readings_.erase(key);
}

void Delivery::receive(const Summon& summon) {
  Flight& flight = flights_.at(summon.want);
  flight.job = summon.job;
  Pieces near{summon.job, self_};
  for (const Place& place : flight.places) {
    if (place.piece.size > 0 && !place.is_copy)
      near.shares.push_back({.rank = clients_[place.member].rank, .offsets = {place.in_memory}});
  }
  for (const int back : roster_.crews[flight.crew].backs)
    actions_.emplace_back(
        Send{back, ToBack{roster_.share_memory(self_, back) ? near : Pieces{summon.job, self_}}});
}

std::map<std::int64_t, Delivery::Flight>::iterator Delivery::flight_of(JobNumber job) {
  const auto found =
      std::ranges::find_if(flights_, [&](const auto& entry) { return entry.second.job == job; });
  if (found == flights_.end()) throw std::logic_error("a slab came that this front never asked for");
  return found;
}

void Delivery::receive(const Dealt& dealt) {
  const auto entry = flight_of(dealt.job);
  const Flight& flight = entry->second;
  const Reading& reading = readings_.at(flight.key);
  const Geometry& geometry = reading.geometry;
  const std::byte* merged = dealt.merged.data();
  for (const Range part : dealt.parts) {
    image_.resize(std::max(std::ssize(image_), part.count * geometry.element_bytes));
    reading.maps->merged.place(geometry, part, merged, part, image_.data());
    merged += reading.maps->merged.piece(geometry, part).count * geometry.element_bytes;
    for (const Place& place : flight.places) {
      if (place.piece.size == 0 || place.is_copy) continue;
      reading.map_of(place.member)
          .extract(geometry, flight.slab, image_.data(), part,
                   &clients_[place.member].memory.bytes[place.in_memory]);
    }
  }
  count_in(entry);
}

void Delivery::receive(const Served& served) {
  const auto entry = flight_of(served.job);
  entry->second.failure = served.failure;
  count_in(entry);
}

/// One more of the flight's messages has come. With the last, its pieces are the clients'.
void Delivery::count_in(std::map<std::int64_t, Flight>::iterator entry) {
  if (--entry->second.awaited > 0) return;
  const Flight flight = std::move(flights_.extract(entry).mapped());
  Reading& reading = readings_.at(flight.key);
  Parcel parcel{flight.in_inbox, {}};
  for (const auto& [member, piece, in_memory, is_copy] : flight.places) {
    Taker& taker = reading.takers.at(member);
    --taker.flights;
    keep_first(taker.failure, flight.failure);
    taker.has_quit = taker.has_quit || flight.failure;
    if (taker.has_quit || piece.size == 0) continue;
    if (const Client& client = clients_[member]; client.is_remote()) {
      actions_.emplace_back(Deliver{open_.context, client.rank, piece.offset,
                                    client.memory.bytes.subspan(in_memory, piece.size)});
      parcel.marks.emplace_back(member, sent_bytes_[member] += piece.size);
    }
    tell(member, Landed{flight.key.second, flight.slab, piece.offset});
  }
  if (parcel.in_inbox.size > 0) parcels_.push_back(std::move(parcel));
  settle(flight.key);
}

void Delivery::release_parcels() {
  std::erase_if(parcels_, [&](const Parcel& parcel) {
    const auto has_left = [&](const auto& mark) {
      return clients_[mark.first].delivered_bytes >= mark.second;
    };
    if (!std::ranges::all_of(parcel.marks, has_left)) return false;
    inbox_.release(parcel.in_inbox);
    return true;
  });
}

void Delivery::ask() {
  while (flights_.size() < most_flights && !ready_.empty()) {
    const auto [order, key] = *ready_.begin();
    const Asked asked = ask_next(key);
    if (asked == Asked::inbox_is_full) return;
    if (asked == Asked::nothing) ready_.erase(order);
  }
}

}  // namespace sluice::daemon

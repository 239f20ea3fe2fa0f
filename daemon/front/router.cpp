#include "daemon/front/router.hpp"

#include <algorithm>

#include "daemon/back/stripes.hpp"
#include "protocol/limits.hpp"
#include "protocol/schema_rules.hpp"

namespace sluice::daemon {
namespace {

void require(bool condition, std::string_view fault) {
  if (!condition) throw Error(Code::invalid, "a client broke the protocol: ", fault);
}

void require_absolute(const std::string& path) {
  require(path.starts_with('/') && path.find('\0') == std::string::npos, "its path is not absolute");
}

}  // namespace

/// A group's file may be written by the backs of any service.
bool Router::has_far_backs() const {
  return std::ranges::any_of(roster_.services, [&](const Service& service) {
    return std::ranges::any_of(service.backs, [&](int back) { return !roster_.share_memory(self_, back); });
  });
}

std::shared_ptr<const Router::Maps> Router::define(Id layout, std::vector<CellMap> clients,
                                                   std::int64_t cells) {
  std::vector<const CellMap*> all;
  std::int64_t held = 0;
  for (const CellMap& map : clients) {
    all.push_back(&map);
    held += map.held();
  }
  CellMap merged = CellMap::merged(all, cells);
  const bool overlap = held > merged.held();
  if (!has_far_backs()) merged = CellMap({}, cells);
  const bool repeats = std::ranges::any_of(clients, &CellMap::overlaps);
  return layouts_[layout] =
             std::make_shared<const Maps>(Maps{std::move(clients), std::move(merged), overlap, repeats});
}

Router::Checked Router::check(Aligner::Step step) {
  Checked checked{std::move(step)};
  if (checked.step.kind != Aligner::Step::Kind::agreed) return checked;
  std::vector<Offer>& offers = checked.step.offers;
  std::vector<CellMap> maps;
  const auto on_hello = [&](const Hello&) {
    for (const Offer& offer : offers)
      maps.push_back(CellMap::whole(offer.rank == 0 || offer.party() != all_ranks));
    checked.maps = {define(no_layout, std::move(maps), 1)};
  };
  const auto on_layout = [&](const DefineLayout& layout) {
    const std::int64_t cells = count_cells(layout.dimensions);
    for (Offer& offer : offers) maps.emplace_back(std::move(offer.request.holding), cells);
    checked.maps = {define(layout.layout, std::move(maps), cells)};
  };
  const auto on_declare = [&](const Declare& declare) {
    for (const auto& [path, schema] : declare.definitions) {
      require_absolute(path);
      check_schema(schema);
    }
  };
  const Call& call = checked.step.call();
  require(checked.step.party() == all_ranks ||
              !(std::holds_alternative<Goodbye>(call) || std::holds_alternative<Errand>(call) ||
                std::holds_alternative<Declare>(call)),
          "it made a collective call alone");
  const bool is_hello = std::holds_alternative<Hello>(checked.step.call());
  require(is_hello != layouts_.contains(no_layout), "it must say hello first, and once");
  std::visit(
      Overloaded{on_hello, on_layout, on_declare, [&](const Begin& begin) { check_begin(begin, checked); },
                 [&](const Round& round) { check_round(round, checked); },
                 [&](const Release& release) {
                   if (release.id != no_layout) layouts_.erase(release.id);
                 },
                 [&](const Read& read) { check_read(read, checked); }, [](const auto&) {}},
      checked.step.call());
  return checked;
}

void Router::check_begin(const Begin& begin, Checked& checked) const {
  const Schema* schema = checked.step.schema.get();
  require(schema != nullptr, "it began a frame without a schema");
  require_absolute(begin.path);
  require(begin.resumed_records.value_or(0) >= 0, "it resumes a file before its start");
  if (begin.schema) check_schema(*begin.schema);
  for (const auto& [position, values] : begin.landmarks) {
    require(position >= 0 && position < std::ssize(schema->variables) &&
                std::ssize(values) == schema->variables[position].geometry().size_bytes(),
            "a landmark does not fit its variable");
  }
  if (schema->options.group.empty()) return;
  require(checked.step.party() == all_ranks, "it writes a group's file alone");
  checked.layouts[no_layout] = layouts_.at(no_layout);
  for (const Variable& variable : schema->variables) {
    require(layouts_.contains(variable.layout), "a variable has no layout");
    checked.layouts[variable.layout] = layouts_.at(variable.layout);
  }
}

void Router::check_round(const Round& round, Checked& checked) const {
  const auto& [kind, first_member, offers, schema] = checked.step;
  require(schema != nullptr, "it sent a round without a frame");
  require(std::ssize(round.slabs) <= terms_.round_slabs, "a round has too many slabs");
  std::int64_t size_bytes = 0;
  std::int64_t own_bytes = 0;
  for (std::size_t i = 0; i < round.slabs.size(); ++i) {
    const auto& [position, range] = round.slabs[i];
    require(position >= 0 && position < std::ssize(schema->variables), "a slab is of no variable");
    const Variable& variable = schema->variables[position];
    require(!round.within || round.within->fits(variable.record_shape()),
            "a hyperslab is outside its variable");
    const Geometry geometry = round.geometry_of(variable);
    require(range.first >= 0 && range.count > 0 && range.count <= geometry.elements() - range.first,
            "a slab is outside its variable");
    size_bytes += range.count * geometry.element_bytes;
    const auto layout = layouts_.find(variable.layout);
    require(layout != layouts_.end() && !layout->second->overlap &&
                layout->second->merged.cells() == geometry.cells,
            "a variable's layout does not fit it");
    for (std::size_t client = 0; client < offers.size(); ++client) {
      const auto& pieces = offers[client].request.pieces;
      const Range expected = layout->second->clients[client].piece(geometry, range);
      require(
          pieces.size() == round.slabs.size() && pieces[i].size == expected.count * geometry.element_bytes,
          "a piece has the wrong size");
      own_bytes += pieces[i].size;
    }
    checked.maps.push_back(layout->second);
  }
  // The gaps of index lists are staged too.
  require(size_bytes <= terms_.round_bytes * terms_.most_spread && own_bytes <= 2 * terms_.round_bytes,
          "a round is too large");
}

void Router::check_read(const Read& read, Checked& checked) const {
  require_absolute(read.subject.path);
  require(read.wait_for >= Duration::zero() && read.wait_for <= limits::duration,
          "it waits too long for a file");
  require(!read.decoding.missing || std::ssize(*read.decoding.missing) == size_of(read.decoding.type),
          "its missing value has the wrong size");
  if (!read.subject.variable) return;
  const auto layout = layouts_.find(read.layout);
  require(layout != layouts_.end() &&
              layout->second->merged.cells() == count_cells(read.subject.layout_dimensions) &&
              !layout->second->repeats,
          "a read's layout does not fit it");
  checked.maps = {layout->second};
}

Bytes Router::merge(const Checked& checked, std::span<const Client> clients, Seat seat) {
  const auto& round = std::get<Round>(checked.step.call());
  const Stripes stripes(round, *checked.step.schema, seat.crew_size, terms_.round_bytes);
  Bytes merged;
  for (const auto& [slab, range] : stripes.stripe(seat.index)) {
    const Geometry& geometry = stripes.geometry(slab);
    const Maps& maps = *checked.maps[slab];
    const std::int64_t size_bytes = maps.merged.piece(geometry, range).count * geometry.element_bytes;
    if (size_bytes == 0) continue;
    image_.resize(std::max(std::ssize(image_), range.count * geometry.element_bytes));
    for (std::size_t client = 0; client < clients.size(); ++client) {
      const std::byte* piece =
          clients[client].memory.bytes.data() + checked.step.offers[client].request.pieces[slab].offset;
      maps.clients[client].place(geometry, round.slabs[slab].range, piece, range, image_.data());
    }
    merged.resize(merged.size() + size_bytes);
    maps.merged.extract(geometry, range, image_.data(), range, merged.data() + merged.size() - size_bytes);
  }
  return merged;
}

/// With `maps`, they carry those tables.
std::vector<ClientShare> Router::shares_of(const Checked& checked, const Maps* maps) {
  std::vector<ClientShare> shares;
  for (const Offer& offer : checked.step.offers) {
    ClientShare& share = shares.emplace_back(ClientShare{offer.rank});
    if (maps != nullptr) share.holding = maps->clients[shares.size() - 1].holding();
    for (const Extent& piece : offer.request.pieces) share.offsets.push_back(piece.offset);
  }
  return shares;
}

void Router::route(const Checked& checked, const Dispatch& dispatch, std::span<const Client> clients,
                   Actions& actions) {
  const Call& call = checked.step.call();
  const bool is_round = std::holds_alternative<Round>(call);
  const JobNumber job = dispatch.job;
  Pieces shares{job, self_,
                shares_of(checked, is_round || dispatch.wants_tables ? nullptr : checked.maps.front().get())};
  if (std::holds_alternative<Hello>(call) || dispatch.wants_tables) {
    for (std::size_t client = 0; client < clients.size(); ++client)
      shares.shares[client].location = clients[client].memory.location;
  }
  for (const auto& [layout, maps] : checked.layouts)
    shares.layouts.push_back({layout, maps->merged.cells(), shares_of(checked, maps.get())});
  const Service& service = roster_.service_of(self_);
  const std::vector<int>& backs = roster_.backs_of(service, dispatch.crew);
  for (Seat seat{0, std::ssize(backs)}; seat.index < seat.crew_size; ++seat.index) {
    const int rank = backs[seat.index];
    const bool is_far = !roster_.share_memory(self_, rank);
    // The service's first back looks for overlaps, and must be able to name the ranks.
    const bool is_merged = is_far && (is_round || (!dispatch.wants_tables && rank != service.backs.front()));
    Pieces pieces = is_merged ? Pieces{job, self_} : shares;
    if (is_merged && is_round) pieces.merged = merge(checked, clients, seat);
    if (is_merged && !is_round) pieces.shares.push_back({.holding = checked.maps.front()->merged.holding()});
    actions.emplace_back(Send{rank, ToBack{std::move(pieces)}});
  }
}

}  // namespace sluice::daemon

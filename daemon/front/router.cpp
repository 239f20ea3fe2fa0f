#include "daemon/front/router.hpp"

#include <algorithm>

#include "daemon/core/files/stripes.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/model/schema_rules.hpp"

namespace sluice::internal::daemon {
namespace {

void require(bool condition, std::string_view fault) {
  if (!condition) throw Error(Code::invalid, "a client broke the protocol: ", fault);
}

void require_absolute(const std::string& path) {
  require(path.starts_with('/') && path.find('\0') == std::string::npos, "its path is not absolute");
}

}  // namespace

/// The backs of any service may write a group's file, and any rank may yet become a back.
bool Router::has_far_backs() const {
  return std::ranges::count(topology_.nodes, topology_.nodes[self_]) < topology_.size();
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
  std::vector<RankRequest>& requests = checked.step.requests;
  std::vector<CellMap> maps;
  const auto on_open_context = [&](const OpenContext&) {
    for (const RankRequest& each : requests)
      maps.push_back(CellMap::whole(each.rank == 0 || each.participants() != all_ranks));
    checked.maps = {define(no_layout, std::move(maps), 1)};
  };
  const auto on_layout = [&](const DefineLayout& layout) {
    const std::int64_t cells = count_cells(layout.dimensions);
    for (RankRequest& each : requests)
      maps.emplace_back(std::move(std::get<DefineLayout>(each.request.call).cells.value), cells);
    checked.maps = {define(layout.layout, std::move(maps), cells)};
  };
  const auto on_declare = [&](const Declare& declare) {
    for (const auto& [path, schema] : declare.definitions) {
      require_absolute(path);
      check_schema(schema);
    }
  };
  const Call& call = checked.step.call();
  require(checked.step.participants() == all_ranks || !kind_of(call).needs_all_ranks,
          "it made a collective call alone");
  const bool is_open_context = std::holds_alternative<OpenContext>(call);
  require(is_open_context != layouts_.contains(no_layout), "it must open the context first, and once");
  std::visit(
      Overloaded{on_open_context, on_layout, on_declare,
                 [&](const Begin& begin) { check_begin(begin, checked); },
                 [&](const Round& round) { check_round(round, checked); },
                 [&](const Release& release) {
                   if (release.id != no_layout) layouts_.erase(release.id);
                 },
                 [&](const Read& read) { check_read(read, checked); },
                 Ignore<PlanLayout, FailFrame, Commit, Close, CloseContext, Barrier, ControlRequest>{}},
      call);
  return checked;
}

void Router::check_begin(const Begin& begin, Checked& checked) const {
  const Schema* schema = checked.step.schema.get();
  require(schema != nullptr, "it began a frame without a schema");
  require_absolute(begin.path);
  require(begin.resumed_records.value_or(0) >= 0, "it resumes a file before its start");
  if (begin.schema) check_schema(*begin.schema);
  for (const auto& [position, values] : begin.time_values) {
    require(position >= 0 && position < std::ssize(schema->variables) &&
                std::ssize(values) == schema->variables[position].geometry().size_bytes(),
            "a time coordinate does not fit its variable");
  }
  if (schema->options.group.empty()) return;
  require(checked.step.participants() == all_ranks, "it writes a group's file alone");
  checked.layouts[no_layout] = layouts_.at(no_layout);
  for (const Variable& variable : schema->variables) {
    require(layouts_.contains(variable.layout), "a variable has no layout");
    checked.layouts[variable.layout] = layouts_.at(variable.layout);
  }
}

void Router::check_round(const Round& round, Checked& checked) const {
  const auto& [kind, first_sender, requests, schema] = checked.step;
  require(schema != nullptr, "it sent a round without a frame");
  require(std::ssize(round.slabs) <= flow_limits_.round_slabs, "a round has too many slabs");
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
    for (std::size_t client = 0; client < requests.size(); ++client) {
      const auto pieces = staged_pieces(requests[client].request.call);
      const Range expected = layout->second->clients[client].piece(geometry, range);
      require(
          pieces.size() == round.slabs.size() && pieces[i].size == expected.count * geometry.element_bytes,
          "a piece has the wrong size");
      own_bytes += pieces[i].size;
    }
    checked.maps.push_back(layout->second);
  }
  // The gaps of index lists are staged too, so the clients' bytes may exceed a round's.
  require(size_bytes <= flow_limits_.round_bytes * flow_limits_.most_spread &&
              own_bytes <= 2 * flow_limits_.round_bytes,
          "a round is too large");
}

void Router::check_read(const Read& read, Checked& checked) const {
  require_absolute(read.target.path);
  require(read.wait_for >= Duration::zero() && read.wait_for <= limits::duration,
          "it waits too long for a file");
  require(!read.decoding.missing || std::ssize(*read.decoding.missing) == size_of(read.decoding.type),
          "its missing value has the wrong size");
  if (!read.target.variable) return;
  const auto layout = layouts_.find(read.layout);
  require(layout != layouts_.end() &&
              layout->second->merged.cells() == count_cells(read.target.layout_dimensions) &&
              !layout->second->repeats,
          "a read's layout does not fit it");
  checked.maps = {layout->second};
}

std::vector<Source> Router::sources_of(const Checked& checked, std::span<const Client> clients,
                                       std::size_t slab) {
  const Range covers = std::get<Round>(checked.step.call()).slabs[slab].range;
  std::vector<Source> sources;
  for (std::size_t client = 0; client < clients.size(); ++client) {
    const Extent piece = staged_pieces(checked.step.requests[client].request.call)[slab];
    if (piece.size > 0)
      sources.push_back(
          {&checked.maps[slab]->clients[client], covers, clients[client].memory.use(piece, false)});
  }
  return sources;
}

std::shared_ptr<const Memory> Router::route_assembled(const Checked& checked, const Dispatch& dispatch,
                                                      std::span<const Client> clients, Actions& actions) {
  const std::vector<int>& backs = topology_.crews[dispatch.crew].backs;
  const auto is_neighbour = [&](int back) { return back != self_ && topology_.share_memory(self_, back); };
  // A front with remote clients has work of its own.
  if (!std::ranges::all_of(backs, is_neighbour) || std::ranges::any_of(clients, &Client::is_remote))
    return nullptr;
  const auto& round = std::get<Round>(checked.step.call());
  const Stripes stripes(round, *checked.step.schema, std::ssize(backs), flow_limits_.round_bytes);
  if (round.slabs.empty() || is_in_file_order(stripes.geometry(0), sources_of(checked, clients, 0)))
    return nullptr;
  auto memory = buffer_.allocate(stripes.size_bytes());
  if (!memory) return nullptr;
  for (std::size_t slab = 0; slab < round.slabs.size(); ++slab) {
    const auto& [variable, range] = round.slabs[slab];
    assemble(checked.step.schema->variables[variable], stripes.geometry(slab),
             sources_of(checked, clients, slab), range,
             &memory->bytes[stripes.extent_of({slab, range}).offset], assembled_order(*checked.step.schema),
             buffer_.columns);
  }
  for (const int back : backs)
    actions.emplace_back(
        Send{back, ToBack{Pieces{.job = dispatch.job, .front = self_, .assembled_round = memory->location}}});
  return memory;
}

/// Merges the clients' pieces of one back's stripe into file order.
Bytes Router::merge(const Checked& checked, std::span<const Client> clients, CrewPosition position) {
  const auto& round = std::get<Round>(checked.step.call());
  const Stripes stripes(round, *checked.step.schema, position.crew_size, flow_limits_.round_bytes);
  Bytes merged;
  for (const auto& [slab, range] : stripes.stripe(position.index)) {
    const Geometry& geometry = stripes.geometry(slab);
    const Maps& maps = *checked.maps[slab];
    const std::int64_t size_bytes = maps.merged.piece(geometry, range).count * geometry.element_bytes;
    if (size_bytes == 0) continue;
    buffer_.image.resize(std::max(std::ssize(buffer_.image), range.count * geometry.element_bytes));
    assemble(checked.step.schema->variables[round.slabs[slab].variable], geometry,
             sources_of(checked, clients, slab), range, buffer_.image.data(), ByteOrder::host,
             buffer_.columns);
    merged.resize(merged.size() + size_bytes);
    maps.merged.extract(geometry, range, buffer_.image.data(), range,
                        merged.data() + merged.size() - size_bytes);
  }
  return merged;
}

/// Returns one ClientPart for each client. If `maps` is given, they include the clients' cells.
std::vector<ClientPart> Router::parts_of(const Checked& checked, const Maps* maps) {
  std::vector<ClientPart> parts;
  for (const RankRequest& each : checked.step.requests) {
    ClientPart& part = parts.emplace_back(ClientPart{each.rank});
    if (maps != nullptr) part.held_cells = maps->clients[parts.size() - 1].held_cells();
    for (const Extent& piece : staged_pieces(each.request.call)) part.offsets.push_back(piece.offset);
  }
  return parts;
}

void Router::route(const Checked& checked, const Dispatch& dispatch, std::span<const Client> clients,
                   Actions& actions) {
  const Call& call = checked.step.call();
  const bool is_round = std::holds_alternative<Round>(call);
  const JobNumber job = dispatch.job;
  Pieces unmerged{
      job, self_,
      parts_of(checked, is_round || dispatch.wants_tables ? nullptr : checked.maps.front().get())};
  if (std::holds_alternative<OpenContext>(call) || dispatch.wants_tables) {
    unmerged.assembly_buffer = buffer_.location();
    for (std::size_t client = 0; client < clients.size(); ++client)
      unmerged.clients[client].location = clients[client].memory.location;
  }
  for (const auto& [layout, maps] : checked.layouts)
    unmerged.layouts.push_back({layout, maps->merged.cells(), parts_of(checked, maps.get())});
  const Service& service = topology_.service_of(self_);
  const std::vector<int>& backs = topology_.backs_of(service, dispatch.crew);
  for (CrewPosition position{0, std::ssize(backs)}; position.index < position.crew_size; ++position.index) {
    const int rank = backs[position.index];
    const bool is_far = !topology_.share_memory(self_, rank);
    // The service's first back looks for overlaps. It gets each client's cells, so that it can name the
    // ranks.
    const bool is_merged = is_far && (is_round || (!dispatch.wants_tables && rank != service.backs.front()));
    Pieces pieces = is_merged ? Pieces{job, self_} : unmerged;
    if (is_merged && is_round) pieces.merged = merge(checked, clients, position);
    if (is_merged && !is_round)
      pieces.clients.push_back({.held_cells = checked.maps.front()->merged.held_cells()});
    actions.emplace_back(Send{rank, ToBack{std::move(pieces)}});
  }
}

}  // namespace sluice::internal::daemon

#include "client/context/prefetches.hpp"

#include <algorithm>
#include <utility>

#include "protocol/base/limits.hpp"

namespace sluice::internal::client {
namespace {

std::vector<Dimension> under_file_names(std::vector<Dimension> dimensions, const ReadOptions& options) {
  if (!options.dimensions) return dimensions;
  if (options.dimensions->size() != dimensions.size()) {
    throw Error(Code::invalid, "hint 'dims': it has ", options.dimensions->size(),
                " names for the layout's dimensions ", describe(dimensions));
  }
  for (std::size_t d = 0; d < dimensions.size(); ++d) dimensions[d].name = (*options.dimensions)[d];
  return dimensions;
}

void check_array(const Destination& destination) {
  if (destination.count < 0 || destination.count > limits::variable_bytes)
    throw Error(Code::invalid, "count cannot be ", destination.count);
  if (destination.data == nullptr && destination.count > 0) throw Error(Code::invalid, "data is NULL");
}

}  // namespace

Ticket Prefetches::start(ReadTarget target, const ReadOptions& options, const Destination& destination) {
  const auto layout = layouts_.for_reading(destination.layout, options.scope);
  target.layout_dimensions = under_file_names(layout->cells()->dimensions, options);
  Pending pending{
      {0, std::move(target), layout->cells()->id, options.decoding, options.wait_for, options.refresh},
      destination};
  std::optional<Failure>& failure = pending.read.failure.value;
  failure = attempt([&] {
    if (std::ssize(pending_) >= limits::pending_reads) deliver();
    if (std::ssize(pending_) >= limits::pending_reads)
      throw Error(Code::limit, "too many reads are under way: the limit is ", limits::pending_reads);
    if (destination.layout == no_layout && destination.data == nullptr && options.scope == Scope::context)
      return;
    check_array(destination);
    ArraySize& array_size = pending.read.array_sizes.value.emplace_back(layout->array_size());
    array_size.rank = setup_.rank;
    array_size.count = destination.count;
    pending.layout = layout;
    pending.left_bytes = destination.count * size_of(options.decoding.type);
  });
  if (!failure) return send(std::move(pending), options.scope);

  failure->message.insert(0, cat("on rank ", setup_.rank, ": "));
  const Error error(failure->code, describe(pending.read.target), ": ", failure->message);
  pipeline_.tickets().mark_reported(send(std::move(pending), options.scope));
  throw Error(error.failure());
}

Header Prefetches::inquire(const std::string& path, const ReadOptions& options) {
  const Read read{.target = {path}, .wait_for = options.wait_for, .refresh = options.refresh};
  raise_if(pipeline_.wait(send({read}, options.scope), "a file's header"));
  return std::move(header_);
}

Ticket Prefetches::send(Pending pending, Scope scope) {
  pending.read.id = scopes_.new_read(scope);
  Call call = pending.read;
  const Ticket ticket = pipeline_.tickets().issue();
  const bool wants_buffer = pending.layout != nullptr;
  tickets_[pending.read.id] = ticket;
  pending_.emplace(ticket, std::move(pending));
  scopes_.stager(scope).send(std::move(call));
  if (!wants_buffer || !pending_.contains(ticket)) return ticket;
  unbuffered_.insert(ticket);
  offer_buffers(std::nullopt);
  if (unbuffered_.contains(ticket)) {  // Earlier reads may have arrived, and must be copied in any case.
    pipeline_.poll();
    deliver();
    offer_buffers(std::nullopt);
  }
  return ticket;
}

void Prefetches::await_layout(Id layout) {
  std::vector<Ticket> users;
  for (const auto& [ticket, pending] : pending_) {
    if (pending.destination.layout == layout) users.push_back(ticket);
  }
  for (const Ticket ticket : users) pipeline_.await(ticket, "the reads on a layout that is being freed");
  pipeline_.throw_if_failed();
}

void Prefetches::await_overwritten(const std::string& path, std::int64_t record) {
  std::vector<Ticket> readers;
  for (const auto& [ticket, pending] : pending_) {
    const ReadTarget& target = pending.read.target;
    if (target.path == path && (record != next_record || target.record == all_records))
      readers.push_back(ticket);
  }
  for (const Ticket ticket : readers) pipeline_.await(ticket, "the reads of a file that is being rewritten");
}

void Prefetches::await_all() {
  for (auto next = pending_.upper_bound(last_abandoned_);
       next != pending_.end() && !pipeline_.is_done(next->first);
       next = pending_.upper_bound(last_abandoned_))
    pipeline_.await(next->first, "a read");
}

void Prefetches::abandon() {
  if (!pending_.empty()) last_abandoned_ = pending_.rbegin()->first;
  unbuffered_.clear();
  expect_deliveries(false);
}

void Prefetches::expect_deliveries(bool expects) { link_.channel().expect_deliveries(expects); }

bool Prefetches::offer_buffer(Ticket ticket, bool must_succeed) {
  Pending& pending = pending_.at(ticket);
  // A read that may wait for its file uses only the top third of the staging buffer. That leaves enough for a
  // round of puts and one slab of another read.
  const std::int64_t buffer_bytes = std::ssize(link_.staging_buffer());
  const std::int64_t least_offset = pending.may_be_held() ? buffer_bytes - buffer_bytes / 3 : 0;
  const std::int64_t least_bytes = std::min(pending.left_bytes, setup_.flow_limits.round_bytes);
  for (std::int64_t size_bytes = pending.left_bytes; !pending.buffer;) {
    const bool is_least = size_bytes == least_bytes;
    pending.buffer =
        pipeline_.allocate_now(size_bytes, least_offset, is_least && must_succeed && least_offset == 0);
    if (!pending.buffer && is_least) return false;
    size_bytes = std::max(std::min(size_bytes, buffer_bytes) / 2, least_bytes);
  }
  unbuffered_.erase(ticket);
  expect_deliveries(true);
  pipeline_.send_message(ReadBuffer{pending.read.id, pending.buffer});
  return true;
}

void Prefetches::offer_buffers(std::optional<Ticket> awaited) {
  if (unbuffered_.empty() || pipeline_.has_ended()) return;
  if (awaited && unbuffered_.contains(*awaited) && !offer_buffer(*awaited, true) &&
      !pending_.at(*awaited).may_be_held())
    return;
  // Pieces that this rank does not receive would fill the front's inbox, and delay the other ranks.
  if (!link_.channel().delivers_in_background()) return;
  bool is_top_full = false;
  for (auto next = unbuffered_.begin(); next != unbuffered_.end();) {
    const Ticket ticket = *next++;
    const bool may_be_held = pending_.at(ticket).may_be_held();
    if ((may_be_held && is_top_full) || offer_buffer(ticket, false)) continue;
    if (!may_be_held) return;
    is_top_full = true;
  }
}

bool Prefetches::has_buffers_due() const {
  return std::ranges::any_of(
      pending_, [](const auto& entry) { return entry.second.buffer && !entry.second.may_be_held(); });
}

bool Prefetches::is_held(Ticket ticket) const {
  const auto found = pending_.find(ticket);
  return found != pending_.end() && found->second.held_until > link_.time();
}

void Prefetches::deliver() {
  // Once the context has ended, every ticket counts as done, and its array belongs to the model again.
  if (pipeline_.has_ended()) abandon();
  for (; !replies_.empty(); replies_.pop_front()) {
    std::visit(
        [&](auto& reply) {
          const Ticket ticket = tickets_.at(reply.read);
          handle(ticket, pending_.at(ticket), reply);
        },
        replies_.front());
  }
}

void Prefetches::handle(Ticket /*ticket*/, Pending& pending, const ReadWaiting& /*held*/) {
  pending.held_until = link_.time() + pending.read.wait_for;
}

void Prefetches::plan_copy(Pending& pending, const ReadRegion& region) {
  const Cells& cells = *pending.layout->cells();
  Variable variable{.type = pending.read.decoding.type,
                    .dimensions = region.shape,
                    .layout_first = region.layout_first,
                    .layout_end = region.layout_end};
  std::ranges::copy(cells.dimensions, variable.dimensions.begin() + region.layout_first);
  auto packer = pending.layout->packer_for(variable, region.record_dimension);
  if (packer->count() != pending.destination.count) {
    throw Error(Code::invalid, "count is ", pending.destination.count, ", but this rank's array has ",
                packer->count(), " elements, halos included");
  }
  packer->shape().check(pending.destination.lengths);
  pending.packer = std::move(packer);
  pending.geometry = variable.geometry();
}

void Prefetches::handle(Ticket ticket, Pending& pending, ReadLocated& located) {
  pending.held_until.reset();
  if (const auto* failure = std::get_if<Failure>(&located.result)) return finish(ticket, *failure);
  if (auto* header = std::get_if<Header>(&located.result)) header_ = std::move(*header);
  const auto* region = std::get_if<ReadRegion>(&located.result);
  if (region == nullptr || !pending.layout || region->hyperslab.elements() == 0)
    return finish(ticket, std::nullopt);
  pending.failure = attempt([&] { plan_copy(pending, *region); });
  if (!pending.failure) return;
  pending.failure->message.insert(0, describe(pending.read.target) + ": ");
  unbuffered_.erase(ticket);
  pipeline_.send_message(ReadBuffer{located.read, std::nullopt});
}

void Prefetches::handle(Ticket ticket, Pending& pending, const ReadDelivered& delivered) {
  if (is_abandoned(ticket) || pending.failure) return;
  const CellMap& map = pending.layout->cells()->map;
  const Range piece = map.piece(pending.geometry, delivered.slab);
  pending.packer->unpack(link_.staging_buffer().data() + delivered.offset, piece,
                         map.is_listed(pending.geometry, delivered.slab), pending.geometry.element_bytes,
                         pending.destination.data);
  pending.left_bytes -= piece.count * pending.geometry.element_bytes;
}

void Prefetches::handle(Ticket ticket, Pending& pending, const ReadBufferReleased& released) {
  // An abandoned read gives up its buffer too, because closing the files may wait for that space.
  if (const auto buffer = std::exchange(pending.buffer, std::nullopt)) pipeline_.buffer().release(*buffer);
  if (released.is_end) {
    keep_first(pending.failure, released.failure);
    // An abandoned read has not filled its array, so it cannot succeed.
    if (pending.failure || !is_abandoned(ticket)) finish(ticket, pending.failure);
  } else if (!pending.failure && !is_abandoned(ticket)) {
    unbuffered_.insert(ticket);
  }
}

void Prefetches::finish(Ticket ticket, const std::optional<Failure>& failure) {
  pipeline_.tickets().complete(ticket, failure);
  const auto entry = pending_.extract(ticket);
  if (entry.mapped().buffer) pipeline_.buffer().release(*entry.mapped().buffer);
  tickets_.erase(entry.mapped().read.id);
  unbuffered_.erase(ticket);
  if (pending_.empty()) expect_deliveries(false);
}

}  // namespace sluice::internal::client

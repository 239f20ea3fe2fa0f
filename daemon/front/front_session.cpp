#include "daemon/front/front_session.hpp"

#include <algorithm>
#include <utility>

namespace sluice::internal::daemon {
namespace {

using namespace std::chrono_literals;
using Kind = Aligner::Step::Kind;

/// How long a failed or finished context waits for payload that has stopped arriving, or for a rank to
/// attach.
constexpr auto grace_period = 5s;
/// When the daemon is stopped, nothing is wrong with the clients. Without a progress thread, their payload
/// moves only at their next call to MPI. This is within the 30 s that Slurm leaves between SIGTERM and
/// SIGKILL.
constexpr auto stop_grace_period = 20s;
/// A remote client's commit may be queued in MPI behind payload. So a halted context keeps listening until
/// nothing has arrived for this long.
constexpr auto quiet_time = 500ms;

}  // namespace

FrontSession::FrontSession(const Topology& topology, int self, AcceptContext setup, Memory inbox,
                           AssemblyBuffer& assembly_buffer, Clock clock, Actions& actions)
    : topology_(topology),
      self_(self),
      setup_(std::move(setup)),
      clock_(std::move(clock)),
      actions_(actions),
      aligner_(setup_.clients),
      assembly_buffer_(assembly_buffer),
      inbox_(inbox),
      inbox_arena_(std::ssize(inbox.bytes)),
      read_session_(topology, self, setup_, clients_, inbox_arena_, assembly_buffer.image, actions),
      log_aggregator_(setup_.clients, 200ms) {}

void FrontSession::send_to_lead(ToLead message) {
  actions_.emplace_back(Send{topology_.service_of(self_).lead(), std::move(message)});
}

void FrontSession::send_to_clients(const Reply& reply) {
  for (const Client& client : clients_)
    actions_.emplace_back(SendToClient{setup_.context, client.rank, reply});
}

void FrontSession::report_failure(const Failure& failure) {
  forward_logs(Time::max());
  send_to_lead(ContextFailed{setup_.context, failure});
}

void FrontSession::attach(const Attach& attach, std::optional<Memory> staging) {
  const int rank = attach.rank;
  if (std::ssize(clients_) == setup_.clients || !index_of_rank_.emplace(rank, clients_.size()).second) {
    throw Error(Code::invalid, "rank ", rank, " was not expected at this front");
  }
  clients_.push_back({rank, attach.location, attach.transport,
                      staging ? std::ssize(staging->bytes) : attach.buffer_bytes, staging.value_or(inbox_)});
  if (halt_) actions_.emplace_back(SendToClient{setup_.context, rank, ContextFailing{*halt_}});
  if (is_finished()) actions_.emplace_back(SendToClient{setup_.context, rank, ContextEnded{}});
}

void FrontSession::receive(int rank, ClientMessage client_message) {
  const std::size_t index = index_of_rank_.at(rank);
  const Requester requester{setup_.context, self_, rank};
  std::visit(
      Overloaded{[&](Request& request) { add_request(index, std::move(request)); },
                 [&](Stalled& stalled) { send_to_lead(StallReport{requester, std::move(stalled)}); },
                 [&](Abort& abort) {
                   report_failure({Code::aborted, cat("rank ", rank, " aborted: ", printable(abort.reason))});
                 },
                 [&](TraceBatch& batch) {
                   TraceTrack track{cat("context ", setup_.name, " #", setup_.context), rank,
                                    std::move(batch.spans)};
                   actions_.emplace_back(Send{Topology::coordinator, ToCoordinator{std::move(track)}});
                 },
                 [&](LogMessage& message) {
                   log_aggregator_.add({setup_.context, std::move(message), rank}, clock_());
                 },
                 [&](StatusRequest& query) {
                   query.is_for_status
                       ? void(actions_.emplace_back(Send{Topology::coordinator, ToCoordinator{requester}}))
                       : send_to_lead(requester);
                 },
                 [&](ControlRequest& request) {
                   if (!std::holds_alternative<Join>(request.operation) || request.number != 0)
                     throw Error(Code::invalid, "it made a collective call alone");
                   send_to_lead(ForwardedControl{setup_.context, std::move(request)});
                 },
                 [&](EventsReceived& received) { send_to_lead(ForwardedControl{setup_.context, received}); },
                 [&](CloseChannel&) { clients_[index].has_left = true; },
                 [&](ReadBuffer& buffer) {
                   if (!is_finished()) read_session_.receive(index, buffer);
                 }},
      client_message);
}

void FrontSession::add_request(std::size_t index, Request request) {
  if (!takes_requests()) return;
  Client& client = clients_[index];
  for (const Extent& piece : staged_pieces(request.call)) {
    if (!piece.lies_within(client.buffer_bytes))
      throw Error(Code::invalid, "a piece lies outside the staging buffer");
    client.staged_bytes += piece.size;
  }
  ++client.requests;
  const auto* read = std::get_if<Read>(&request.call);
  if (read != nullptr && !read->array_sizes.value.empty()) read_session_.expect(index, read->id);
  aligner_.push(index, {client.rank, std::move(request)});
  has_changes_ = true;
  last_message_time_ = clock_();
}

void FrontSession::note_backlog(int rank, const Channel::Backlog& backlog) {
  Client& client = clients_[index_of_rank_.at(rank)];
  client.fetching = backlog.fetching;
  client.delivered_bytes = backlog.delivered_bytes;
}

void FrontSession::lose(int rank, const std::string& how) {
  const auto found = index_of_rank_.find(rank);
  if (found != index_of_rank_.end() && clients_[found->second].has_left) return;
  if (!std::exchange(has_loss_, true)) report_failure({Code::lost, cat("rank ", rank, ' ', how)});
}

void FrontSession::align() {
  if (!std::exchange(has_changes_, false)) return;
  const auto failure = attempt([&] {
    while (auto step = aligner_.next()) {
      Router& router =
          routers_.try_emplace(step->participants(), topology_, self_, setup_.flow_limits, assembly_buffer_)
              .first->second;
      Router::Checked checked = router.check(std::move(*step));
      if (std::holds_alternative<Read>(checked.step.call())) read_session_.open(checked);
      has_closed_ = has_closed_ || std::holds_alternative<CloseContext>(checked.step.call());
      if (has_closed_) forward_logs(Time::max());
      pending_.push_back({std::move(checked)});
    }
  });
  if (!failure) return;
  if (takes_requests()) enter(stage_ == Stage::running ? Stage::broken : Stage::draining);
  report_failure(*failure);
}

/// Allocates inbox space for all of a step's payload, starts the fetches, and points the pieces to the inbox.
/// Returns false if the fetch cannot start now.
bool FrontSession::start_fetch(Pending& pending) {
  Aligner::Step& step = pending.checked.step;
  std::vector<std::vector<Extent>> spans(step.requests.size());
  std::int64_t size_bytes = 0;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (clients_[step.first_sender + i].is_remote())
      spans[i] = coalesce(staged_pieces(step.requests[i].request.call));
    for (const Extent& span : spans[i]) size_bytes += round_up(span.size, Arena::alignment);
  }
  if (size_bytes > 0 && has_loss_) return false;
  const auto space = inbox_arena_.allocate(size_bytes);
  if (!space) return false;
  pending.in_inbox = *space;
  std::int64_t offset = space->offset;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    Client& client = clients_[step.first_sender + i];
    auto piece = staged_pieces(step.requests[i].request.call).begin();
    for (const Extent& span : spans[i]) {
      actions_.emplace_back(Fetch{setup_.context, client.rank, inbox_.bytes.subspan(offset, span.size)});
      ++client.fetching;
      for (bool is_last = false; !is_last; ++piece) {
        is_last = piece->size > 0 && piece->end() == span.end();
        piece->offset += offset - span.offset;
      }
      offset += round_up(span.size, Arena::alignment);
    }
    for (Extent& each : staged_pieces(step.requests[i].request.call))
      each.offset = each.size == 0 ? 0 : each.offset;
  }
  pending.stage = Pending::Stage::fetching;
  fetching_since_ = clock_();
  return true;
}

/// Returns a client whose payload is still being fetched, if there is one.
std::optional<int> FrontSession::awaited_rank() const {
  const auto found = std::ranges::find_if(clients_, [](const Client& client) { return client.fetching > 0; });
  return found == clients_.end() ? std::nullopt : std::optional(found->rank);
}

void FrontSession::note_busy(std::string_view activity, Time start) {
  const Duration length = clock_() - start;
  busy_ += length;
  if (setup_.flow_limits.tracing)
    actions_.emplace_back(
        Send{Topology::coordinator,
             ToCoordinator{TraceTrack{"fronts", self_, {TraceEvent::lasting(activity, length)}}}});
}

/// Only one step is fetched at a time, so that each reaches the backs as early as it can.
void FrontSession::fetch_and_submit() {
  while (arrived_ < pending_.size()) {
    Pending& pending = pending_[arrived_];
    if ((pending.stage == Pending::Stage::aligned && !start_fetch(pending)) || awaited_rank()) return;
    const std::int64_t number = answered_ + static_cast<std::int64_t>(arrived_++);
    if (pending.in_inbox.size > 0) note_busy("fetch", fetching_since_);
    const bool is_dropped = pending.checked.step.kind == Kind::dropped;
    pending.stage = is_dropped ? Pending::Stage::done : Pending::Stage::submitted;
    RankRequest merged = pending.checked.step.merged();
    merged.step = number;
    if (!is_dropped) send_to_lead(StepReady{setup_.context, self_, std::move(merged), busy_});
    answer_done_steps();
  }
}

/// Answers the oldest steps, as far as they are done.
void FrontSession::answer_done_steps() {
  for (; !pending_.empty() && pending_.front().stage == Pending::Stage::done; pending_.pop_front()) {
    const Pending& oldest = pending_.front();
    for (const RankRequest& each : oldest.checked.step.requests) {
      actions_.emplace_back(SendToClient{setup_.context, each.rank, oldest.answer});
      Client& client = clients_[index_of_rank_.at(each.rank)];
      --client.requests;
      for (const Extent& piece : staged_pieces(each.request.call)) client.staged_bytes -= piece.size;
    }
    inbox_arena_.release(oldest.in_inbox);
    --arrived_;
    ++answered_;
  }
}

void FrontSession::receive(const Dispatch& dispatch) {
  Pending& pending = pending_.at(dispatch.step - answered_);
  const Time start = clock_();
  const Aligner::Step& step = pending.checked.step;
  Router& router = routers_.at(step.participants());
  const auto senders = std::span(clients_).subspan(step.first_sender, step.requests.size());
  if (dispatch.may_assemble)
    pending.assembled = router.route_assembled(pending.checked, dispatch, senders, actions_);
  // That work is done in time to spare, so it does not make the front the limit.
  if (pending.assembled) return;
  router.route(pending.checked, dispatch, senders, actions_);
  note_busy("route", start);
}

void FrontSession::receive(const StepOutcome& outcome) {
  Pending& pending = pending_.at(outcome.step - answered_);
  pending.stage = Pending::Stage::done;
  pending.answer = outcome.answer;
  answer_done_steps();
}

void FrontSession::receive(const StallQuery& query) {
  StallReport stall = query.stall;
  std::vector<int> late;
  for (std::size_t index = 0; index < clients_.size(); ++index) {
    if (aligner_.lags(index)) late.push_back(clients_[index].rank);
  }
  std::ranges::sort(late);
  const std::string own_next = aligner_.describe_next();
  const std::string next = stall.next_call.empty() ? own_next : stall.next_call;
  if (const auto sender = awaited_rank()) {
    stall.cause = cat("the data of rank ", *sender, " has stopped arriving");
  } else if (late.empty() || next.empty()) {
    stall.cause = "not all ranks have reached the daemon";
  } else {
    const std::string others = late.size() > 1 ? cat(" (and ", late.size() - 1, " more)") : "";
    stall.cause = cat("rank ", late.front(), others, " has yet to ", next);
  }
  send_to_lead(std::move(stall));
}

void FrontSession::receive(const HaltContext& halt) {
  halt_ = halt.failure;
  enter(stage_ == Stage::running ? Stage::halting : Stage::draining);
  last_message_time_ = clock_();
  send_to_clients(ContextFailing{halt.failure});
}

void FrontSession::receive(const ContextFinished& /*finished*/) {
  enter(Stage::finished);
  send_to_clients(ContextEnded{has_closed_});
}

void FrontSession::forward_logs(Time time) {
  while (auto record = log_aggregator_.take_due(time)) send_to_lead(std::move(*record));
}

FrontSessionStatus FrontSession::status() const {
  FrontSessionStatus status{setup_.context, {}, aligner_.describe_next()};
  for (std::size_t index = 0; index < clients_.size(); ++index) {
    const Client& client = clients_[index];
    status.clients.push_back({client.rank, client.location, client.transport, client.buffer_bytes,
                              client.staged_bytes, client.requests,
                              aligner_.lags(index) && arrived_ == pending_.size(), client.fetching > 0});
  }
  return status;
}

void FrontSession::enter(Stage stage) {
  stage_ = stage;
  stage_start_ = clock_();
}

void FrontSession::advance() {
  forward_logs(stage_ >= Stage::halting ? Time::max() : clock_());
  read_session_.release_inbox_blocks();
  if (stage_ == Stage::finished) return close_channels_if_due();
  if (stage_ == Stage::drained) return;
  align();
  fetch_and_submit();
  if (stage_ >= Stage::halting) return drain();
  if (!has_loss_ && !has_closed_) read_session_.request_slabs();
}

/// Whether the next step of a halted context has waited too long for a client. The client may not be sending
/// its payload, or may not be receiving the values of a read, which fill the inbox.
bool FrontSession::has_payload_stalled(Time time) const {
  if (!delivering_since_ && !awaited_rank()) return false;
  const Time since = delivering_since_.value_or(fetching_since_);
  return halt_.value().code == Code::stopped ? time - std::max(since, stage_start_) > stop_grace_period
                                             : time - since > grace_period;
}

/// Moves a halted context towards `drained`, and tells the lead when it gets there.
void FrontSession::drain() {
  const Time time = clock_();
  if (awaited_rank()) last_message_time_ = time;
  const bool may_send_more =
      std::ranges::any_of(clients_, &Client::is_remote) && time - last_message_time_ <= quiet_time;
  if (stage_ == Stage::halting && !may_send_more) enter(Stage::draining);

  const bool awaits_delivery = arrived_ == 0 && !pending_.empty() && !awaited_rank() && is_delivering();
  delivering_since_ = awaits_delivery ? std::optional(delivering_since_.value_or(time)) : std::nullopt;

  const bool has_submitted_all = stage_ == Stage::draining && arrived_ == pending_.size();
  if (!has_submitted_all && !has_loss_ && !has_payload_stalled(time)) return;
  enter(Stage::drained);
  send_to_lead(FrontDrained{setup_.context, self_});
}

void FrontSession::close_channels_if_due() {
  const bool all_left = std::ranges::all_of(clients_, &Client::has_left);
  const bool all_came = std::ssize(clients_) == setup_.clients;
  const bool is_clean = all_left && all_came && !read_session_.is_sending();
  if (has_loss_ || is_clean || (all_left && clock_() - stage_start_ > grace_period))
    actions_.emplace_back(CloseChannels{setup_.context, is_clean, has_closed_});
}

}  // namespace sluice::internal::daemon

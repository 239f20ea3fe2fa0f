#include "daemon/front/front_session.hpp"

#include <algorithm>
#include <utility>

namespace sluice::internal::daemon {
namespace {

using namespace std::chrono_literals;
using Kind = Aligner::Step::Kind;

/// How long a halted context waits for payload that has stopped arriving, or for a rank to attach.
constexpr auto grace = 5s;
/// What a remote client has committed may queue in MPI behind payload, so a halted context listens until
/// there has been none for so long.
constexpr auto quiet_time = 500ms;

}  // namespace

FrontSession::FrontSession(const Topology& topology, int self, Open open, Memory inbox, Clock clock,
                           Actions& actions)
    : topology_(topology),
      self_(self),
      open_(std::move(open)),
      clock_(std::move(clock)),
      actions_(actions),
      aligner_(open_.clients),
      inbox_(inbox),
      inbox_arena_(std::ssize(inbox.bytes)),
      read_session_(topology, self, open_, clients_, inbox_arena_, actions),
      log_aggregator_(open_.clients, 200ms) {}

void FrontSession::to_lead(ToLead message) {
  actions_.emplace_back(Send{topology_.service_of(self_).lead(), std::move(message)});
}

void FrontSession::send_to_clients(const Reply& reply) {
  for (const Client& client : clients_)
    actions_.emplace_back(SendToClient{open_.context, client.rank, reply});
}

void FrontSession::report_failure(const Failure& failure) {
  pass_log_messages(Time::max());
  to_lead(ContextFailed{open_.context, failure});
}

void FrontSession::attach(const Attach& attach, std::optional<Memory> staging) {
  const int rank = attach.rank;
  if (std::ssize(clients_) == open_.clients || !members_.emplace(rank, clients_.size()).second) {
    throw Error(Code::invalid, "rank ", rank, " was not expected at this front");
  }
  clients_.push_back({rank, attach.process_location, attach.transport,
                      staging ? std::ssize(staging->bytes) : attach.buffer_bytes, staging.value_or(inbox_)});
  if (halt_) actions_.emplace_back(SendToClient{open_.context, rank, ContextFailing{*halt_}});
  if (is_finished()) actions_.emplace_back(SendToClient{open_.context, rank, ContextEnded{}});
}

void FrontSession::receive(int rank, ClientMessage note) {
  const std::size_t member = members_.at(rank);
  const Requester requester{open_.context, self_, rank};
  std::visit(
      Overloaded{[&](Request& request) { take(member, std::move(request)); },
                 [&](Stalled& stalled) { to_lead(StallReport{requester, std::move(stalled)}); },
                 [&](Abort& abort) {
                   report_failure({Code::aborted, cat("rank ", rank, " aborted: ", printable(abort.reason))});
                 },
                 [&](TraceBatch& trace_batch) {
                   TraceTrack track{cat("context ", open_.name, " #", open_.context), rank,
                                    std::move(trace_batch.spans)};
                   actions_.emplace_back(Send{Topology::coordinator, ToCoordinator{std::move(track)}});
                 },
                 [&](LogMessage& log_message) {
                   log_aggregator_.add({open_.context, std::move(log_message), rank}, clock_());
                 },
                 [&](StatusRequest& ask) {
                   ask.is_for_status
                       ? void(actions_.emplace_back(Send{Topology::coordinator, ToCoordinator{requester}}))
                       : to_lead(requester);
                 },
                 [&](ControlRequest& control_request) {
                   if (!std::holds_alternative<Join>(control_request.operation) ||
                       control_request.number != 0)
                     throw Error(Code::invalid, "it made a collective call alone");
                   to_lead(ForwardedNote{open_.context, std::move(control_request)});
                 },
                 [&](EventsReceived& heard) { to_lead(ForwardedNote{open_.context, heard}); },
                 [&](CloseChannel&) { clients_[member].has_left = true; },
                 [&](ReadBuffer& room) {
                   if (!is_finished()) read_session_.receive(member, room);
                 }},
      note);
}

void FrontSession::take(std::size_t member, Request request) {
  if (!takes_requests()) return;
  Client& client = clients_[member];
  for (const Extent& piece : staged_pieces(request.call)) {
    if (!piece.lies_within(client.buffer_bytes))
      throw Error(Code::invalid, "a piece lies outside the staging buffer");
    client.staged_bytes += piece.size;
  }
  ++client.requests;
  const auto* read = std::get_if<Read>(&request.call);
  if (read != nullptr && !read->array_sizes.value.empty()) read_session_.expect(member, read->id);
  aligner_.push(member, {client.rank, std::move(request)});
  has_changes_ = true;
  last_message_time_ = clock_();
}

void FrontSession::note_backlog(int rank, const Channel::Backlog& backlog) {
  Client& client = clients_[members_.at(rank)];
  client.fetching = backlog.fetching;
  client.delivered_bytes = backlog.delivered_bytes;
}

void FrontSession::lose(int rank, const std::string& how) {
  const auto member = members_.find(rank);
  if (member != members_.end() && clients_[member->second].has_left) return;
  if (!std::exchange(has_loss_, true)) report_failure({Code::lost, cat("rank ", rank, ' ', how)});
}

void FrontSession::align() {
  if (!std::exchange(has_changes_, false)) return;
  const auto failure = attempt([&] {
    while (auto step = aligner_.next()) {
      Router& router =
          routers_.try_emplace(step->participants(), topology_, self_, open_.flow_limits).first->second;
      Router::Checked checked = router.check(std::move(*step));
      if (std::holds_alternative<Read>(checked.step.call())) read_session_.open(checked);
      has_closed_ = has_closed_ || std::holds_alternative<CloseContext>(checked.step.call());
      if (has_closed_) pass_log_messages(Time::max());
      pending_.push_back({std::move(checked)});
    }
  });
  if (!failure) return;
  if (takes_requests()) enter(stage_ == Stage::running ? Stage::broken : Stage::draining);
  report_failure(*failure);
}

/// Takes room in the inbox for all of a step's payload at once, and points its pieces there.
bool FrontSession::start_fetch(Pending& pending) {
  Aligner::Step& step = pending.checked.step;
  std::vector<std::vector<Extent>> spans(step.offers.size());
  std::int64_t size_bytes = 0;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (clients_[step.first_member + i].is_remote())
      spans[i] = coalesce(staged_pieces(step.offers[i].request.call));
    for (const Extent& span : spans[i]) size_bytes += round_up(span.size, Arena::alignment);
  }
  if (size_bytes > 0 && has_loss_) return false;
  const auto room = inbox_arena_.allocate(size_bytes);
  if (!room) return false;
  pending.in_inbox = *room;
  std::int64_t offset = room->offset;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    Client& client = clients_[step.first_member + i];
    auto piece = staged_pieces(step.offers[i].request.call).begin();
    for (const Extent& span : spans[i]) {
      actions_.emplace_back(Fetch{open_.context, client.rank, inbox_.bytes.subspan(offset, span.size)});
      ++client.fetching;
      for (bool is_last = false; !is_last; ++piece) {
        is_last = piece->size > 0 && piece->end() == span.end();
        piece->offset += offset - span.offset;
      }
      offset += round_up(span.size, Arena::alignment);
    }
    for (Extent& each : staged_pieces(step.offers[i].request.call))
      each.offset = each.size == 0 ? 0 : each.offset;
  }
  pending.stage = Pending::Stage::fetching;
  fetching_since_ = clock_();
  return true;
}

std::optional<int> FrontSession::awaited_rank() const {
  const auto found = std::ranges::find_if(clients_, [](const Client& client) { return client.fetching > 0; });
  return found == clients_.end() ? std::nullopt : std::optional(found->rank);
}

void FrontSession::note_busy(std::string_view activity, Time start) {
  const Duration length = clock_() - start;
  busy_ += length;
  if (open_.flow_limits.tracing)
    actions_.emplace_back(
        Send{Topology::coordinator,
             ToCoordinator{TraceTrack{"fronts", self_, {TraceEvent::lasting(activity, length)}}}});
}

/// One step is fetched at a time, so that each reaches the backs as early as it can.
void FrontSession::fetch_and_offer() {
  while (arrived_ < pending_.size()) {
    Pending& pending = pending_[arrived_];
    if ((pending.stage == Pending::Stage::aligned && !start_fetch(pending)) || awaited_rank()) return;
    const std::int64_t number = answered_ + static_cast<std::int64_t>(arrived_++);
    if (pending.in_inbox.size > 0) note_busy("fetch", fetching_since_);
    const bool is_dropped = pending.checked.step.kind == Kind::dropped;
    pending.stage = is_dropped ? Pending::Stage::done : Pending::Stage::offered;
    RankRequest offer = pending.checked.step.merged();
    offer.step = number;
    if (!is_dropped) to_lead(StepReady{open_.context, self_, std::move(offer), busy_});
    answer();
  }
}

void FrontSession::answer() {
  for (; !pending_.empty() && pending_.front().stage == Pending::Stage::done; pending_.pop_front()) {
    const Pending& oldest = pending_.front();
    for (const RankRequest& offer : oldest.checked.step.offers) {
      actions_.emplace_back(SendToClient{open_.context, offer.rank, oldest.answer});
      Client& client = clients_[members_.at(offer.rank)];
      --client.requests;
      for (const Extent& piece : staged_pieces(offer.request.call)) client.staged_bytes -= piece.size;
    }
    inbox_arena_.release(oldest.in_inbox);
    --arrived_;
    ++answered_;
  }
}

void FrontSession::receive(const Dispatch& dispatch) {
  const Pending& pending = pending_.at(dispatch.step - answered_);
  const Time start = clock_();
  const Aligner::Step& step = pending.checked.step;
  routers_.at(step.participants())
      .route(pending.checked, dispatch, std::span(clients_).subspan(step.first_member, step.offers.size()),
             actions_);
  note_busy("route", start);
}

void FrontSession::receive(const StepOutcome& outcome) {
  Pending& pending = pending_.at(outcome.step - answered_);
  pending.stage = Pending::Stage::done;
  pending.answer = outcome.answer;
  answer();
}

void FrontSession::receive(const StallQuery& stall_query) {
  StallReport stall = stall_query.stall;
  std::vector<int> late;
  for (std::size_t member = 0; member < clients_.size(); ++member) {
    if (aligner_.lags(member)) late.push_back(clients_[member].rank);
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
  to_lead(std::move(stall));
}

void FrontSession::receive(const HaltContext& halt) {
  halt_ = halt.failure;
  enter(stage_ == Stage::running ? Stage::halting : Stage::draining);
  last_message_time_ = clock_();
  send_to_clients(ContextFailing{halt.failure});
}

void FrontSession::receive(const Finished& /*finished*/) {
  enter(Stage::finished);
  send_to_clients(ContextEnded{has_closed_});
}

void FrontSession::pass_log_messages(Time time) {
  while (auto log_record = log_aggregator_.take_due(time)) to_lead(std::move(*log_record));
}

FrontSessionStatus FrontSession::status_report() const {
  FrontSessionStatus status_report{open_.context, {}, aligner_.describe_next()};
  for (std::size_t member = 0; member < clients_.size(); ++member) {
    const Client& client = clients_[member];
    status_report.clients.push_back(
        {client.rank, client.process_location, client.transport, client.buffer_bytes, client.staged_bytes,
         client.requests, aligner_.lags(member) && arrived_ == pending_.size(), client.fetching > 0});
  }
  return status_report;
}

void FrontSession::enter(Stage stage) {
  stage_ = stage;
  stage_start_ = clock_();
}

void FrontSession::advance() {
  pass_log_messages(stage_ >= Stage::halting ? Time::max() : clock_());
  read_session_.release_inbox_blocks();
  if (stage_ == Stage::finished) return close_channels_if_due();
  if (stage_ == Stage::drained) return;
  align();
  fetch_and_offer();
  if (stage_ >= Stage::halting) return drain();
  if (!has_loss_ && !has_closed_) read_session_.ask();
}

void FrontSession::drain() {
  const Time time = clock_();
  if (awaited_rank()) last_message_time_ = time;
  const bool may_send_more =
      std::ranges::any_of(clients_, &Client::is_remote) && time - last_message_time_ <= quiet_time;
  if (stage_ == Stage::halting && !may_send_more) enter(Stage::draining);

  const bool has_offered_all = stage_ == Stage::draining && arrived_ == pending_.size();
  const bool is_stuck = awaited_rank() && time - fetching_since_ > grace;
  if (!has_offered_all && !has_loss_ && !is_stuck) return;
  enter(Stage::drained);
  to_lead(FrontDrained{open_.context, self_});
}

void FrontSession::close_channels_if_due() {
  const bool all_left = std::ranges::all_of(clients_, &Client::has_left);
  const bool all_came = std::ssize(clients_) == open_.clients;
  const bool is_clean = all_left && all_came && !read_session_.is_sending();
  if (has_loss_ || is_clean || (all_left && clock_() - stage_start_ > grace))
    actions_.emplace_back(CloseChannels{open_.context, is_clean, has_closed_});
}

}  // namespace sluice::internal::daemon

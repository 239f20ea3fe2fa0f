#include "client/context/context.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "client/context/stall_timer.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"
#include "protocol/model/schema_rules.hpp"
#include "protocol/platform/os/path.hpp"

namespace sluice::internal::client {
namespace {

/// Runs `action`, and adds the collection's name to an error about the call.
template <class Action>
auto with_collection_name(const CollectionWriter& writer, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    if (!is_about_call(error.code())) throw;
    throw Error(error.code(), "collection ", quote(writer.name()), ": ", error.what());
  }
}

}  // namespace

Context::Entry::Entry(Context& context, std::string_view call)
    : context_(context), call_(call), start_(context.link_.time()) {
  context_.put_reserved();
}

Context::Entry::~Entry() {  // NOLINT(bugprone-exception-escape): only running out of memory throws.
  // A failure here is the context's, which the ticket or the next call reports.
  if (context_.setup_.is_attached) attempt([this] { context_.finish_attached_call(); });
  const Time end = context_.link_.time();
  context_.pipeline_.usage().in_library += end - start_;
  context_.trace_recorder_.add(call_, end - start_);
}

Context::Context(Link& link, ContextSetup setup)
    : link_(link),
      setup_(std::move(setup)),
      prefetches_(link, setup_, pipeline_, scopes_, layouts_),
      control_requests_(link, setup_, pipeline_, scopes_),
      pipeline_(link, setup_, prefetches_, control_requests_,
                [this] { scopes_.stager(Scope::context).compact(); }),
      scopes_(pipeline_, link.staging_buffer(), setup_.flow_limits),
      layouts_(pipeline_, scopes_, setup_.rank),
      trace_recorder_(setup_, pipeline_) {}

void Context::finish_attached_call() {
  attempt([&] {
    prefetches_.await_all();
    if (std::exchange(needs_barrier_, false)) pipeline_.send({.call = Barrier{}});
    pipeline_.await_answers();
  });
  link_.finish_call();
}

void Context::open_context() {
  raise_if(pipeline_.wait(pipeline_.send_for_ticket({.call = OpenContext{{setup_.notation}}}),
                          "the other ranks to connect"));
  pipeline_.events().mark_connected();
  link_.finish_call();
}

void Context::disconnect() {
  abandon_reads();
  // An Error here is the context's own failure, which `finish` reports.
  attempt([&] {
    for (auto& [id, writer] : collections_) writer.close_all();
    trace_recorder_.send();
    pipeline_.send({.call = CloseContext{}});
  });
  link_.begin_disconnect();
  raise_if(pipeline_.finish());
}

void Context::abort(std::string_view reason) {
  pipeline_.send_message(Abort{std::string(reason.substr(0, 4 * kib))});
  pipeline_.fail({Code::aborted, cat("context ", quote(setup_.name), ": rank ", setup_.rank,
                                     " aborted: ", printable(reason.substr(0, 4 * kib)))});
}

const std::string& Context::query() {
  status_ = pipeline_.request_status({true}, "the daemon's status");
  return status_;
}

void Context::log_message(Severity severity, std::string_view text) {
  if (std::ssize(text) > limits::log_message_bytes)
    throw Error(Code::limit, "a line for the log is over the limit of ", limits::log_message_bytes, " bytes");
  if (pipeline_.has_ended()) pipeline_.throw_if_failed();
  pipeline_.send_message(LogMessage{severity, std::string(text)});
  // Log messages do not count towards the request window, so this wait is what limits them.
  if (++log_messages_ % 64 == 0)
    pipeline_.request_status({false}, "the daemon to take earlier lines for its log");
}

void Context::throw_unknown(Id id, std::string_view wanted) const {
  std::string_view actual = scopes_.has_made(id) ? "it has been freed" : "this context never made it";
  if (id == fields_collection)
    actual = "it is SLUICE_FIELDS, whose files are the streams' to begin and close";
  if (layouts_.contains(id)) actual = "it is a layout";
  if (collections_.contains(id)) actual = "it is a collection";
  if (variables_.contains(id)) actual = "it is a variable";
  if (control_requests_.contains(id)) actual = "it is a group";
  if (pipeline_.events().contains(id)) actual = "it is a handler";
  throw Error(Code::unknown_id, "id ", id, " is not a ", wanted, ": ", actual);
}

void Context::require_layout(Id id) const {
  pipeline_.throw_if_failed();
  if (!layouts_.contains(id)) throw_unknown(id, "layout");
}

Layout& Context::layout_at(Id id) {
  if (id != no_layout) require_layout(id);
  return layouts_.for_writing(id, Scope::context);
}

CollectionWriter& Context::writer_at(Id id) {
  pipeline_.throw_if_failed();
  const auto found = collections_.find(id);
  if (found == collections_.end()) throw_unknown(id, "collection");
  return found->second;
}

VariableRef Context::variable_at(Id id) {
  const auto found = variables_.find(id);
  if (!found) throw_unknown(id, "variable");
  return *found;
}

VariableRef Context::attribute_owner(Id id) {
  pipeline_.throw_if_failed();
  if (collections_.contains(id)) return {&writer_at(id), nullptr};
  if (!variables_.contains(id)) throw_unknown(id, "variable or a collection");
  return variable_at(id);
}

void Context::free(Id id) {
  pipeline_.throw_if_failed();
  if (variables_.contains(id)) {
    const auto [writer, item] = variable_at(id);
    Collection& collection = writer->definitions();
    staged_bytes_ -= item->staged_bytes();
    collection.remove_variable(*item);
    variables_.remove(id);
  } else if (collections_.contains(id)) {
    CollectionWriter& writer = writer_at(id);
    for (const auto& item : writer.definitions().items()) staged_bytes_ -= item.staged_bytes();
    writer.close_all();
    writer.stager().send(Release{id});
    variables_.remove_all_of(writer);
    collections_.erase(id);
  } else if (layouts_.contains(id)) {
    prefetches_.await_layout(id);
    layouts_.free(id);
  } else {
    throw_unknown(id, "layout, a variable or a collection");
  }
  layouts_.release_unused();
}

Id Context::define_view(Id layout, std::vector<Padding> order) {
  require_layout(layout);
  return layouts_.define_view(layout, std::move(order));
}

Id Context::define_collection(const std::string& name, const FileOverrides& hints, Scope scope) {
  return define_collection(name, setup_.rules.resolve(name, hints), scope);
}

Id Context::define_collection(const std::string& name, const FileOptions& options, Scope scope) {
  pipeline_.throw_if_failed();
  if (std::ssize(collections_) >= limits::collections) {
    throw Error(Code::limit, "too many collections: the limit is ", limits::collections, "; free some");
  }
  check_name("collection", name);
  if (const auto failure = attempt([&] { options.encoding.require_format(options.format); }))
    throw Error(failure->code, "collection ", quote(name), ": ", failure->message);
  if (!options.group.empty() && (setup_.is_attached || scope == Scope::rank)) {
    throw Error(Code::invalid, "collection ", quote(name), " cannot be in the group ", quote(options.group),
                setup_.is_attached ? ": an attached context has no groups" : ", as it has scope=rank");
  }
  return add_collection(name, options, scope);
}

Id Context::add_collection(const std::string& name, const FileOptions& options, Scope scope) {
  const Id id = scopes_.new_id(scope);
  collections_.try_emplace(id, Collection(id, name, options), scopes_.stager(scope));
  return id;
}

Id Context::define_checkpoint(const FileOptions& options) {
  return add_collection("checkpoint", options, Scope::context);
}

void Context::together(const std::function<void()>& action) {
  const auto own = attempt(action);
  pipeline_.throw_if_failed();
  const Ticket ticket = scopes_.stager(Scope::context).send_for_ticket(Barrier{{own}});
  raise_if(pipeline_.wait(ticket, "the other ranks to start their streams"));
}

void Context::exchange(RankMessages& messages, std::int64_t tag) {
  // Attached, the other ranks need this one's engine, which does not run during an exchange.
  if (setup_.is_attached) finish_attached_call();
  pipeline_.throw_if_failed();
  const Time start = link_.time();
  StallTimer timer(setup_.timeout, 3, start);
  const auto idle = [&] {
    // Another rank may be waiting for the daemon, and the daemon for this rank.
    const bool progressed = pipeline_.poll();
    pipeline_.throw_if_failed();
    const Time now = link_.time();
    if (progressed) timer.restart(now);
    // If the context is paused, the daemon answers a report, which counts as progress. The report must not
    // fail the context, because the rank that is waited for may itself wait for the whole timeout, and then
    // knows the cause better.
    if (const auto report = timer.take_report("the other ranks' cells", now))
      pipeline_.send_message(Stalled{report->activity, report->waited});
    if (timer.has_run_out(setup_.timeout / 4, now)) {
      throw Error(Code::timeout, "it has waited ", format_duration(setup_.timeout),
                  " for the other ranks, whose cells a derived field or an input needs");
    }
    constexpr std::chrono::milliseconds longest_pause{1};
    const Duration waited = now - start;
    waited < longest_pause ? std::this_thread::yield()
                           : std::this_thread::sleep_for(std::min<Duration>(waited / 32, longest_pause));
  };
  const auto failure = attempt([&] { link_.exchange(messages, tag, idle); });
  if (!failure) return;
  pipeline_.throw_if_failed();
  abort(failure->message);
  throw Error(*failure);
}

void Context::recover(const std::string& path, std::int64_t records) {
  // The daemon recovers a file without writing to it only if a collection without variables resumes it.
  const Id collection = add_collection("recovery", {}, Scope::context);
  const auto failure = attempt([&] { wait(resume(collection, path, records)); });
  free(collection);
  raise_if(failure);
}

void Context::define_dimension(Id collection, const Dimension& dimension) {
  CollectionWriter& writer = writer_at(collection);
  Collection& definitions = writer.definitions();
  with_collection_name(writer, [&] { definitions.define_dimension(dimension); });
}

Id Context::define_variable(Id collection, const std::string& name, Type type, std::string_view dimensions,
                            Id layout) {
  CollectionWriter& writer = writer_at(collection);
  Collection& definitions = writer.definitions();
  const Scope scope = writer.stager().scope();
  if (layout != no_layout) require_layout(layout);
  Layout& chosen = layouts_.for_writing(layout, scope);
  auto* item = with_collection_name(
      writer, [&] { return &definitions.define_variable(name, type, dimensions, chosen); });
  const Id id = scopes_.new_id(scope);
  variables_.add(id, {&writer, item});
  staged_bytes_ += item->staged_bytes();
  // This keeps the first step from costing more than the later ones.
  pipeline_.buffer().populate(staged_bytes_);
  return id;
}

void Context::set_encoding(Id variable, const Encoding& encoding) {
  pipeline_.throw_if_failed();
  const VariableRef ref = variable_at(variable);
  ref.writer->definitions().set_encoding(*ref.item, encoding);
}

void Context::set_attribute(Id target, Attribute attribute) {
  const VariableRef owner = attribute_owner(target);
  Collection& definitions = owner.writer->definitions();
  with_collection_name(*owner.writer, [&] { definitions.set_attribute(owner.item, std::move(attribute)); });
}

void Context::remove_attribute(Id target, const std::string& name) {
  const VariableRef owner = attribute_owner(target);
  owner.writer->definitions().remove_attribute(owner.item, name);
}

void Context::begin(Id collection, const std::string& path, std::int64_t record) {
  pipeline_.poll();
  CollectionWriter& writer = writer_at(collection);
  if (writer.path() == path) prefetches_.await_overwritten(path, record);
  with_collection_name(writer, [&] { writer.begin(path, record); });
}

void Context::begin_at(Id collection, const std::string& path, const Times& times) {
  pipeline_.poll();
  CollectionWriter& writer = writer_at(collection);
  CollectionWriter::TimeCoordinates time_values;
  for (const auto& [variable, values] : times) {
    const auto bytes = std::as_bytes(std::span(values));
    time_values.emplace_back(variable_at(variable).item, Bytes(bytes.begin(), bytes.end()));
  }
  with_collection_name(writer, [&] { writer.begin(path, next_record, time_values); });
  for (const auto& [variable, values] : times)
    put(variable, static_cast<int>(Type::f64), values.data(), std::ssize(values));
}

Ticket Context::resume(Id collection, const std::string& path, std::int64_t records) {
  CollectionWriter& writer = writer_at(collection);
  writer.begin(path, next_record, {}, records);
  return writer.commit();
}

void Context::fail_open_frame(Id variable, const Failure& failure) {
  const VariableRef ref = variable_at(variable);
  ref.writer->fail_open_frame(ref.item, failure);
}

/// Runs a put. If it fails, its frame fails too. If the variable is unknown, every open frame fails.
template <class Action>
void Context::run_put(Id variable, const Action& action) {
  pipeline_.throw_if_failed();
  VariableRef ref;
  auto failure = attempt([&] {
    ref = variable_at(variable);
    needs_barrier_ = needs_barrier_ || ref.writer->has_shared_frame();
    action(ref);
  });
  if (!failure) return;
  pipeline_.throw_if_failed();
  const std::string what = ref.item != nullptr ? "variable " + quote(ref.item->variable.name) : "a put";
  failure->message = cat(what, " on rank ", setup_.rank, ": ", failure->message);
  if (ref.writer != nullptr) {
    ref.writer->fail_open_frame(ref.item, *failure);
  } else {
    scopes_.stager(Scope::context).drop();
    for (auto& [id, writer] : collections_) {
      needs_barrier_ = needs_barrier_ || writer.has_shared_frame();
      writer.fail_open_frame(nullptr, *failure);
    }
  }
  throw Error(*failure);
}

void Context::put(Id variable, int type, const void* data, std::int64_t count) {
  run_put(variable, [&](VariableRef ref) {
    ref.writer->check_put(*ref.item, count);
    check_data(ref.item->target, data);
    ref.writer->put(*ref.item, type_from_code(type), static_cast<const std::byte*>(data));
  });
}

void Context::put_hyperslab(Id variable, const Selector& select, int type, const void* data,
                            Lengths lengths) {
  run_put(variable, [&](VariableRef ref) {
    ref.writer->put_hyperslab(*ref.item, select(), type_from_code(type), static_cast<const std::byte*>(data),
                              lengths);
  });
}

void Context::refuse_put(Id variable, const Failure& cause) {
  run_put(variable, [&](VariableRef /*ref*/) { throw Error(cause); });
}

void* Context::reserve(Id variable, std::int64_t count) {
  void* data = nullptr;
  run_put(variable, [&](VariableRef ref) {
    ref.writer->check_put(*ref.item, count);
    const Target& target = ref.item->target;
    // A rank whose data is ignored may still fill the memory that it gets.
    const std::int64_t size_bytes =
        std::clamp<std::int64_t>(count, 0, std::max(target.packer->count(), target.geometry.elements())) *
        target.geometry.element_bytes;
    const std::span<std::byte> buffer = link_.staging_buffer();
    if (size_bytes > std::ssize(buffer) / 2) {
      throw Error(Code::limit, "sluice_reserve needs ", format_size(size_bytes),
                  " in one piece, more than half of the ", format_size(std::ssize(buffer)),
                  " staging buffer; use sluice_put, or raise client.buffer");
    }
    Stager& stager = ref.writer->stager();
    const auto reserved =
        !ref.writer->frame_has_failed() && stager.can_reserve(target) ? stager.reserve(target) : std::nullopt;
    if (!reserved) scratch_.resize(std::max({std::ssize(scratch_), size_bytes, std::int64_t{1}}));
    reservation_ = {ref, reserved};
    data = reserved ? buffer.data() + reserved->offset : scratch_.data();
  });
  return data;
}

void Context::put_reserved() {
  if (!reservation_) return;
  const auto [ref, reserved] = *reservation_;
  reservation_.reset();
  const std::byte* data = reserved ? link_.staging_buffer().data() + reserved->offset : scratch_.data();
  // Only the context's own failure can arise here, and the call that follows reports that.
  attempt([&] { ref.writer->put(*ref.item, ref.item->variable.type, data, reserved); });
}

void Context::fail_frame(Id collection, std::string_view reason) {
  CollectionWriter& writer = writer_at(collection);
  writer.require_frame();
  writer.fail_open_frame(nullptr,
                         {Code::aborted, cat("rank ", setup_.rank, " has failed the frame: ",
                                             printable(reason.substr(0, limits::log_message_bytes)))});
}

Ticket Context::commit(Id collection) {
  CollectionWriter& writer = writer_at(collection);
  trace_recorder_.send();
  const Ticket ticket = with_collection_name(writer, [&] { return writer.commit(); });
  prefetches_.offer_buffers(std::nullopt);  // The frame's puts may have taken the space that the reads need.
  return ticket;
}

Ticket Context::close_file(Id collection) {
  CollectionWriter& writer = writer_at(collection);
  return with_collection_name(writer, [&] { return writer.close_file(); });
}

Ticket Context::prefetch(ReadTarget target, const ReadOptions& options, const Destination& destination) {
  pipeline_.throw_if_failed();
  if (destination.layout != no_layout) require_layout(destination.layout);
  needs_barrier_ = needs_barrier_ || options.scope == Scope::context;
  return prefetches_.start(std::move(target), options, destination);
}

Header Context::inquire(const std::string& path, const ReadOptions& options) {
  pipeline_.throw_if_failed();
  return prefetches_.inquire(path, options);
}

void Context::wait(Ticket ticket) { raise_if(pipeline_.wait(ticket, "a ticket")); }

void Context::wait_with_handlers(Ticket ticket) {
  raise_if(pipeline_.wait_with_handlers(ticket, "a ticket"));
}

const ControlRequests::Membership& Context::membership(Id group) const {
  if (!control_requests_.contains(group)) throw_unknown(group, "group");
  return control_requests_.at(group);
}

void Context::leave(Id group, bool dissolves) {
  pipeline_.throw_if_failed();
  const std::string name = membership(group).group;
  for (const auto& [id, writer] : collections_) {
    if (writer.collection().group() == name && writer.is_in_frame())
      throw Error(Code::out_of_order, "collection ", quote(writer.name()),
                  " has an open frame; commit it first");
  }
  for (auto& [id, writer] : collections_) {
    if (writer.collection().group() == name) writer.close_all();
  }
  run_control_request(Leave{dissolves}, name);
}

void Context::run_control_request(ControlOperation operation, const std::string& name,
                                  std::span<const std::byte> value) {
  const Ticket ticket = control_requests_.send(std::move(operation), name, value);
  const auto failure = pipeline_.wait_with_handlers(ticket, "the daemon's answer about " + quote(name));
  pipeline_.tickets().forget(ticket);
  raise_if(failure);
}

const std::string& Context::look_up(const std::string& key, Duration wait_for) {
  run_control_request(Lookup{wait_for}, key);
  return control_requests_.found();
}

Id Context::add_handler(std::optional<EventKind> kind, Events::Handler handler) {
  const Id id = scopes_.new_local_id();
  pipeline_.events().add(id, kind, std::move(handler));
  return id;
}

void Context::remove_handler(Id handler) {
  if (!pipeline_.events().contains(handler)) throw_unknown(handler, "handler");
  pipeline_.events().remove(handler);
}

void Context::declare(const std::string& group, const std::vector<std::pair<Id, std::string>>& files) {
  Declare declaration{group};
  for (const auto& [collection, path] : files)
    declaration.definitions.push_back(
        {os::canonical_path(path), writer_at(collection).collection().schema()});
  scopes_.stager(Scope::context).send(std::move(declaration));
}

}  // namespace sluice::internal::client

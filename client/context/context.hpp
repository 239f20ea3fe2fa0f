#pragma once

#include "client/context/collection_writer.hpp"
#include "client/context/control_requests.hpp"
#include "client/context/prefetches.hpp"
#include "client/context/trace_recorder.hpp"
#include "client/context/variable_owner.hpp"
#include "client/context/variable_table.hpp"

namespace sluice::internal::client {

/// One rank's part of a context. It implements the public calls, and refers to objects by their ids. It
/// includes no MPI, and reaches the outside world only through its Link.
class Context final : public VariableOwner {
 public:
  /// Lives for the duration of one public call. It measures the call's time, and first puts any data from an
  /// earlier `reserve`.
  class [[nodiscard]] Entry {
   public:
    Entry(Context& context, std::string_view call);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

   private:
    Context& context_;
    std::string_view call_;
    Time start_;
  };

  /// `link` outlives the context.
  Context(Link& link, ContextSetup setup);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() override = default;

  /// Waits until the daemon has every rank's channel.
  void open_context();
  /// After this, no call writes to the arrays of the reads that are still pending.
  void abandon_reads() { prefetches_.abandon(); }
  /// Ends the context, and throws the first failure that has not been reported. No call may follow.
  void disconnect();
  [[nodiscard]] std::optional<ContextEnded> closing_state() const { return pipeline_.closing_state(); }
  void abort(std::string_view reason);
  /// Returns the daemon's status as JSON. It stays valid until the next query.
  const std::string& query();
  void log_message(Severity severity, std::string_view text);
  void free(Id id) override;

  /// If `make` throws on any rank, the call fails on all.
  Id define_layout(const std::function<Layout()>& make) { return layouts_.define(make); }
  Id define_view(Id layout, std::vector<Padding> order);
  Id define_collection(const std::string& name, const FileOverrides& hints, Scope scope = Scope::context);
  void define_dimension(Id collection, const Dimension& dimension) override;
  Id define_variable(Id collection, const std::string& name, Type type, std::string_view dimensions,
                     Id layout) override;
  void set_encoding(Id variable, const Encoding& encoding) override;
  void set_attribute(Id target, Attribute attribute) override;
  void remove_attribute(Id target, const std::string& name) override;

  /// Opens a frame. `path` is absolute.
  void begin(Id collection, const std::string& path, std::int64_t record);
  void put(Id variable, int type, const void* data, std::int64_t count) override;
  void put_hyperslab(Id variable, const Selector& select, int type, const void* data,
                     Lengths lengths) override;
  void* reserve(Id variable, std::int64_t count) override;
  [[nodiscard]] const Collection::Item& item_of(Id variable) override { return *variable_at(variable).item; }
  void refuse_put(Id variable, const Failure& cause) override;
  void fail_frame(Id collection, std::string_view reason);
  Ticket commit(Id collection);
  /// For a model that does not look at its tickets: throws if a file was refused several commits ago.
  void raise_overlooked_refusal() { raise_if(pipeline_.tickets().overlooked_refusal()); }
  Ticket close_file(Id collection);

  /// Starts a read. The target's path is absolute.
  Ticket prefetch(ReadTarget target, const ReadOptions& options, const Destination& destination);
  Header inquire(const std::string& path, const ReadOptions& options);

  /// The following calls are for groups, the directory and events. A call that returns no ticket waits for
  /// the coordinator's reply.
  ControlRequests::Forming invite(const std::string& group, std::vector<std::string> members) {
    return control_requests_.invite(group, std::move(members));
  }
  ControlRequests::Forming join(const std::string& group, bool accepts) {
    return control_requests_.join(group, accepts);
  }
  [[nodiscard]] const ControlRequests::Membership& membership(Id group) const;
  Ticket fence(Id group) { return control_requests_.send(Fence{}, membership(group).group); }
  /// Closes this context's files of the group, and then leaves or dissolves it.
  void leave(Id group, bool dissolves);
  void run_control_request(ControlOperation operation, const std::string& name,
                           std::span<const std::byte> value = {});
  /// Returns the value of a key. It stays valid until the next look-up.
  const std::string& look_up(const std::string& key, Duration wait_for);
  Id add_handler(std::optional<EventKind> kind, Events::Handler handler);
  void remove_handler(Id handler);
  void run_handlers(Duration longest) { pipeline_.run_handlers(longest); }
  [[nodiscard]] const Events& events() const { return pipeline_.events(); }

  /// The following calls are what streams need in addition to the public calls.
  [[nodiscard]] const ContextSetup& setup() const { return setup_; }
  /// Throws if the context has failed.
  void throw_if_failed() const { pipeline_.throw_if_failed(); }
  Id new_id() { return scopes_.new_id(Scope::context); }
  Layout& layout_at(Id id);
  Id adopt_layout(Layout layout) { return layouts_.adopt(std::move(layout)); }
  Id define_collection(const std::string& name, const FileOptions& options, Scope scope);
  /// Defines a collection that does not count towards the limit of collections. Free it before defining
  /// another.
  Id define_checkpoint(const FileOptions& options);
  /// Collective. If `action` throws on any rank, this throws the same on all.
  void together(const std::function<void()>& action);
  /// Collective. Exchanges messages with the other ranks, as `Link::exchange` does. If they do not come in
  /// time, or have another tag, the context fails.
  void exchange(RankMessages& messages, std::int64_t tag);
  /// Collective. If a crash has left the file as .partial, gives it its final name and keeps its first
  /// `records`.
  void recover(const std::string& path, std::int64_t records);
  /// Tells a group about the first files of these collections. They must be all the collections that this
  /// context's streams have in the group.
  void declare(const std::string& group, const std::vector<std::pair<Id, std::string>>& files);
  /// Makes a fixed variable be sent again before each close, in case the frame that carried it has failed.
  void remember(Id variable) { variable_at(variable).item->is_resent = true; }
  /// The values of some time variables, by their ids.
  using Times = std::map<Id, std::vector<double>>;
  /// Begins the next record, and puts `times`. They are written even if the frame fails.
  void begin_at(Id collection, const std::string& path, const Times& times);
  /// Continues a file after its first `records`, and drops the later records.
  Ticket resume(Id collection, const std::string& path, std::int64_t records);
  /// Fails the frame as a failed put of this variable would.
  void fail_open_frame(Id variable, const Failure& failure);
  Tickets& tickets() { return pipeline_.tickets(); }

  void wait(Ticket ticket);
  /// Like `wait`, but runs the event handlers meanwhile.
  void wait_with_handlers(Ticket ticket);
  bool test(Ticket ticket) { return pipeline_.test(ticket); }
  /// Throws the failure of a ticket that is done, if it has one.
  void report(Ticket ticket) { raise_if(pipeline_.outcome(ticket)); }
  /// Puts the values of the latest `reserve`, if that has not been done.
  void put_reserved();

 private:
  struct Reservation {
    VariableRef ref;
    std::optional<Extent> reserved;  ///< Space in the staging buffer. Without it, the model fills `scratch_`.
  };

  [[noreturn]] void throw_unknown(Id id, std::string_view wanted) const;
  Id add_collection(const std::string& name, const FileOptions& options, Scope scope);
  void require_layout(Id id) const;
  CollectionWriter& writer_at(Id id);
  VariableRef variable_at(Id id);
  VariableRef attribute_owner(Id id);
  template <class Action>
  void run_put(Id variable, const Action& action);
  void finish_attached_call();

  Link& link_;
  ContextSetup setup_;
  Prefetches prefetches_;
  ControlRequests control_requests_;
  Pipeline pipeline_;
  Scopes scopes_;
  Layouts layouts_;
  TraceRecorder trace_recorder_;

  std::map<Id, CollectionWriter> collections_;
  VariableTable variables_;
  std::int64_t staged_bytes_ = 0;  ///< The staging space for one frame of every collection.

  std::optional<Reservation> reservation_;
  Bytes scratch_;
  std::string status_;
  std::int64_t log_messages_ = 0;
  /// It is set if the ranks may have sent different numbers of requests in this call.
  bool needs_barrier_ = false;
};

}  // namespace sluice::internal::client

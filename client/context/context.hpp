#pragma once

#include "client/context/collection_writer.hpp"
#include "client/context/control_requests.hpp"
#include "client/context/prefetches.hpp"
#include "client/context/trace_recorder.hpp"
#include "client/context/variable_owner.hpp"
#include "client/context/variable_table.hpp"

namespace sluice::internal::client {

/// One rank's side of a context: the public calls, on ids. It includes no MPI; the link does the effects.
class Context final : public VariableOwner {
 public:
  /// Marks one public call for as long as it lives: counts its time, and takes over what was reserved.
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
  /// From now on no call touches the arrays of unclaimed reads.
  void abandon_reads() { prefetches_.abandon(); }
  /// The last call. It throws the first failure not yet reported.
  void disconnect();
  [[nodiscard]] std::optional<ContextEnded> closing_state() const { return pipeline_.closing_state(); }
  void abort(std::string_view reason);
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

  /// `path` is absolute.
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

  /// The subject's path is absolute.
  Ticket prefetch(ReadTarget target, const ReadOptions& options, const Destination& destination);
  Header inquire(const std::string& path, const ReadOptions& options);

  /// Groups, the directory and events. A call without a ticket waits for its verdict.
  ControlRequests::Forming invite(const std::string& group, std::vector<std::string> members) {
    return control_requests_.invite(group, std::move(members));
  }
  ControlRequests::Forming join(const std::string& group, bool accepts) {
    return control_requests_.join(group, accepts);
  }
  [[nodiscard]] const ControlRequests::Membership& membership(Id group) const;
  Ticket fence(Id group) { return control_requests_.send(Fence{}, membership(group).group); }
  /// Closes this context's files of the group first.
  void leave(Id group, bool dissolves);
  void run_control_request(ControlOperation operation, const std::string& name,
                           std::span<const std::byte> value = {});
  /// It stays valid until the next look-up.
  const std::string& look_up(const std::string& key, Duration wait_for);
  Id add_handler(std::optional<EventKind> kind, Events::Handler handler);
  void remove_handler(Id handler);
  void run_handlers(Duration longest) { pipeline_.run_handlers(longest); }
  [[nodiscard]] const Events& events() const { return pipeline_.events(); }

  /// What streams need beyond the public calls.
  [[nodiscard]] const ContextSetup& setup() const { return setup_; }
  void require_health() const { pipeline_.require_health(); }
  Id new_id() { return scopes_.new_id(Scope::context); }
  Layout& layout_at(Id id);
  Id adopt_layout(Layout layout) { return layouts_.adopt(std::move(layout)); }
  Id define_collection(const std::string& name, const FileOptions& options, Scope scope);
  /// The same, but it does not count towards the limit of collections. Free it before defining another.
  Id define_checkpoint(const FileOptions& options);
  /// Collective. If `action` throws on any rank, this throws the same on all.
  void together(const std::function<void()>& action);
  /// Collective. If a crash has left the file as .partial, gives it its final name, with so many records.
  void recover(const std::string& path, std::int64_t records);
  /// Tells a group of the first files of these collections, which are all that this context's streams have.
  void declare(const std::string& group, const std::vector<std::pair<Id, std::string>>& files);
  /// Has a fixed variable sent again before each close, in case the frame that carried it has failed.
  void remember(Id variable) { variable_at(variable).item->is_resent = true; }
  /// Begins the next record, and puts these doubles. They stay even if the frame fails.
  using Times = std::map<Id, std::vector<double>>;
  void begin_at(Id collection, const std::string& path, const Times& times);
  /// Goes on with a file after its first `records`, and drops the others.
  Ticket resume(Id collection, const std::string& path, std::int64_t records);
  /// Fails the frame as a failed put of this variable would.
  void fail_open_frame(Id variable, const Failure& failure);
  Tickets& tickets() { return pipeline_.tickets(); }

  void wait(Ticket ticket);
  void wait_with_handlers(Ticket ticket);
  bool test(Ticket ticket) { return pipeline_.test(ticket); }
  /// The outcome of a ticket that is done.
  void report(Ticket ticket) { raise_if(pipeline_.outcome(ticket)); }

 private:
  struct Reservation {
    VariableRef ref;
    std::optional<Extent> reserved;  ///< Without it, the model fills `scratch_`.
  };

  [[noreturn]] void throw_unknown(Id id, std::string_view wanted) const;
  Id add_collection(const std::string& name, const FileOptions& options, Scope scope);
  void require_layout(Id id) const;
  CollectionWriter& writer_at(Id id);
  VariableRef variable_at(Id id);
  VariableRef attribute_owner(Id id);
  template <class Action>
  void run_put(Id variable, const Action& action);
  void settle_reservation();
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
  std::int64_t staged_bytes_ = 0;  ///< Of one frame of every collection.

  std::optional<Reservation> reservation_;
  Bytes scratch_;
  std::string status_;
  std::int64_t log_messages_ = 0;
  bool needs_barrier_ = false;  ///< In this call, the ranks may have sent different numbers of requests.
};

}  // namespace sluice::internal::client

// Sluice for C++17: owning types, typed variables and exceptions over the calls of sluice.h.
#pragma once

#include <sluice/sluice.h>

#include <cstdint>
#include <exception>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace sluice {

using Hints = std::map<std::string, std::string>;
using Indices = std::vector<std::int64_t>;

inline constexpr std::int64_t next = SLUICE_NEXT;
inline constexpr std::int64_t all_records = SLUICE_NONE;
inline constexpr std::int64_t unlimited = SLUICE_UNLIMITED;

/// The exception that a failed call throws.
class Error : public std::runtime_error {
 public:
  Error(int code, const std::string& message) : std::runtime_error(message), code_(code) {}
  /// Returns one of the SLUICE_E... codes.
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

/// Returns the SLUICE_... code of a C++ type.
template <class T>
constexpr int type_code() {
  static_assert(std::is_arithmetic_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8,
                "netCDF has no such type");
  if constexpr (std::is_same_v<T, char>) {
    return SLUICE_CHAR;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? SLUICE_FLOAT : SLUICE_DOUBLE;
  } else if constexpr (sizeof(T) == 1) {
    return std::is_signed_v<T> ? SLUICE_BYTE : SLUICE_UBYTE;
  } else if constexpr (sizeof(T) == 2) {
    return std::is_signed_v<T> ? SLUICE_SHORT : SLUICE_USHORT;
  } else if constexpr (sizeof(T) == 4) {
    return std::is_signed_v<T> ? SLUICE_INT : SLUICE_UINT;
  } else {
    return std::is_signed_v<T> ? SLUICE_INT64 : SLUICE_UINT64;
  }
}

/// A range of consecutive indices along a named dimension. A hyperslab is a list of these, and spans the full
/// length of the other dimensions.
struct Selection {
  std::string dimension;
  std::int64_t start = 0;
  std::int64_t count = 1;
};
using Hyperslab = std::vector<Selection>;

/// Describes what to read.
struct Source {
  std::string path;
  std::string variable;
  std::int64_t record = all_records;
  Hyperslab hyperslab{};
};

namespace detail {

inline void check(int code) {
  if (code != SLUICE_OK) throw Error(code, sluice_last_error());
}

/// A context shares this with all objects that are made from it. It holds null after the disconnect, so that
/// later calls fail with an error.
using Handle = std::shared_ptr<sluice_context*>;

/// Owns an MPI_Info with the given hints.
class Info {
 public:
  explicit Info(const Hints& hints) {
    for (const auto& [key, value] : hints) {  // MPI would abort on these.
      if (key.empty() || key.size() >= MPI_MAX_INFO_KEY || value.empty() ||
          value.size() >= MPI_MAX_INFO_VAL) {
        throw Error(SLUICE_EINVAL, "the hint '" + key + "' has a key or a value that is empty or too long");
      }
    }
    if (!hints.empty()) MPI_Info_create(&handle_);
    for (const auto& [key, value] : hints) MPI_Info_set(handle_, key.c_str(), value.c_str());
  }
  Info(const Info&) = delete;
  Info& operator=(const Info&) = delete;
  ~Info() {
    if (handle_ != MPI_INFO_NULL) MPI_Info_free(&handle_);
  }
  [[nodiscard]] MPI_Info handle() const { return handle_; }

 private:
  MPI_Info handle_ = MPI_INFO_NULL;
};

/// Returns `values` as the C calls take them, or null if there are none. Throws if there are some, but not
/// `size`.
inline const std::int64_t* exactly(const Indices& values, std::size_t size, const char* name) {
  if (values.empty()) return nullptr;
  if (values.size() == size) return values.data();
  throw Error(SLUICE_EINVAL, std::string(name) + " has " + std::to_string(values.size()) + " entries for " +
                                 std::to_string(size) + " dimensions");
}

inline std::size_t count_names(std::string_view names) {
  std::size_t count = 0;
  for (auto at = names.find_first_not_of(' '); at != std::string_view::npos; ++count) {
    at = names.find_first_not_of(' ', names.find(' ', at));
  }
  return count;
}

/// A hyperslab as the C calls take it.
struct Selected {
  explicit Selected(const Hyperslab& hyperslab) {
    for (const Selection& selection : hyperslab) {
      if (count_names(selection.dimension) != 1)
        throw Error(SLUICE_EINVAL, "'" + selection.dimension + "' is not the name of one dimension");
      dims += selection.dimension + ' ';
      starts.push_back(selection.start);
      counts.push_back(selection.count);
    }
  }
  std::string dims;
  Indices starts;
  Indices counts;
};

/// Something in a context that has an id.
class Object {
 public:
  Object() = default;
  Object(Handle context, sluice_id id) : context_(std::move(context)), id_(id) {}
  /// Returns the id, for the C calls.
  [[nodiscard]] sluice_id id() const { return id_; }

 protected:
  [[nodiscard]] sluice_context* context() const { return context_ ? *context_ : nullptr; }
  [[nodiscard]] const Handle& handle() const { return context_; }

 private:
  Handle context_;
  sluice_id id_ = SLUICE_NONE;
};

/// A variable or a collection.
class Attributed : public Object {
 public:
  using Object::Object;

  /// Sets an attribute. `value` is text, a number or a contiguous container of numbers.
  template <class Value>
  void set_attribute(const std::string& name, const Value& value) const {
    if constexpr (std::is_convertible_v<const Value&, std::string_view>) {
      const std::string_view text = value;
      set_attribute(name, text.data(), text.size());
    } else if constexpr (std::is_arithmetic_v<Value>) {
      set_attribute(name, &value, 1);
    } else {
      set_attribute(name, std::data(value), std::size(value));
    }
  }
  /// Sets an attribute to `count` values.
  template <class T>
  void set_attribute(const std::string& name, const T* values, std::size_t count) const {
    const T nothing{};  // A null pointer would remove the attribute.
    check(sluice_put_att(context(), id(), name.c_str(), type_code<T>(), static_cast<std::int64_t>(count),
                         count == 0 ? &nothing : values));
  }
  /// Removes an attribute.
  void remove_attribute(const std::string& name) const {
    check(sluice_put_att(context(), id(), name.c_str(), SLUICE_CHAR, 0, nullptr));
  }
};

/// Frees its id when it is destroyed.
template <class Base>
class Owning : public Base {
 public:
  using Base::Base;
  Owning(Owning&& other) noexcept { std::swap<Base>(*this, other); }
  Owning& operator=(Owning&& other) noexcept {
    std::swap<Base>(*this, other);
    return *this;
  }
  ~Owning() {
    if (this->context() != nullptr && std::uncaught_exceptions() == 0)
      sluice_free(this->context(), this->id());
  }
};

}  // namespace detail

/// Calls sluice_init when it is made, and sluice_finalize when it is destroyed. Make one at the start of
/// main.
class Runtime {
 public:
  Runtime() { detail::check(sluice_init(&communicator_)); }
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  /// A failure is printed, and makes the exit status 1.
  ~Runtime() {
    const int code = sluice_finalize();
    // SLUICE_EORDER means that MPI_Finalize has done the work already.
    if (code != SLUICE_OK && code != SLUICE_EORDER) sluice_fail_at_exit(code, sluice_last_error());
  }
  /// Returns this program's ranks. Use it instead of MPI_COMM_WORLD.
  [[nodiscard]] MPI_Comm communicator() const { return communicator_; }

 private:
  MPI_Comm communicator_ = MPI_COMM_NULL;
};

/// A handle for work that goes on in the background.
class Ticket {
 public:
  Ticket(detail::Handle context, sluice_ticket ticket) : context_(std::move(context)), ticket_(ticket) {}
  /// Waits until the work is done. Throws if it has failed.
  void wait() const { detail::check(sluice_wait(*context_, ticket_)); }
  /// Tells whether the work is done, without waiting. Throws if it has failed.
  [[nodiscard]] bool test() const {
    int done = 0;
    detail::check(sluice_test(*context_, ticket_, &done));
    return done != 0;
  }

 private:
  detail::Handle context_;
  sluice_ticket ticket_;
};

/// A rectangle of cells, with a start and a count for each dimension.
struct Block {
  Indices start;
  Indices count;
};

/// Describes which cells of the grid this rank holds. A default-constructed layout stands for SLUICE_NONE.
class Layout : public detail::Owning<detail::Object> {
 public:
  using Owning::Owning;
  Layout() = default;

  /// Returns a layout of the same cells that has another arrangement in memory. See sluice_layout_view.
  [[nodiscard]] Layout view(const std::string& order, const Indices& pad_low = {},
                            const Indices& pad_high = {}) const {
    const std::size_t size = detail::count_names(order);
    sluice_id made = SLUICE_NONE;
    detail::check(sluice_layout_view(context(), id(), order.c_str(),
                                     detail::exactly(pad_low, size, "pad_low"),
                                     detail::exactly(pad_high, size, "pad_high"), &made));
    return {handle(), made};
  }
};

/// A variable that the file stores as T. It belongs to its collection, so copies are cheap and none frees it.
template <class T>
class Variable : public detail::Attributed {
 public:
  using Attributed::Attributed;

  /// Copies `count` values, halos included. `data` may be reused at once.
  template <class From>
  void put(const From* data, std::size_t count) const {
    detail::check(sluice_put(context(), id(), type_code<From>(), data, static_cast<std::int64_t>(count)));
  }
  /// Copies `values`, which is a number, text or a contiguous container.
  template <class Values>
  void put(const Values& values) const {
    if constexpr (std::is_convertible_v<const Values&, std::string_view>) {
      const std::string_view text = values;
      put(text.data(), text.size());
    } else if constexpr (std::is_arithmetic_v<Values>) {
      put(&values, 1);
    } else {
      put(std::data(values), std::size(values));
    }
  }
  /// Copies a part of the variable, such as one level. `values` is a contiguous container.
  template <class Values>
  void put_hyperslab(const Hyperslab& hyperslab, const Values& values) const {
    const detail::Selected part(hyperslab);
    detail::check(sluice_put_hyperslab(context(), id(), part.dims.c_str(), part.starts.data(),
                                       part.counts.data(),
                                       type_code<std::decay_t<decltype(*std::data(values))>>(),
                                       std::data(values), static_cast<std::int64_t>(std::size(values))));
  }
  /// Fills `count` values, halos included, with the YAML's input of this field's name, at the time last set.
  template <class To>
  void get(To* data, std::size_t count) const {
    detail::check(sluice_get(context(), id(), type_code<To>(), data, static_cast<std::int64_t>(count)));
  }
  /// Likewise fills `values`, which is a number or a contiguous container.
  template <class Values>
  void get(
      Values&& values) const {  // NOLINT(cppcoreguidelines-missing-std-forward): a span may be a temporary.
    if constexpr (std::is_arithmetic_v<std::remove_reference_t<Values>>) {
      get(&values, 1);
    } else {
      get(std::data(values), std::size(values));
    }
  }
  /// Returns memory for `count` values, instead of a put. Fill it before the next call on this context.
  [[nodiscard]] T* reserve(std::size_t count) const {
    void* buffer = nullptr;
    detail::check(sluice_reserve(context(), id(), static_cast<std::int64_t>(count), &buffer));
    return static_cast<T*>(buffer);
  }
  /// Sets the compression for the variable's next NetCDF-4 files. See sluice_set_var_hints.
  void set_hints(const Hints& hints) const {
    detail::check(sluice_set_var_hints(context(), id(), detail::Info(hints).handle()));
  }
  /// Tells whether any stream wants this field in this step.
  [[nodiscard]] bool is_due() const {
    int due = 0;
    detail::check(sluice_is_due(context(), id(), &due));
    return due != 0;
  }
  /// Leaves the variable out of the collection's next file.
  void remove() const { detail::check(sluice_free(context(), id())); }
};

/// Dimensions, variables and global attributes: those of a collection, or a context's fields.
class Definitions : public detail::Attributed {
 public:
  using Attributed::Attributed;

  /// Defines a dimension. `length` may be `unlimited`.
  void define_dimension(const std::string& name, std::int64_t length) const {
    detail::check(sluice_def_dim(context(), id(), name.c_str(), length));
  }
  /// Defines a variable. `dims` has names separated by spaces. Without a layout, rank 0's data is written.
  template <class T>
  [[nodiscard]] Variable<T> define_variable(const std::string& name, const std::string& dims,
                                            const Layout& layout = {}) const {
    return {handle(), define(name, type_code<T>(), dims, layout)};
  }
  /// Defines a variable of strings. The characters along the last dimension are one string.
  [[nodiscard]] Variable<char> define_strings(const std::string& name, const std::string& dims,
                                              const Layout& layout = {}) const {
    return {handle(), define(name, SLUICE_STRING, dims, layout)};
  }

 private:
  [[nodiscard]] sluice_id define(const std::string& name, int type, const std::string& dims,
                                 const Layout& layout) const {
    sluice_id made = SLUICE_NONE;
    detail::check(sluice_def_var(context(), id(), name.c_str(), type, dims.c_str(), layout.id(), &made));
    return made;
  }
};

/// The definitions for a series of files, and the calls that write frames to them.
class Collection : public detail::Owning<Definitions> {
 public:
  using Owning::Owning;

  /// Opens a frame at a record, or by default at the end of the file. A new path closes the current file.
  void begin(const std::string& path, std::int64_t record = next) const {
    detail::check(sluice_begin(context(), id(), path.c_str(), record));
  }
  /// Fails the open frame on all ranks. Any one rank may call it. You must still commit.
  void fail_frame(const std::string& reason) const {
    detail::check(sluice_fail_frame(context(), id(), reason.c_str()));
  }
  // NOLINTBEGIN(modernize-use-nodiscard): a ticket may be ignored.
  /// Ends the frame, and returns its ticket.
  Ticket commit() const { return ticket_from(sluice_commit); }
  /// Closes the current file. When the ticket succeeds, the file has its final name.
  Ticket close_file() const { return ticket_from(sluice_close_file); }
  // NOLINTEND(modernize-use-nodiscard)

 private:
  template <class Call>
  Ticket ticket_from(Call call) const {
    sluice_ticket ticket = 0;
    detail::check(call(context(), id(), &ticket));
    return {handle(), ticket};
  }
};

/// Several contexts that write files together. Context::invite and Context::join return one.
class Group : public detail::Object {
 public:
  Group(const detail::Handle& context, sluice_id id, sluice_ticket formed)
      : Object(context, id), formed_(context, formed) {}

  /// Returns the ticket that is done when all members have answered the invitation.
  [[nodiscard]] const Ticket& formed() const { return formed_; }
  /// Returns the number of members. The group must have formed.
  [[nodiscard]] int size() const {
    int size = 0;
    detail::check(sluice_group_members(context(), id(), nullptr, &size, nullptr));
    return size;
  }
  /// Returns this context's position among the members. The group must have formed.
  [[nodiscard]] int index() const {
    int index = 0;
    detail::check(sluice_group_members(context(), id(), nullptr, nullptr, &index));
    return index;
  }
  /// Returns a ticket that is done when every member has made its fence, and what each had committed before
  /// is written.
  [[nodiscard]] Ticket fence() const {
    sluice_ticket ticket = 0;
    detail::check(sluice_group_fence(context(), id(), &ticket));
    return {handle(), ticket};
  }
  /// Closes this context's files of the group, and leaves the group.
  void leave() const { detail::check(sluice_group_leave(context(), id())); }
  /// Does the same as leave(), and ends the group for all members.
  void dissolve() const { detail::check(sluice_group_dissolve(context(), id())); }

 private:
  Ticket formed_;
};

using Event = sluice_event;

/// Keeps a function registered for events for as long as this object lives. If the function throws, the
/// context is aborted.
class Handler {
 public:
  using Function = std::function<void(const Event&)>;

  Handler(detail::Handle context, int kind, Function function)
      : context_(std::move(context)),
        function_(
            std::make_unique<std::shared_ptr<Function>>(std::make_shared<Function>(std::move(function)))) {
    detail::check(sluice_add_handler(context_ ? *context_ : nullptr, kind, run, function_.get(), &id_));
  }
  Handler(Handler&&) noexcept = default;
  Handler& operator=(Handler&& other) noexcept {
    std::swap(context_, other.context_);
    std::swap(function_, other.function_);
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handler() {
    if (function_ && *context_ != nullptr) sluice_remove_handler(*context_, id_);
  }

 private:
  static void run(sluice_context* context, const Event* event, void* function) noexcept {
    try {
      // The function may destroy its own Handler.
      const auto kept = *static_cast<std::shared_ptr<Function>*>(function);
      (*kept)(*event);
    } catch (const std::exception& error) {
      sluice_abort(context, error.what());
    }
  }

  detail::Handle context_;
  std::unique_ptr<std::shared_ptr<Function>> function_;
  sluice_id id_ = SLUICE_NONE;
};

/// A file's header. Copies share it.
class FileInfo {
 public:
  explicit FileInfo(const sluice_file_info* info) : info_(info, sluice_free_info) {}

  /// Gives access to the lists of dimensions, variables and attributes.
  const sluice_file_info* operator->() const { return info_.get(); }
  /// Finds a dimension by name. Throws if there is none.
  [[nodiscard]] const sluice_dim_info& dimension(const std::string& name) const {
    const sluice_dim_info* found = nullptr;
    detail::check(sluice_inq_dim(info_.get(), name.c_str(), &found));
    return *found;
  }
  /// Finds a variable by name. Throws if there is none.
  [[nodiscard]] const sluice_var_info& variable(const std::string& name) const {
    const sluice_var_info* found = nullptr;
    detail::check(sluice_inq_var(info_.get(), name.c_str(), &found));
    return *found;
  }
  /// Finds an attribute by name. Throws if there is none. `variable` is empty for a global attribute.
  [[nodiscard]] const sluice_att_info& attribute(const std::string& variable, const std::string& name) const {
    const sluice_att_info* found = nullptr;
    detail::check(
        sluice_inq_att(info_.get(), variable.empty() ? nullptr : variable.c_str(), name.c_str(), &found));
    return *found;
  }

 private:
  std::shared_ptr<const sluice_file_info> info_;
};

/// Makes this rank a part of the daemon, until the other ranks have finalized. Call it instead of making a
/// Runtime.
inline void serve(const std::string& configuration = "") {
  detail::check(sluice_serve(configuration.c_str()));
}

/// One model's connection to the daemon. Every rank makes the same calls in the same order, with the
/// exceptions that sluice.h lists.
class Context {
 public:
  /// Connects the ranks of `communicator`. See sluice_connect for the hints.
  Context(MPI_Comm communicator, const std::string& name, const Hints& hints = {})
      : handle_(std::make_shared<sluice_context*>()) {
    detail::check(sluice_connect(communicator, name.c_str(), detail::Info(hints).handle(), handle_.get()));
  }
  Context(Context&&) noexcept = default;
  Context& operator=(Context&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  /// Disconnects. A failure is printed, and makes the exit status 1. Call disconnect() to catch it instead.
  /// If an exception is destroying the context, it is aborted first, so that the other ranks do not wait for
  /// this one.
  ~Context() {
    if (get() == nullptr) return;
    const bool aborts = std::uncaught_exceptions() > 0;
    if (aborts) sluice_abort(get(), "an exception left the context's scope");
    const int code = sluice_disconnect(std::exchange(*handle_, nullptr));
    // SLUICE_EBADID means that it was disconnected already.
    if (code != SLUICE_OK && code != SLUICE_EBADID && (!aborts || code != SLUICE_EABORTED))
      sluice_fail_at_exit(code, sluice_last_error());
  }

  /// Returns the handle, for the C calls.
  [[nodiscard]] sluice_context* get() const { return handle_ ? *handle_ : nullptr; }
  /// Finishes all committed work, closes the files, and throws the first failure that has not been reported.
  void disconnect() {
    const int code = sluice_disconnect(get());
    // A call that is refused, as it is from a handler, leaves the context connected.
    if (handle_ && code != SLUICE_EORDER) *handle_ = nullptr;
    detail::check(code);
  }
  /// Fails the context, and closes its files with their complete frames. Any one rank may call it.
  void abort(const std::string& reason) const { detail::check(sluice_abort(get(), reason.c_str())); }
  /// Returns the daemon's status, as JSON. Any one rank may call it.
  [[nodiscard]] std::string query() const {
    const char* json = nullptr;
    detail::check(sluice_query(get(), &json));
    return json;
  }
  /// Adds a line to the daemon's log. Any one rank may call it.
  void log(const std::string& text, int level = SLUICE_LOG_INFO) const {
    detail::check(sluice_log(get(), level, text.c_str()));
  }

  /// Defines a layout in which this rank holds some rectangular blocks. See sluice_layout_blocks.
  [[nodiscard]] Layout layout_blocks(const std::string& dims, const Indices& shape,
                                     const std::vector<Block>& blocks, const Indices& halo = {}) const {
    const std::size_t size = detail::count_names(dims);
    Indices starts;
    Indices counts;
    for (const Block& block : blocks) {
      if (block.start.size() != size || block.count.size() != size) {
        throw Error(SLUICE_EINVAL, "a block needs a start and a count for each of '" + dims + "'");
      }
      starts.insert(starts.end(), block.start.begin(), block.start.end());
      counts.insert(counts.end(), block.count.begin(), block.count.end());
    }
    sluice_id made = SLUICE_NONE;
    detail::check(sluice_layout_blocks(get(), dims.c_str(), detail::exactly(shape, size, "shape"),
                                       static_cast<std::int64_t>(blocks.size()), starts.data(), counts.data(),
                                       detail::exactly(halo, size, "halo"), &made));
    return {handle_, made};
  }

  /// Defines a layout from flat indices into `shape`, in any order. -1 marks an element that is not written.
  [[nodiscard]] Layout layout_indices(const std::string& dims, const Indices& shape,
                                      const Indices& indices) const {
    sluice_id made = SLUICE_NONE;
    detail::check(sluice_layout_indices(get(), dims.c_str(),
                                        detail::exactly(shape, detail::count_names(dims), "shape"),
                                        static_cast<std::int64_t>(indices.size()), indices.data(), &made));
    return {handle_, made};
  }

  /// Makes an empty collection. See sluice_def_collection for the hints.
  [[nodiscard]] Collection define_collection(const std::string& name, const Hints& hints = {}) const {
    sluice_id made = SLUICE_NONE;
    detail::check(sluice_def_collection(get(), name.c_str(), detail::Info(hints).handle(), &made));
    return {handle_, made};
  }

  /// Returns the definitions of the fields that the model offers to the YAML's streams.
  [[nodiscard]] Definitions fields() const { return {handle_, SLUICE_FIELDS}; }
  /// Sets the CF calendar and the date at which the run starts, as in "1850-01-01 00:00:00".
  void set_clock(const std::string& calendar, const std::string& start) const {
    detail::check(sluice_set_clock(get(), calendar.c_str(), start.c_str()));
  }
  /// Begins a step. `seconds` is the time at the end of the step, counted from the run's start.
  void set_time(double seconds) const { detail::check(sluice_set_time(get(), seconds)); }
  // NOLINTBEGIN(modernize-use-nodiscard)
  /// Saves the streams' open windows. Call it after a step's puts.
  Ticket checkpoint(const std::string& path) const {
    sluice_ticket ticket = 0;
    detail::check(sluice_checkpoint(get(), path.c_str(), &ticket));
    return {handle_, ticket};
  }
  /// Continues the streams from a checkpoint, and returns its time. Call it before the first step.
  double restore(const std::string& path) const {
    double seconds = 0;
    detail::check(sluice_restore(get(), path.c_str(), &seconds));
    return seconds;
  }
  // NOLINTEND(modernize-use-nodiscard)

  /// Starts a read. `data` must stay valid and unused until the ticket is done or the context has
  /// disconnected. See sluice_prefetch for the hints.
  template <class T>
  [[nodiscard]] Ticket prefetch(const Source& source, const Layout& layout, T* data, std::size_t count,
                                const Hints& hints = {}) const {
    const detail::Selected part(source.hyperslab);
    sluice_ticket ticket = 0;
    detail::check(sluice_prefetch_hyperslab(
        get(), source.path.c_str(), source.variable.c_str(), source.record, part.dims.c_str(),
        part.starts.data(), part.counts.data(), layout.id(), type_code<T>(), data,
        static_cast<std::int64_t>(count), detail::Info(hints).handle(), &ticket));
    return {handle_, ticket};
  }
  /// Starts a read into `values`, which is a contiguous container of the right size.
  template <class Values>
  [[nodiscard]] Ticket prefetch(const Source& source, const Layout& layout, Values& values,
                                const Hints& hints = {}) const {
    return prefetch(source, layout, std::data(values), std::size(values), hints);
  }

  /// Invites contexts to form a group. `members` has their names, separated by spaces, and must include this
  /// context.
  [[nodiscard]] Group invite(const std::string& group, const std::string& members) const {
    sluice_id made = SLUICE_NONE;
    sluice_ticket formed = 0;
    detail::check(sluice_group_invite(get(), group.c_str(), members.c_str(), &made, &formed));
    return {handle_, made, formed};
  }
  /// Accepts or declines an invitation, before or after it arrives. Only rank 0's answer is used.
  Group join(const std::string& group, bool accept = true) const {  // NOLINT(modernize-use-nodiscard)
    sluice_id made = SLUICE_NONE;
    sluice_ticket formed = 0;
    detail::check(sluice_group_join(get(), group.c_str(), accept ? 1 : 0, &made, &formed));
    return {handle_, made, formed};
  }

  /// Registers a function for events on this rank. `kind` is one of the SLUICE_EVENT_... codes.
  [[nodiscard]] Handler on(int kind, Handler::Function function) const {
    return {handle_, kind, std::move(function)};
  }
  /// Runs the handlers. If no event has arrived for them, waits up to `seconds` for one.
  void poll(double seconds = 0) const { detail::check(sluice_poll(get(), seconds)); }
  /// Sends an event to the contexts and groups in `audience`, or by default to all other contexts.
  void raise_event(const std::string& name, const std::string& audience = "",
                   std::string_view value = {}) const {
    detail::check(sluice_raise(get(), name.c_str(), audience.c_str(), value.data(),
                               static_cast<std::int64_t>(value.size())));
  }

  /// Sets a key in the daemon's directory to rank 0's value.
  void publish(const std::string& key, std::string_view value) const {
    detail::check(sluice_publish(get(), key.c_str(), value.data(), static_cast<std::int64_t>(value.size())));
  }
  /// Removes one of this context's keys from the directory.
  void withdraw(const std::string& key) const { detail::check(sluice_withdraw(get(), key.c_str())); }
  /// Returns the value of a key in the directory. With the hint `wait_for`, it waits for the key to appear.
  [[nodiscard]] std::string lookup(const std::string& key, const Hints& hints = {}) const {
    const void* value = nullptr;
    std::int64_t size = 0;
    detail::check(sluice_lookup(get(), key.c_str(), detail::Info(hints).handle(), &value, &size));
    return {static_cast<const char*>(value), static_cast<std::size_t>(size)};
  }

  /// Reads a file's header, and waits for it. See sluice_inq_file for the hints.
  [[nodiscard]] FileInfo inquire(const std::string& path, const Hints& hints = {}) const {
    const sluice_file_info* info = nullptr;
    detail::check(sluice_inq_file(get(), path.c_str(), detail::Info(hints).handle(), &info));
    return FileInfo(info);
  }

 private:
  detail::Handle handle_;
};

}  // namespace sluice

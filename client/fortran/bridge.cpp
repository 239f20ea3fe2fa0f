// What the Fortran module cannot do by itself: MPI's C handles, and copying an array that it knows by
// address.
#include <sluice/sluice.h>

#include <cstdint>
#include <cstring>
#include <sstream>
#include <string>
#include <vector>

namespace {

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(' ');
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(' ') - first + 1);
}

std::string reversed_words(const std::string& text) {
  std::istringstream words(text);
  std::string result;
  for (std::string word; words >> word;) result.insert(0, word + ' ');
  return trimmed(result);
}

/// From "key=value; key=value". What MPI would abort on is passed as something that the library refuses.
class Hints {
 public:
  explicit Hints(const char* text) {
    int is_running = 0;
    int has_finished = 0;
    MPI_Initialized(&is_running);
    MPI_Finalized(&has_finished);
    std::istringstream entries(is_running != 0 && has_finished == 0 ? text : "");
    for (std::string entry; std::getline(entries, entry, ';');) {
      if (!trimmed(entry).empty()) add(entry);
    }
  }
  Hints(const Hints&) = delete;
  Hints& operator=(const Hints&) = delete;
  ~Hints() {
    if (handle_ != MPI_INFO_NULL) MPI_Info_free(&handle_);
  }
  [[nodiscard]] MPI_Info handle() const { return handle_; }

 private:
  void add(const std::string& entry) {
    const std::size_t equals = entry.find('=');
    std::string key = trimmed(entry.substr(0, equals));
    std::string value = equals == std::string::npos ? "" : trimmed(entry.substr(equals + 1));
    if (key == "dims") value = reversed_words(value);
    if (key.empty() || key.size() >= MPI_MAX_INFO_KEY || value.empty() || value.size() >= MPI_MAX_INFO_VAL) {
      key = (key + "=" + value).substr(0, MPI_MAX_INFO_KEY - 2);
      value = "?";
    }
    if (handle_ == MPI_INFO_NULL) MPI_Info_create(&handle_);
    MPI_Info_set(handle_, key.c_str(), value.c_str());
  }

  MPI_Info handle_ = MPI_INFO_NULL;
};

}  // namespace

extern "C" {

int sluice_bridge_init(MPI_Fint* comm) {
  MPI_Comm own = MPI_COMM_NULL;
  const int status = sluice_init(&own);
  *comm = status == SLUICE_OK ? MPI_Comm_c2f(own) : 0;
  return status;
}

int sluice_bridge_connect(MPI_Fint comm, const char* name, const char* hints, sluice_context** context) {
  int is_running = 0;
  MPI_Initialized(&is_running);
  return sluice_connect(is_running != 0 ? MPI_Comm_f2c(comm) : MPI_COMM_NULL, name, Hints(hints).handle(),
                        context);
}

int sluice_bridge_def_collection(sluice_context* context, const char* name, const char* hints,
                                 sluice_id* collection) {
  return sluice_def_collection(context, name, Hints(hints).handle(), collection);
}

int sluice_bridge_set_var_hints(sluice_context* context, sluice_id var, const char* hints) {
  return sluice_set_var_hints(context, var, Hints(hints).handle());
}

int sluice_bridge_prefetch(sluice_context* context, const char* path, const char* var, int64_t record,
                           const char* dims, const int64_t* starts, const int64_t* counts, sluice_id layout,
                           int type, void* data, int64_t count, const char* hints, sluice_ticket* ticket) {
  return sluice_prefetch_hyperslab(context, path, var, record, dims, starts, counts, layout, type, data,
                                   count, Hints(hints).handle(), ticket);
}

int sluice_bridge_inq_file(sluice_context* context, const char* path, const char* hints,
                           const sluice_file_info** info) {
  return sluice_inq_file(context, path, Hints(hints).handle(), info);
}

int sluice_bridge_lookup(sluice_context* context, const char* key, const char* hints, const void** value,
                         int64_t* size) {
  return sluice_lookup(context, key, Hints(hints).handle(), value, size);
}

/// Between an array section, with its strides in bytes, and the same elements one after another.
void sluice_bridge_copy_section(std::intptr_t first, int rank, const int64_t* extents, const int64_t* strides,
                                int64_t element_bytes, char* packed, int packs) {
  const bool has_rows = strides[0] == element_bytes;
  const int64_t run_bytes = element_bytes * (has_rows ? extents[0] : 1);
  std::vector<int64_t> index(rank);
  for (int d = 0; d < rank; packed += run_bytes) {
    auto* at = reinterpret_cast<char*>(first);  // NOLINT(performance-no-int-to-ptr)
    std::memcpy(packs != 0 ? packed : at, packs != 0 ? at : packed, run_bytes);
    for (d = has_rows ? 1 : 0; d < rank; ++d) {
      first += strides[d];
      if (++index[d] < extents[d]) break;
      first -= strides[d] * extents[d];
      index[d] = 0;
    }
  }
}
}

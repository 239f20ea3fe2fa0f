#pragma once

#include <mpi.h>

#include <iterator>
#include <sstream>
#include <string>
#include <vector>

/// Converts Fortran's text arguments to the form that the C calls take.
namespace sluice::fortran {

inline std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(' ');
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(' ') - first + 1);
}

inline std::vector<std::string> words_of(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

inline std::string reversed_words(const std::string& text) {
  std::string result;
  for (const std::string& word : words_of(text)) result.insert(0, word + ' ');
  return trimmed(result);
}

/// Owns an MPI_Info that is made from "key=value; key=value". An entry that would make MPI abort is replaced
/// by one that the library refuses.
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

}  // namespace sluice::fortran

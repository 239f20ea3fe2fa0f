#pragma once

#include <map>

#include "daemon/lead/context_log.hpp"
#include "daemon/lead/service_state.hpp"

namespace sluice::internal::daemon {

/// Follows one context's reads until their files are found, and tells the fronts what was found. If a file is
/// absent and the read may wait for it, the file is looked for again and again until the read's deadline.
class InputSearch {
 public:
  /// Both arguments must outlive the search.
  InputSearch(const ServiceState& shared, ContextLog& log) : shared_(shared), log_(log) {}

  /// Starts to follow a Read that the ranks have agreed on. `spread` is that of its layout.
  void add(const Work& work, std::int32_t spread);
  /// Handles the result of one attempt to find a file.
  void finish_job(const Work& work, JobDone done);
  /// Returns the work of looking for a file again, if that is due. Each path has one attempt at a time.
  std::optional<Work> take_due(Time time);
  [[nodiscard]] std::vector<std::string> awaited_files() const;

 private:
  struct Search {
    std::vector<Sender> senders;
    std::int32_t spread = 1;
    std::optional<Time> deadline{};  ///< It is set once the file has been found absent.
  };
  /// The reads that wait for one path.
  struct Waiters {
    std::multimap<Time, Work> retries;  ///< The key is the read's deadline.
    Time next_retry;
  };

  void hold(const Work& work, Time deadline, Time time);
  void release(const std::string& path);
  void check(const Read& read, ReadLookup& found);

  const ServiceState& shared_;
  ContextLog& log_;
  std::map<std::pair<Participants, ReadId>, Search> searches_;
  std::map<std::string, Waiters> held_;
};

}  // namespace sluice::internal::daemon

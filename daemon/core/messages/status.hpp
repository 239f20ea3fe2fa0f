#pragma once

#include "daemon/core/messages/group_messages.hpp"
#include "daemon/core/messages/topology.hpp"
#include "protocol/wire/handshake.hpp"

/// What each daemon rank tells the desk about itself when the status is asked for.
namespace sluice::internal::daemon {

struct ClientStatus {
  std::int32_t rank = 0;
  ProcessLocation process_location;
  Transport transport = Transport::shm;
  std::int64_t buffer_bytes = 0;
  std::int64_t staged_bytes = 0;  ///< Of its unanswered requests.
  std::int64_t requests = 0;
  bool lags = false;        ///< All its calls have been aligned.
  bool is_sending = false;  ///< The front is waiting for its payload.
};
struct FrontSessionStatus {
  ContextId context = 0;
  std::vector<ClientStatus> clients{};
  std::string next_call{};  ///< What the clients that are ahead have called.
};

struct FileStatus {
  std::string path;
  std::string collection;
  CrewId crew = 0;
  std::int64_t frames = 0;  ///< That have been begun.
  bool is_closing = false;
};
struct Flow {
  std::int64_t size_bytes = 0;
  double bytes_per_second = 0;  ///< Of the last few seconds.
};
struct QueueStatus {
  std::int64_t waiting_jobs = 0;
  std::int64_t running_jobs = 0;
  std::vector<CrewId> awaited_crews{};
  std::vector<std::string> awaited_files{};
  std::vector<std::int32_t> lagging_fronts{};
  std::string next_call{};                     ///< What the other fronts have offered.
  std::vector<std::string> undefined_files{};  ///< That other members have yet to define.
};
struct ContextStatus {
  ContextId context = 0;
  std::string name;
  std::string state;
  std::int64_t frames = 0;
  Flow written;
  Flow read;
  std::vector<FileStatus> files;
  QueueStatus queues;
};
struct CrewStatus {
  CrewId crew = 0;
  std::int64_t open_files = 0;
  std::int64_t queued_bytes = 0;
  std::int64_t running_jobs = 0;
  ContextId context = 0;  ///< Of the oldest of those.
  std::string activity{};
  Duration busy{};  ///< With that job.
};
struct GroupFileStatus {
  GroupId group = 0;
  std::string path;
  std::string state;
  CrewId crew = 0;
  std::vector<std::string> awaited_members{};  ///< To define it, or to close it.
};
struct ServiceStatus {
  std::vector<ContextStatus> contexts;
  std::vector<CrewStatus> crews;
  std::int64_t reserved_bytes = 0;
  std::vector<GroupFileStatus> group_files{};
};

struct ProcessStatus {
  ProcessLocation process_location;
  std::int64_t resident_bytes = 0;
};
struct RankStatus {
  std::int32_t rank = 0;
  ProcessStatus process_status;
  std::vector<FrontSessionStatus> front_sessions{};
  std::optional<ServiceStatus> service{};  ///< From a lead.
};

/// What the desk itself knows.
struct GroupStatus {
  MemberList member_list;
  std::int32_t lead = 0;
  bool has_formed = false;
  std::vector<std::string> fence_laggards{};
};
struct KeyStatus {
  std::string key;
  std::string owner;  ///< Empty for a key that is only being waited for.
  std::int64_t size_bytes = 0;
  std::vector<std::string> waiters{};
};
struct CoordinatorStatus {
  std::vector<GroupStatus> groups;
  std::vector<KeyStatus> keys;
};

}  // namespace sluice::internal::daemon

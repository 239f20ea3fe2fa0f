#pragma once

#include "daemon/core/messages/group_messages.hpp"
#include "daemon/core/messages/topology.hpp"
#include "protocol/wire/handshake.hpp"

/// What each daemon rank reports about itself when the coordinator collects the status.
namespace sluice::internal::daemon {

/// One client rank, as its front sees it.
struct ClientStatus {
  std::int32_t rank = 0;
  ProcessLocation location;
  Transport transport = Transport::shm;
  std::int64_t buffer_bytes = 0;
  std::int64_t staged_bytes = 0;  ///< The payload of its unanswered requests.
  std::int64_t requests = 0;
  bool lags = false;        ///< All its calls have been aligned, so the next step waits for it.
  bool is_sending = false;  ///< The front is waiting for its payload.
};
/// One context, as one front sees it.
struct FrontSessionStatus {
  ContextId context = 0;
  std::vector<ClientStatus> clients{};
  std::string next_call{};  ///< The call that the clients which are ahead have made.
};

/// An output file that is open or being closed.
struct FileStatus {
  std::string path;
  std::string collection;
  CrewId crew = 0;
  std::int64_t frames = 0;  ///< The number of frames that have been begun.
  bool is_closing = false;
};
/// The amount of data that has been written or read.
struct Flow {
  std::int64_t size_bytes = 0;
  double bytes_per_second = 0;  ///< The rate over the last few seconds.
};
/// A context's queued work, and what it waits for.
struct QueueStatus {
  std::int64_t waiting_jobs = 0;
  std::int64_t running_jobs = 0;
  std::vector<CrewId> awaited_crews{};
  std::vector<std::string> awaited_files{};
  std::vector<std::int32_t> lagging_fronts{};
  std::string next_call{};                     ///< The call that the fronts which are ahead have sent.
  std::vector<std::string> undefined_files{};  ///< The files that other members have yet to define.
};
/// One context, as its lead sees it.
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
  ContextId context = 0;  ///< The context of the oldest running job.
  std::string activity{};
  Duration busy{};  ///< The time spent on that job so far.
};
struct GroupFileStatus {
  GroupId group = 0;
  std::string path;
  std::string state;
  CrewId crew = 0;
  /// The members that have yet to define the file, or to close it.
  std::vector<std::string> awaited_members{};
};
/// What a lead knows about its service.
struct ServiceStatus {
  std::vector<ContextStatus> contexts;
  std::vector<CrewStatus> crews;
  std::int64_t reserved_bytes = 0;
  std::vector<GroupFileStatus> group_files{};
};

struct ProcessStatus {
  ProcessLocation location;
  std::int64_t resident_bytes = 0;
};
/// One daemon rank's reply to a StatusPoll.
struct RankStatus {
  std::int32_t rank = 0;
  ProcessStatus process_status;
  std::vector<FrontSessionStatus> front_sessions{};
  std::optional<ServiceStatus> service{};  ///< Only a lead sets it.
};

/// One group, as the coordinator sees it.
struct GroupStatus {
  MemberList member_list;
  std::int32_t lead = 0;
  bool has_formed = false;
  std::vector<std::string> fence_laggards{};
};
struct KeyStatus {
  std::string key;
  std::string owner;  ///< It is empty for a key that is awaited but not published.
  std::int64_t size_bytes = 0;
  std::vector<std::string> waiters{};
};
/// The part of the status that the coordinator itself knows.
struct CoordinatorStatus {
  std::vector<GroupStatus> groups;
  std::vector<KeyStatus> keys;
};

}  // namespace sluice::internal::daemon

#pragma once

#include "protocol/streams/field_rules.hpp"
#include "protocol/streams/timetable.hpp"
#include "protocol/wire/contact.hpp"
#include "protocol/wire/handshake.hpp"

namespace sluice::internal::config {
/// How the daemon's nodes share the reading of a file.
enum class Sharing : std::uint8_t { exchange, node };

/// How a context's ranks and the fronts come to share a communicator.
enum class Connect : std::uint8_t { port, world };

/// What is left out is `auto`.
struct RankCounts {
  std::optional<std::int32_t> backs_per_node;
  std::optional<std::int32_t> crew_size;
  bool operator==(const RankCounts&) const = default;
};

struct ServiceSettings {
  std::string name;
  std::optional<std::int32_t> ranks{};
  RankCounts rank_counts{};  ///< Where it differs from the server's.
  bool operator==(const ServiceSettings&) const = default;
};

struct ServerSettings {
  std::string contact = default_contact_path();
  std::string listen = "local";
  Connect connect = Connect::port;
  RankCounts rank_counts;
  std::vector<ServiceSettings> services;
  std::int32_t spare_ranks = 0;
  std::int64_t memory_bytes = gib;
  std::int64_t cache_bytes = 64 * mib;
  Sharing sharing = Sharing::exchange;
  Duration poll_control = std::chrono::milliseconds(10);
  Duration poll_idle = std::chrono::milliseconds(1);
};

struct Settings {
  ServerSettings server;
  ClientDefaults client;  ///< With server.timeout, which the clients keep.
  FileRules rules;
  std::vector<StreamRule> streams;
  FieldRules fields;
  std::string log_level = "info";
};

/// What only a model knows, and the names of a stream's files depend on.
struct SampleRun {
  std::string context = "CONTEXT";
  Calendar calendar = Calendar::standard;
  Date start{2000};
  std::optional<Moment> end{};  ///< With an end, all files are listed.
};

/// What the settings mean, in sentences, for `sluice check`.
std::string explain(const Settings& settings, const SampleRun& run = {});

}  // namespace sluice::internal::config

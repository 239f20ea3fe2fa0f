// `sluice doctor` launches sluice-probe in every way that Sluice can run, and gives advice for those that
// fail.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "daemon/cli/child.hpp"
#include "daemon/cli/commands.hpp"
#include "protocol/base/units.hpp"
#include "protocol/platform/os/environment.hpp"
#include "protocol/platform/os/socket.hpp"

namespace sluice::internal::daemon {
namespace {
using namespace std::chrono_literals;
using Words = std::vector<std::string>;
namespace fs = std::filesystem;

constexpr auto launch_time_limit = 30s;

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Returns Sluice's own error message if the output has one, and otherwise the first line.
std::string first_useful_line(const std::string& output) {
  const std::size_t ours = std::min(output.find("sluice: "), output.find("sluice-probe: "));
  const std::string_view rest = trim(std::string_view(output).substr(ours == std::string::npos ? 0 : ours));
  return printable(rest.substr(0, std::min<std::size_t>(rest.find('\n'), 400)));
}

std::string advice_for(Transport transport) {
  if (transport == Transport::shm)
    return "Let the model and the daemon see each other in /proc: one user, one container. Or leave "
           "client.transport at auto.";
  if (transport == Transport::tcp)
    return "Allow connections on the loopback interface, or set server.listen.";
  return cat("Do not set client.transport to ", name_of(transport),
             transport == Transport::push ? ". For a model on hosts without a front, set it to tcp." : ".");
}

/// Runs the checks in a temporary folder, and collects the advice.
class Doctor {
 public:
  explicit Doctor(const fs::path& folder) {
    std::string name = fs::absolute(folder) / "sluice-doctor-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw os::system_error("cannot write in " + quote(folder.string()));
    folder_ = name;
    const fs::path beside = fs::path(self_).replace_filename(probe_);
    if (fs::exists(beside)) probe_ = beside;
  }
  Doctor(const Doctor&) = delete;
  Doctor& operator=(const Doctor&) = delete;
  ~Doctor() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  int examine() {
    const bool has_launcher = check(
        "mpiexec", [&] { return find_launcher(); },
        "Put the mpiexec of the MPI that Sluice was built with on the PATH.");
    if (has_launcher && check(
                            "a write, attached", [&] { return probe({"contact=attached"}); },
                            "Check that this mpiexec belongs to the MPI that Sluice was built with, and that "
                            "the folder has room.")) {
      examine_one_launch();
      examine_two_launches();
    }
    if (!os::environment_value("SLURM_JOB_ID").empty()) {
      check("srun", [&] { return probe_with_srun(); }, "Launch with mpiexec, and not with srun.");
      advise("Two launches in one job wait for each other's processors, unless you export SLURM_OVERLAP=1.");
    }
    check(
        "file locks", [&] { return try_lock(); },
        "Mount the file system with flock. Without it, a job that is suspended on another host looks dead to "
        "sluice recover.");
    if (const Words names = os::outer_interfaces(); !names.empty())
      advice_.push_back("For separately launched models on other hosts, set server.listen to " +
                        join(names, " or ") + '.');
    std::cout << (has_failed_ ? "\nSome checks failed.\n"
                              : "\nEverything works here with the default settings.\n");
    for (const std::string& line : advice_) std::cout << "- " << line << '\n';
    return has_failed_ ? 1 : 0;
  }

 private:
  template <class Trial>
  bool check(const std::string& what, const Trial& trial, const std::string& advice) {
    std::string detail;
    const auto failure = attempt([&] { detail = trial(); });
    std::cout << fmt::format("{:<7}{:<28}{}\n", failure ? "FAILED" : "ok", what,
                             failure ? failure->message : detail)
              << std::flush;
    has_failed_ = has_failed_ || failure;
    if (failure && !advice.empty()) advise(advice);
    return !failure;
  }

  void advise(const std::string& advice) {
    if (std::ranges::count(advice_, advice) == 0) advice_.push_back(advice);
  }

  fs::path new_file(const char* suffix) { return folder_ / cat(++files_, suffix); }

  std::string run(const Words& words) {
    Child child(words, new_file(".log"));
    const auto status = child.wait(launch_time_limit);
    if (!status) throw Error(Code::timeout, "it hung for ", format_duration(launch_time_limit));
    if (*status != 0) throw Error(Code::mpi, first_useful_line(child.output()));
    return child.output();
  }

  std::string find_launcher() {
    const std::string version = run({"mpiexec", "--version"});
    is_open_mpi_ =
        version.find("Open MPI") != std::string::npos || version.find("OpenRTE") != std::string::npos;
    return is_open_mpi_ ? "Open MPI"
                        : first_useful_line(
                              version.substr(std::min(version.size(), version.find("Version"))) + version);
  }

  /// Inside a job, mpiexec would start its ranks through srun, on other nodes and one launch at a time.
  Words launcher() const {
    Words command{"env"};
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view name = std::string_view(*entry).substr(0, std::string_view(*entry).find('='));
      if (name.starts_with("SLURM_") || name.starts_with("PMI_") || name.starts_with("HYDRA_BOOTSTRAP"))
        command.push_back(cat("--unset=", name));
    }
    return command + environment_ + Words{"mpiexec"};
  }

  /// Tries srun as it is configured, and then with each interface to MPI that may be needed.
  std::string probe_with_srun() {
    std::optional<Failure> first_failure;
    for (const Words& flag : {Words{}, Words{is_open_mpi_ ? "--mpi=pmix" : "--mpi=pmi2"}}) {
      const Words srun{"srun", "--overlap", "--overcommit", "--nodes=1", "--ntasks=2"};
      std::string output;
      const auto failure =
          attempt([&] { output = run(srun + flag + Words{probe_, new_file(".nc"), "contact=attached"}); });
      keep_first(first_failure, failure);
      if (failure) continue;
      if (flag.empty()) return "it needs no flag";
      advise(cat("Give srun the flag ", flag.front(), '.'));
      return "with " + flag.front();
    }
    throw Error(first_failure.value());
  }

  Words daemon(const fs::path& contact, int ranks = 2) const {
    return Words{"-n",
                 cat(ranks),
                 self_,
                 "serve",
                 "--set=log.level=error",
                 "--set=server.contact=" + contact.string()} +
           settings_;
  }

  /// Launches the probe. `rest` has its hints, followed by any other programs of the launch.
  std::string probe(const Words& rest) {
    const fs::path file = new_file(".nc");
    const std::string output = run(launcher() + Words{"-n", "2", probe_, file} + rest);
    fs::remove(file);
    if (output.find("no threads") != std::string::npos)
      advise("This MPI lacks MPI_THREAD_MULTIPLE, so push and pull overlap nothing: prefer shm, or tcp.");
    return first_useful_line(output.substr(std::min(output.size(), output.find("wrote"))));
  }

  std::string probe_in_one_launch(Transport transport) {
    return probe(Words{"transport=" + name_of(transport), ":"} + daemon(new_file(".contact")));
  }

  void examine_one_launch() {
    const auto connect = [&] { return probe_in_one_launch(Transport::automatic); };
    if (!check("ports, in one launch", connect, "")) {
      settings_ = {"--set=server.connect=world"};
      if (check("connect: world", connect, "")) {
        advise("Set server.connect to world: this MPI's ports do not work.");
      } else {
        settings_.clear();
        environment_ = {"MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp"};
        if (!check("MPICH over OFI", connect, "Run attached, with SLUICE_CONTACT=attached.")) return;
        advise("Export " + join(environment_, " and ") + '.');
      }
    }
    check(
        "a write through two backs", [&] { return probe(Words{":"} + daemon(new_file(".contact"), 4)); },
        "Launch no more than two daemon ranks until this passes. Try another folder, and another PnetCDF.");
    for (const Transport transport : {Transport::shm, Transport::push, Transport::pull, Transport::tcp})
      check(
          name_of(transport) + ", in one launch", [&] { return probe_in_one_launch(transport); },
          advice_for(transport));
  }

  std::string probe_in_two_launches(Transport transport) {
    const fs::path contact = new_file(".contact");
    Child server(launcher() + daemon(contact), new_file(".log"));
    for (const Time start = now(); !fs::exists(contact) && now() - start < launch_time_limit;) {
      if (server.wait(10ms)) throw Error(Code::connect, first_useful_line(server.output()));
    }
    std::string result = "it is not offered with MPICH over OFI";
    const auto failure =
        attempt([&] { result = probe({"transport=" + name_of(transport), "contact=" + contact.string()}); });
    if (failure && failure->message.find("cannot use transport pull") == std::string::npos)
      throw Error(*failure);
    run({self_, "stop", "--contact", contact});
    server.wait(launch_time_limit);
    return result;
  }

  void examine_two_launches() {
    const auto two_launches = [&](const std::string& what, Transport transport, const std::string& advice) {
      return check(what + ", in two launches", [&] { return probe_in_two_launches(transport); }, advice);
    };
    const std::string without_ports =
        "Set server.connect to world for a separately launched daemon, which leaves it shm and tcp.";
    if (is_open_mpi_ && os::environment_value("OMPI_MCA_pmix_server_uri").empty()) {
      advise(
          "Open MPI joins separate launches only through its name server, ompi-server. Transports push and "
          "pull need that there: start it, and export OMPI_MCA_pmix_server_uri for both. shm and tcp do "
          "not.");
    } else if (settings_.empty() && two_launches("push", Transport::push, without_ports)) {
      two_launches("pull", Transport::pull, advice_for(Transport::pull));
    } else {
      settings_ = {"--set=server.connect=world"};
    }
    for (const Transport transport : {Transport::shm, Transport::tcp})
      two_launches(name_of(transport), transport, advice_for(transport));
  }

  std::string try_lock() {
    const fs::path path = new_file(".lock");
    const auto first = os::Descriptor::open(path, O_RDWR | O_CREAT);
    const auto second = os::Descriptor::open(path, O_RDWR);
    if (flock(first.number(), LOCK_EX | LOCK_NB) != 0) throw os::system_error("flock fails");
    if (flock(second.number(), LOCK_EX | LOCK_NB) == 0) throw Error(Code::io, "flock keeps nobody out");
    return format_size(static_cast<std::int64_t>(fs::space(folder_).available)) + " free";
  }

  std::string self_ = fs::read_symlink("/proc/self/exe");
  std::string probe_ = "sluice-probe";
  fs::path folder_;
  int files_ = 0;
  bool is_open_mpi_ = false;
  /// This and `settings_` hold the workarounds found so far, which the later checks use.
  Words environment_;
  Words settings_;
  Words advice_;
  bool has_failed_ = false;
};

}  // namespace

int doctor(const std::string& folder) { return Doctor(folder).examine(); }

}  // namespace sluice::internal::daemon

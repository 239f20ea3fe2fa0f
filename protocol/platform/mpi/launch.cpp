#include "protocol/platform/mpi/launch.hpp"

#include <algorithm>
#include <cstdlib>

#include "protocol/platform/mpi/programs.hpp"
#include "protocol/platform/os/environment.hpp"
#include "protocol/platform/os/identity.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal::mpi {
namespace {

std::vector<Launch::Neighbour> neighbours_on(const Communicator& node, const Launch::Neighbour& own) {
  struct Entry {
    std::string host;
    Launch::Neighbour neighbour;
  };
  const std::string host = os::host_identity();
  std::vector<Launch::Neighbour> neighbours;
  for (const Bytes& bytes : node.gather_all(encode(Entry{host, own}))) {
    if (const auto entry = decode<Entry>(bytes); own.daemon_rank && entry.host == host)
      neighbours.push_back(entry.neighbour);
  }
  return neighbours;
}

}  // namespace

std::string library_version() {
  // The MPI that the model has loaded may have a longer limit than ours.
  std::string text(64 * kib, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  text.resize(text.find('\0'));
  return text;
}

std::string library_name() {
  std::string text = library_version();
  text.resize(std::min(text.size(), text.find('\n')));
  const std::size_t number = text.find_first_of("0123456789");
  std::string name(trim(text.substr(0, std::min({number, text.find("Version"), text.find(" v")}))));
  if (number != std::string::npos)
    name +=
        ' ' + text.substr(number, text.find_first_not_of("0123456789", text.find('.', number) + 1) - number);
  if (name.starts_with("Open MPI") != is_open_mpi) {
    throw Error(Code::mismatch, "this program runs on ", printable(name), ", but Sluice was built with ",
                is_open_mpi ? "Open MPI" : "an MPI of MPICH's family", "; build both with one MPI");
  }
  return name;
}

bool can_connect_launches() {
  return !is_open_mpi || !os::environment_value("OMPI_MCA_pmix_server_uri").empty();
}

void prefer_romio() {
  if (!is_open_mpi) return;
  // NOLINTBEGIN(concurrency-mt-unsafe): each is set only once.
  // OMPIO is ranked last and not excluded, because some builds of Open MPI have nothing else.
  setenv("OMPI_MCA_io_ompio_priority", "1", 0);
  // OMPIO's methods of aggregation lose a failed write, or hang on it.
  setenv("OMPI_MCA_fcoll", "individual", 0);
  // NOLINTEND(concurrency-mt-unsafe)
}

bool start(int thread_level) {
  library_name();
  if (is_running()) return false;
  int finished = 0;
  MPI_Finalized(&finished);
  if (finished != 0) throw Error(Code::out_of_order, "MPI has been finalized and cannot be started again");
  int provided = 0;
  check(MPI_Init_thread(nullptr, nullptr, thread_level, &provided), "MPI_Init_thread");
  return true;
}

void finish() { check(MPI_Finalize(), "MPI_Finalize"); }

void return_all_errors() {
  for (MPI_Comm builtin : {MPI_COMM_WORLD, MPI_COMM_SELF}) {
    check(MPI_Comm_set_errhandler(builtin, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  }
}

void copy_error_handler(MPI_Comm communicator) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  check(MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler), "MPI_Comm_get_errhandler");
  check(MPI_Comm_set_errhandler(communicator, handler), "MPI_Comm_set_errhandler");
  check(MPI_Errhandler_free(&handler), "MPI_Errhandler_free");
}

void call_at_finalize(void (*action)()) {
  const auto on_delete = [](MPI_Comm, int, void* value, void*) {
    reinterpret_cast<void (*)()>(value)();
    return int{MPI_SUCCESS};
  };
  int key = MPI_KEYVAL_INVALID;
  check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr), "MPI_Comm_create_keyval");
  check(MPI_Comm_set_attr(MPI_COMM_SELF, key, reinterpret_cast<void*>(action)), "MPI_Comm_set_attr");
  check(MPI_Comm_free_keyval(&key), "MPI_Comm_free_keyval");
}

void make_progress() {
  int has_message = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &has_message, MPI_STATUS_IGNORE);
}

bool uses_ofi() {
  if (is_open_mpi) return false;
  const std::string chosen = os::environment_value("MPIR_CVAR_CH4_NETMOD");
  // The first module that MPICH names is its default.
  return !chosen.empty() ? lowercase(chosen) == "ofi"
                         : library_version().find("ch4:ofi") != std::string::npos;
}

void require_whole_world() {
  int size = 0;
  check(MPI_Comm_size(MPI_COMM_WORLD, &size), "MPI_Comm_size");
  if (size > 1) return;
  // An mpiexec may itself have used srun, so its word comes first.
  for (const std::string_view name : {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const std::string tasks = os::environment_value(std::string(name));
    if (tasks.empty()) continue;
    if (tasks == "1") return;
    throw Error(Code::mpi, "the launcher has started ", printable(tasks),
                " processes, but each is an MPI world of one rank. ",
                name.starts_with("SLURM") ? cat("Add --mpi=", is_open_mpi ? "pmix" : "pmi2",
                                                " to srun; 'srun --mpi=list' shows the choices")
                                          : cat("Launch with the mpiexec of ", library_name()));
  }
}

bool is_first_in_launch() {
  int rank = 0;
  check(MPI_Comm_rank(MPI_COMM_WORLD, &rank), "MPI_Comm_rank");
  return rank == 0;
}

void abort_launch(int status) {
  MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

Launch Launch::discover(bool is_daemon, Duration time_limit) {
  require_whole_world();
  Launch launch;
  launch.launch_comm =
      Communicator::duplicate(MPI_COMM_WORLD, time_limit, "every program of this launch to call sluice_init");
  const int rank = launch.launch_comm.rank();
  const int nobody = launch.launch_comm.size();
  const auto firsts = launch.launch_comm.minimum({is_daemon ? rank : nobody, is_daemon ? nobody : rank});
  if (firsts[0] != nobody) launch.coordinator = static_cast<int>(firsts[0]);
  launch.has_clients = firsts[1] != nobody;
  const int program = program_number(launch.launch_comm);
  launch.program = launch.launch_comm.split(is_daemon ? 0 : program);
  if (!launch.coordinator) return launch;
  const Communicator node = launch.launch_comm.split_by_node();
  launch.node = static_cast<int>(node.minimum({rank}).front());
  launch.neighbours = neighbours_on(node, {os::own_process_location().process, rank,
                                           is_daemon ? std::optional(launch.program.rank()) : std::nullopt});
  return launch;
}

void Launch::check_daemon_started(const std::optional<Failure>& failure) const {
  raise_if(coordinator && has_clients ? launch_comm.first_failure(failure) : failure);
}

}  // namespace sluice::internal::mpi

"""Real launches, each with a timeout, and an independent reader.

A test's model is a nested function whose source is run on every client rank by rank.py. It cannot see the
test's variables, so it gets them as keyword arguments. In it, `s` is the module binding.py.
"""

import contextlib
import inspect
import json
import os
import pickle
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import cftime
import netCDF4
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SLUICE_BUILD", ROOT / "build"))
SANITIZE = os.environ.get("SLUICE_SANITIZE", "")
OPEN_MPI = b"open-mpi.org" in subprocess.run(["mpiexec", "--version"], capture_output=True).stdout
TIMEOUT = int(os.environ.get("SLUICE_TEST_TIMEOUT", 300 if SANITIZE else 120))
FILL = np.float32(netCDF4.default_fillvals["f4"])

(EINVAL, EBADID, EORDER, ERANGE, EMISMATCH, EEXIST, EIO, ECONNECT) = range(1, 9)
(ETIMEOUT, ELIMIT, EABORTED, ELOST, ESTOPPED) = range(9, 14)
EABSENT = 17

CLIMATE = ["iris/A1B_north_america.nc", "iris/nemo_1m_20150101-20150201_grid-T.nc", "stars/reduced.nc"]
OFI = {"MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp"}
NO_PORTS = {"LD_PRELOAD": str(BUILD / "tests/libno-ports.so")}
ATTACHED = {"SLUICE_CONTACT": "attached"}
# When a process dies, Open MPI otherwise gives the others a second, in which they close the files.
KILLS_AT_ONCE = {"OMPI_MCA_odls_base_sigkill_timeout": "0"}
MPICH_ONLY = pytest.mark.skipif(OPEN_MPI, reason="it needs MPICH's launcher, or its ports between launches")
READS_ZSTD = pytest.mark.skipif("HDF5_PLUGIN_PATH" not in os.environ, reason="netCDF-C has no zstd filter")
TRANSPORTS = ["shm", *(pytest.param(name, marks=pytest.mark.threaded) for name in ("push", "pull", "tcp"))]
ENVIRONMENT = {
    "UCX_NET_DEVICES": "lo",
    "FI_TCP_IFACE": "lo",
    "FI_SOCKETS_IFACE": "lo",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OPENBLAS_NUM_THREADS": "1",
    "ASAN_OPTIONS": f"detect_leaks=0:verify_asan_link_order=0:suppressions='{ROOT}/tests/system/asan.supp'",
    "UBSAN_OPTIONS": f"halt_on_error=1:print_stacktrace=1:suppressions='{ROOT}/tests/system/ubsan.supp'",
    "TSAN_OPTIONS": "halt_on_error=1:ignore_noninstrumented_modules=1",
    **({"UCX_MEM_EVENTS": "no"} if SANITIZE else {}),
}


def python():
    """Python is not built with a sanitizer, so it needs the runtime loaded first."""
    if not SANITIZE:
        return [sys.executable]
    runtime = "libtsan.so" if SANITIZE == "thread" else "libasan.so"
    libraries = " ".join(str(Path(sys.prefix, "lib", name)) for name in (runtime, "libstdc++.so"))
    return ["env", f"LD_PRELOAD={libraries}", sys.executable]


def faulty(fault, rank=""):
    """A daemon's environment for a file system that misbehaves. See faulty_disk.cpp."""
    switch = str(Path("../fault").absolute())
    library = str(BUILD / "tests/libfaulty-disk.so")
    return {"LD_PRELOAD": library, "FAULT": fault, "FAULT_RANK": str(rank), "FAULT_SWITCH": switch}


def until(condition, what, timeout=60):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return value


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def has_ended(pid):
    with contextlib.suppress(OSError):
        status = status_of(pid)
        return status["State"].startswith("Z") and status["Threads"] == "1"
    return True


def memory_mib(pid, key):
    return int(status_of(pid)[key].split()[0]) / 1024


def until_quiet(*pids):
    """Until none of the processes has been busy for a while."""

    def ticks():
        time.sleep(0.3)
        fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
        states = {each[0] for each in fields}
        return sum(int(each[11]) + int(each[12]) for each in fields) + (1e9 if states != {"S"} else 0)

    until(lambda: abs((before := ticks()) - ticks()) <= 2 and before < 1e9, "the processes to fall quiet")


@contextlib.contextmanager
def frozen(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def descendants(pid):
    parents = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            parents[int(entry.name)] = int(status_of(entry.name)["PPid"])
    found = [pid]
    for parent in found:
        found += [child for child, its in parents.items() if its == parent]
    return found[1:]


class Process:
    def __init__(self, lab, command, env=None):
        if OPEN_MPI and any(name.startswith("MPIR_CVAR") for name in env or {}):
            pytest.skip("it sets MPICH's variables")
        self.log_path = lab.scratch / f"{len(lab.processes)}.log"
        environment = {**os.environ, **ENVIRONMENT, **(env or {})}
        with self.log_path.open("wb") as log:
            self.popen = subprocess.Popen(
                [str(word) for word in command],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.order = None
        lab.processes.append(self)

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def ranks(self):
        """The process ids, by rank."""
        found = {}
        for pid in descendants(self.popen.pid):
            with contextlib.suppress(OSError):
                for entry in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                    if entry.startswith((b"PMI_RANK=", b"PMIX_RANK=")):
                        found[int(entry.partition(b"=")[2])] = pid
        return [found[rank] for rank in sorted(found)]

    def kill(self):
        pids = [*reversed(descendants(self.popen.pid)), self.popen.pid] if self.popen.poll() is None else []
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.popen.wait(TIMEOUT)
        # A dying rank holds its locks for a moment.
        until(lambda: all(map(has_ended, pids)), "the killed processes to end")

    def finish(self, succeeds=True, timeout=TIMEOUT):
        """`succeeds` may be None, for either."""
        try:
            status = self.popen.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"the launch hung:\n{self.log}") from None
        assert succeeds in (None, status == 0), f"exit status {status}:\n{self.log}"
        return self

    def stored(self):
        paths = sorted(
            self.order.parent.glob(self.order.stem + ".[0-9]*"), key=lambda path: int(path.suffix[1:])
        )
        return [pickle.loads(path.read_bytes()) for path in paths]

    def results(self, timeout=TIMEOUT):
        """What the model returned on each rank."""
        return self.finish(timeout=timeout).stored()


def flags(settings):
    return [word for key, value in (settings or {}).items() for word in ("--set", f"{key}={value}")]


def require_ports(*choices):
    """For a separate launch with these hints, settings or arguments."""
    if OPEN_MPI and any(
        str(value) in ("push", "pull", "mixed") for each in choices for value in (each or {}).values()
    ):
        pytest.skip("Open MPI joins separate launches only through a name server")


class Lab:
    """One test's launches, in its own working directory."""

    def __init__(self, scratch):
        self.scratch = scratch
        self.processes = []

    @property
    def log(self):
        return "".join(process.log for process in self.processes)

    def command(self, *words, env=None, succeeds=True):
        return Process(self, words, env).finish(succeeds).log

    def start(
        self,
        model,
        clients=2,
        servers=0,
        settings=None,
        env=None,
        hints=None,
        threads=True,
        serve=(),
        mpiexec=("mpiexec",),
        **arguments,
    ):
        """With servers, in one launch. Without, the model looks for a daemon."""
        if not servers:
            require_ports(hints, arguments)
        order = self.scratch / f"order{len(self.processes)}.in"
        order.write_bytes(pickle.dumps((textwrap.dedent(inspect.getsource(model)), arguments, hints or {})))
        command = [*mpiexec, "-n", clients, *python(), Path(__file__).with_name("rank.py"), order, threads]
        if servers:
            command += [":", "-n", servers, "sluice", "serve", *flags(settings), *serve]
        process = Process(self, command, env)
        process.order = order
        return process

    def run(self, model, clients=2, servers=2, **keywords):
        return self.start(model, clients, servers, **keywords).results()

    def job(self, model, clients=2, **keywords):
        return self.run(model, clients, 0, **keywords)

    def daemon(self, servers=2, settings=None, env=None, mpiexec=("mpiexec",), serve=()):
        require_ports(settings)
        process = Process(self, [*mpiexec, "-n", servers, "sluice", "serve", *flags(settings), *serve], env)
        until(
            lambda: "serving with" in process.log or process.popen.poll() is not None, "the daemon to start"
        )
        assert process.popen.poll() is None, process.log
        return process

    def status(self):
        return json.loads(self.command("sluice", "status", "--json"))

    def context(self, name):
        """Its part of the status, or nothing."""
        return next((each for each in self.status()["contexts"] if each["name"] == name), {})

    def stop(self, daemon):
        self.command("sluice", "stop")
        return daemon.finish().log


@contextlib.contextmanager
def dataset(path):
    """Raw values, through netCDF-C."""
    with netCDF4.Dataset(Path(path).absolute()) as file:
        file.set_auto_maskandscale(False)
        file.set_auto_chartostring(False)
        yield file


def decoded(variable):
    """As netCDF4-python decodes it, except that its release 1.6 cuts strings at the wrong bytes."""
    if variable.dtype != "S1" or "_Encoding" not in variable.ncattrs():
        return variable[...]
    variable.set_auto_chartostring(False)
    variable.set_auto_mask(False)
    return np.char.decode(variable[...].view(f"S{variable.shape[-1]}")[..., 0], variable._Encoding)


def read(path, name="T"):
    with dataset(path) as file:
        return file[name][...]


def dates(path, name="time"):
    with dataset(path) as file:
        return cftime.num2date(file[name][...], file["time"].units, file["time"].calendar)


def streams(yaml, more=""):
    """The daemon's arguments for a configuration with these streams, and `more` beside them."""
    Path("../io.yaml").write_text("streams:\n" + textwrap.indent(yaml, " ") + "\n" + more)
    return ["-c", "../io.yaml"]


def make_input(path="in.nc", form="NETCDF3_64BIT_DATA", name="T", **shape):
    """A file with one variable, whose values count its elements. Only `time` is unlimited."""
    values = (np.arange(np.prod(list(shape.values()))) % 2**24).astype("f4").reshape(*shape.values())
    with netCDF4.Dataset(path, "w", format=form) as file:
        for dimension, length in shape.items():
            file.createDimension(dimension, None if dimension == "time" else length)
        file.createVariable(name, "f4", tuple(shape))[...] = values
    return values


def series(*steps, length=12):
    """What binding.Series writes. None stands for a record of fill."""
    rows = [np.full(length, FILL) if step is None else 1000 * step + np.arange(length) for step in steps]
    return np.array(rows, dtype="f4").reshape(len(steps), length)


def assert_equal(found, expected):
    np.testing.assert_array_equal(found, expected, strict=False)
    assert np.shape(found) == np.shape(expected)


def assert_error(error, code, *words):
    assert error is not None, "the call succeeded"
    assert error[0] == code, error
    for word in words:
        assert word in error[1], error


def assert_all_errors(errors, code, *words):
    """One and the same error on every rank."""
    assert len(set(errors)) == 1, errors
    assert_error(errors[0], code, *words)


def files():
    return sorted(str(path) for path in Path().rglob("*") if path.is_file() and path.name != "sluice.contact")

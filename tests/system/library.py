"""The client library and MPI, for a test's model. It imports little, so that a rank soon reaches MPI_Init."""

import ctypes

import mpi4py

mpi4py.rc.initialize = False
mpi4py.rc.finalize = False
from mpi4py import MPI  # noqa: E402

lib = ctypes.CDLL("libsluice-client.so")
lib.sluice_last_error.restype = ctypes.c_char_p


class Failed(Exception):
    pass


def call(name, *arguments):
    converted = [a.encode() if isinstance(a, str) else a for a in arguments]
    if code := getattr(lib, "sluice_" + name)(*converted):
        raise Failed(code, lib.sluice_last_error().decode(errors="replace"))


def init():
    comm = MPI.Intracomm()
    call("init", ctypes.c_void_p(MPI._addressof(comm)))
    return comm

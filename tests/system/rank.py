"""One rank of a test's model: runs the function that the harness sent, and stores what it returns."""

import ctypes
import os
import pickle
import sys
import time
import traceback
from pathlib import Path

import binding
import numpy as np


def main():
    order = Path(sys.argv[1])
    source, arguments, hints, threads = pickle.loads(order.read_bytes())
    scope = {"np": np, "os": os, "time": time, "c": ctypes, "Path": Path, "s": binding}
    exec(source, scope)
    model = list(scope.values())[-1]
    if not threads:
        binding.MPI.Init_thread(binding.MPI.THREAD_FUNNELED)
    comm = binding.init()
    # A model whose first parameter is `comm` connects by itself.
    if model.__code__.co_varnames[0] == "comm":
        result = model(comm, **arguments)
    else:
        io = binding.Context(comm, **hints)
        result = model(io, **arguments)
        if io.connected:
            io.disconnect()
    order.with_suffix(f".{comm.rank}").write_bytes(pickle.dumps(result))
    binding.call("finalize")
    if not threads:
        binding.MPI.Finalize()


try:
    main()
except BaseException:
    traceback.print_exc()
    sys.stderr.flush()
    os._exit(1)

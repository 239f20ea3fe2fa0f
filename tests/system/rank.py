"""rank.py ORDER THREADS: runs the function that the harness sent on one rank, and stores what it returns."""

import ctypes
import gc
import os
import sys
import time

import library


def run_model(comm, order_path):
    # The daemon's ranks spin until MPI has started, so the slow imports come after that.
    import pickle
    from pathlib import Path

    import binding
    import numpy as np

    gc.freeze()
    gc.enable()
    order = Path(order_path)
    source, arguments, hints = pickle.loads(order.read_bytes())
    scope = {"np": np, "os": os, "time": time, "c": ctypes, "Path": Path, "s": binding}
    exec(source, scope)
    model = list(scope.values())[-1]
    # A model whose first parameter is `comm` connects by itself.
    if model.__code__.co_varnames[0] == "comm":
        result = model(comm, **arguments)
    else:
        io = binding.Context(comm, **hints)
        result = model(io, **arguments)
        if io.connected:
            io.disconnect()
    order.with_suffix(f".{comm.rank}").write_bytes(pickle.dumps(result))


def main():
    gc.disable()
    has_threads = sys.argv[2] == "True"
    if not has_threads:
        library.MPI.Init_thread(library.MPI.THREAD_FUNNELED)
    run_model(library.init(), sys.argv[1])
    library.call("finalize")
    if not has_threads:
        library.MPI.Finalize()


try:
    main()
except BaseException:
    sys.excepthook(*sys.exc_info())
    sys.stderr.flush()
    os._exit(1)

"""The grid workload on one rank, through the Python binding: grid.py PATH VARIABLES STEPS COMPUTE_SECONDS.

It prints each step's stall in seconds.
"""

import sys
import time

import numpy as np
from numpy.typing import NDArray

SHAPE = (72, 181, 360)


def refill(values: NDArray[np.float32], variable: int, step: int) -> None:
    cells = np.arange(SHAPE[1] * SHAPE[2], dtype="f4").reshape(SHAPE[1:])
    for level in range(SHAPE[0]):
        np.add(cells, 65536 * ((73 * variable + 3 * level + 29 * step) % 251), out=values[level])


def main(path: str, count: int, steps: int, compute_s: float) -> None:
    import sluice  # It starts MPI, which the benchmark's own process does without.

    values = np.zeros((count, *SHAPE), "f4")
    with sluice.Context(None, "bench") as io:
        layout = io.layout_blocks("y x", SHAPE[1:], [((0, 0), SHAPE[1:])])
        collection = io.define_collection("bench")
        collection.define_dimension("lev", SHAPE[0])
        variables = [collection.define_variable(f"v{i}", "f4", "time lev y x", layout) for i in range(count)]
        for step in range(steps):
            for i in range(count):
                refill(values[i], i, step)
            time.sleep(compute_s)
            start_s = time.perf_counter()
            with collection.frame(path):
                for variable, array in zip(variables, values, strict=True):
                    variable.put(array)
            print("stall", time.perf_counter() - start_s, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))

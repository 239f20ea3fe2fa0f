"""soak_job.py NAME SEED SECONDS CONTEXTS: each context writes, reads and streams, and checks it all."""

import os
import signal
import sys
import time
from pathlib import Path

import netCDF4
import numpy as np
import sluice

NAME, SEED, SECONDS, CONTEXTS = sys.argv[1], int(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4])
DAY_S = 86400
STEPS = 4  # In a day, which is also a file.

ranks = sluice.init()
random = np.random.default_rng(SEED)


def check(path: str, expected: np.typing.ArrayLike) -> None:
    """Through netCDF-C. The file then goes."""
    ranks.Barrier()
    if ranks.rank == 0:
        with netCDF4.Dataset(path) as file:
            np.testing.assert_array_equal(file["T"][...], expected)
        Path(path).unlink()


def run_context(io: sluice.Context, end_s: float, is_doomed: bool) -> None:
    cells = int(random.integers(1000, 200_000))
    order = random.permutation(cells) if random.random() < 0.5 else np.arange(cells)
    own = np.array_split(order, ranks.size)[ranks.rank]
    layout = io.layout_indices("x", [cells], own)
    field = io.fields.define_variable("T", "f4", "time x", layout)
    io.set_clock("noleap", "2000-01-01")
    found = np.empty(len(own), "f4")
    day = 0
    while ranks.bcast(day < 2 or time.monotonic() < end_s):
        is_compressed = random.random() < 0.2
        history = io.define_collection(
            "history", **({"format": "netcdf4", "compression": "zstd"} if is_compressed else {})
        )
        variable = history.define_variable("T", "f4", "time x", layout)
        for step in range(STEPS):
            io.set_time((day + (step + 1) / STEPS) * DAY_S)
            field.put(own + day)
            with history.frame(f"{NAME}.nc"):
                variable.put(own + step)
                if is_doomed and day == 1 and step == 1:
                    os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(0.02)
        history.close_file().wait()
        history.free()
        io.prefetch(f"{NAME}.nc", "T", found, layout, STEPS - 1).wait()
        np.testing.assert_array_equal(found, own + STEPS - 1)
        check(f"{NAME}.nc", np.arange(cells) + np.arange(STEPS)[:, None])
        io.publish(NAME, str(day))
        if day > 1:
            io.inquire(
                path := f"{NAME}_{(day - 2) // 365 + 2000}_{(day - 2) % 365 + 1:03}.nc", wait_for="1 min"
            )
            check(path, [np.arange(cells) + day - 2])
        day += 1


for _ in range(CONTEXTS):
    # The daemon is promised to outlive a death only over these.
    dies = SEED > 0 and random.random() < 0.02
    transport = random.choice(["shm", "tcp"] if dies else ["shm", "shm", "push", "pull", "tcp"])
    with sluice.Context(ranks, NAME, transport=str(transport)) as context:
        run_context(context, time.monotonic() + SECONDS / CONTEXTS, dies)
    print("context" * (ranks.rank == 0), flush=True)

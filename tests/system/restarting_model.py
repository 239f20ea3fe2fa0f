"""restarting_model.py DAYS: daily values and monthly means, from its checkpoint if there is one.

It waits on the day in the file ../pause_on, after that day's output, for as long as that file exists.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import sluice

DAY, COLUMNS = 86400, 50_000
PAUSE, CHECKPOINT = Path("../pause_on"), Path("run.checkpoint")

model = sluice.init()
Path(f"../model{model.rank}.pid").write_text(str(os.getpid()))
member = os.environ.get("SLURM_ARRAY_TASK_ID", "")
with sluice.Context(model, f"ocean{member}") as io:
    io.set_clock("noleap", "1850-01-01")
    grid = io.layout_blocks("x", (COLUMNS * model.size,), [((COLUMNS * model.rank,), (COLUMNS,))])
    sst = io.fields.define_variable("sst", "f4", "time x", grid)
    days_done = round(io.restore(CHECKPOINT) / DAY) if model.bcast(CHECKPOINT.exists()) else 0
    for day in range(days_done + 1, int(sys.argv[1]) + 1):
        io.set_time(day * DAY)
        sst.put(day + COLUMNS * model.rank + np.arange(COLUMNS, dtype="f4"))
        if day == 20 and not member:
            io.checkpoint(CHECKPOINT).wait()
        if PAUSE.exists() and day == int(PAUSE.read_text()):
            Path(f"../paused{model.rank}").touch()
            while PAUSE.exists():
                time.sleep(0.05)

"""Monthly means, in jobs that each continue the one before: monthly.py LAST_DAY [CHECKPOINT]."""

import sys

import numpy as np
import sluice

DAY, COLUMNS = 86400, 4

last_day = int(sys.argv[1])
model = sluice.init()
with sluice.Context(model, "ocean") as io:
    io.set_clock("noleap", "1850-01-01")  # The first job's start, in every job.
    grid = io.layout_blocks("x", (COLUMNS * model.size,), [((COLUMNS * model.rank,), (COLUMNS,))])
    sst = io.fields.define_variable("sst", "f4", "time x", grid, units="K")
    days_done = round(io.restore(sys.argv[2]) / DAY) if len(sys.argv) > 2 else 0
    for day in range(days_done + 1, last_day + 1):
        io.set_time(day * DAY)
        sst.put(np.full(COLUMNS, float(day)))
    io.checkpoint(f"day{last_day}.checkpoint").wait()

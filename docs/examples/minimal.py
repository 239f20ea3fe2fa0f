"""Each rank writes its rows of a field, for three steps."""

import numpy as np
import sluice

ROWS, COLUMNS = 2, 5

model = sluice.init()  # Use it in the place of MPI.COMM_WORLD.
with sluice.Context(model, "minimal") as io:
    block = (ROWS * model.rank, 0), (ROWS, COLUMNS)
    grid = io.layout_blocks("y x", (ROWS * model.size, COLUMNS), [block])
    history = io.define_collection("history")
    temperature = history.define_variable("T", "f4", "time y x", grid, units="K")
    for step in range(3):
        with history.frame("minimal.nc"):
            temperature.put(np.full((ROWS, COLUMNS), 273.0 + 10 * step + model.rank))

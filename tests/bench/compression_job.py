"""compression_job.py FIELD.npy FOLDER RECORDS FORMATS: the rate and the size of a field in each format."""

import json
import sys
import time
from pathlib import Path

import netCDF4
import numpy as np
import sluice
from numpy.typing import NDArray


def write(
    io: sluice.Context, path: Path, field: NDArray[np.float32], records: int, hints: dict[str, str]
) -> float:
    """Each record is the whole field, which no chunk's compression can tell from a new one."""
    collection = io.define_collection("field", **hints)
    dimensions = [f"d{axis}" for axis in range(field.ndim)]
    for name, length in zip(dimensions, field.shape, strict=True):
        collection.define_dimension(name, length)
    variable = collection.define_variable("field", "f4", ["time", *dimensions])
    start_s = time.perf_counter()
    for _ in range(records):
        with collection.frame(path):
            variable.put(field)
    collection.close_file().wait()
    return time.perf_counter() - start_s


def main(field: NDArray[np.float32], folder: Path, records: int, formats: dict[str, dict[str, str]]) -> None:
    results: dict[str, float] = {}
    path = folder / "field.nc"
    with sluice.Context(None, "bench") as io:
        # This touches the buffers, and memory for the file's pages.
        write(io, path, field, records, {})
        path.unlink()
        for label, hints in formats.items():
            results[f"{label} rate"] = records * field.nbytes / write(io, path, field, records, hints)
            results[f"{label} size"] = path.stat().st_size / (records * field.nbytes)
            with netCDF4.Dataset(path) as file:
                file.set_auto_mask(False)
                stored = file["field"][0]
                np.testing.assert_allclose(stored, field, rtol=5e-3 if "significant_digits" in hints else 0)
                if any(file["field"][record].tobytes() != stored.tobytes() for record in range(1, records)):
                    raise SystemExit(f"the records differ in format {label}")
            np.save(folder / f"{label}.npy", stored)
            path.unlink()
    print("result", json.dumps(results))


main(np.load(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), json.loads(sys.argv[4]))

"""compress.py FILE VARIABLE FOLDER MEGABYTES: the rate and the size of a real field in each format."""

import json
import sys
import time
from pathlib import Path

import netCDF4
import numpy as np
import sluice

FORMATS: dict[str, dict[str, str]] = {
    "cdf5": {},
    "netcdf4": {"format": "netcdf4"},
    "deflate": {"format": "netcdf4", "compression": "deflate"},
    "zstd": {"format": "netcdf4", "compression": "zstd"},
    "zstd, 3 digits": {"format": "netcdf4", "compression": "zstd", "significant_digits": "3"},
}


def main(source: str, name: str, folder: Path, megabytes: int) -> None:
    with netCDF4.Dataset(source) as file:
        field = np.ma.filled(file[name][...].astype("f4"), np.nan)
    # Each record is the whole field, which no chunk's compression can tell from a new one.
    records = max(1, megabytes * 10**6 // field.nbytes)
    results: dict[str, float] = {}
    with sluice.Context(None, "bench") as io:
        for label, hints in FORMATS.items():
            path = folder / "field.nc"
            collection = io.define_collection("field", **hints)
            for axis, length in enumerate(field.shape):
                collection.define_dimension(f"d{axis}", length)
            variable = collection.define_variable(
                "field", "f4", ["time", *(f"d{axis}" for axis in range(field.ndim))]
            )
            start_s = time.perf_counter()
            for _ in range(records):
                with collection.frame(path):
                    variable.put(field)
            collection.close_file().wait()
            rate = records * field.nbytes / (time.perf_counter() - start_s)
            results |= {
                f"{label} rate": rate,
                f"{label} size": path.stat().st_size / (records * field.nbytes),
            }
            with netCDF4.Dataset(path) as file:
                for record in range(records):
                    tolerance = 5e-3 if "significant_digits" in hints else 0
                    np.testing.assert_allclose(
                        np.ma.filled(file["field"][record], np.nan), field, rtol=tolerance
                    )
            path.unlink()
    print("result", json.dumps(results))


main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), int(sys.argv[4]))

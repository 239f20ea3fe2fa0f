"""Times each format through one back and two, beside the bare codecs. See docs/performance.md."""

import argparse
import ctypes
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import netCDF4
import numpy as np
from launching import BUILD, HERE, Figures, print_medians, result_in, run

FORMATS: dict[str, dict[str, str]] = {
    "CDF-5": {},
    "NetCDF-4": {"format": "netcdf4"},
    "deflate": {"format": "netcdf4", "compression": "deflate"},
    "zstd": {"format": "netcdf4", "compression": "zstd"},
    "zstd with 3 digits": {"format": "netcdf4", "compression": "zstd", "significant_digits": "3"},
}
CHUNK_VALUES = 2**18


def bare_rate(codec: str, values: Path) -> float:
    """The bytes a second of the codec alone, at the default level, on chunks that are already shuffled."""
    flat = np.load(values).ravel()
    parts = np.array_split(flat, -(-flat.size // CHUNK_VALUES))
    chunks = [part.view("u1").reshape(-1, 4).T.tobytes() for part in parts]
    out = ctypes.create_string_buffer(8 * CHUNK_VALUES)
    room = ctypes.c_size_t(len(out))
    library = ctypes.CDLL("libdeflate.so.0" if codec == "deflate" else "libzstd.so.1")
    create = library.libdeflate_alloc_compressor if codec == "deflate" else library.ZSTD_createCCtx
    create.restype = ctypes.c_void_p
    state = ctypes.c_void_p(create(1))
    times_s = []
    for _ in range(5):
        start_s = time.perf_counter()
        for chunk in chunks:
            size = ctypes.c_size_t(len(chunk))
            if codec == "deflate":
                written = library.libdeflate_zlib_compress(state, chunk, size, out, room)
            else:
                written = library.ZSTD_compressCCtx(state, out, room, chunk, size, 3)
            if written <= 0:
                raise SystemExit(f"{codec} failed")
        times_s.append(time.perf_counter() - start_s)
    return float(flat.nbytes / np.median(times_s))


def through_backs(backs: int, folder: Path, records: int) -> Figures:
    job = [sys.executable, str(HERE / "compression_job.py"), f"{folder}/field.npy", str(folder), str(records)]
    daemon = ["-n", str(backs + 1), "sluice", "serve", f"--set=server.backs_per_node={backs}"]
    return result_in(
        run(["mpiexec", "-n", "1", *job, json.dumps(FORMATS), ":", *daemon], f"{folder}/out", 600)
    )


def measures(folder: Path, records: int) -> Iterator[tuple[str, float]]:
    one, two = (through_backs(backs, folder, records) for backs in (1, 2))
    for label, hints in FORMATS.items():
        rate = one[f"{label} rate"]
        yield f"{label}: MB/s through one back", rate / 1e6
        yield f"{label}: the file's size over the values'", one[f"{label} size"]
        if "compression" in hints:
            bare = bare_rate(hints["compression"], folder / f"{label}.npy")
            yield f"{label}: one back's rate over the bare codec's", rate / bare
            yield f"{label}: two backs' rate over one's", two[f"{label} rate"] / rate
    yield "NetCDF-4: the time over that of CDF-5", one["CDF-5 rate"] / one["NetCDF-4 rate"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="a NetCDF file with a real field")
    parser.add_argument("variable")
    parser.add_argument("--quick", action="store_true", help="only check that everything runs")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, default=BUILD, help="where the files are written")
    options = parser.parse_args()
    with netCDF4.Dataset(options.file) as file:
        field = np.ma.filled(file[options.variable][...].astype("f4"), np.nan)
    records = 2 if options.quick else max(1, 200 * 10**6 // field.nbytes)
    with tempfile.TemporaryDirectory(prefix="sluice-bench-", dir=options.folder) as name:
        folder = Path(name).resolve()
        np.save(folder / "field.npy", field)
        repeats = range(1 if options.quick else options.repeats)
        print_medians(each for _ in repeats for each in measures(folder, records))


if __name__ == "__main__":
    main()

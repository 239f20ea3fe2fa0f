"""Fails on an #include that crosses a border between the layers, and on `using namespace` in a header."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Each folder may use itself, the folders on its line, and whatever those may use.
FOLDERS = {
    "protocol/text": "",
    "protocol/base": "protocol/text",
    "protocol/model": "protocol/base",
    "protocol/time": "protocol/base",
    "protocol/platform/os": "protocol/base",
    "protocol/reduction": "protocol/model protocol/time",
    "protocol/expression": "protocol/reduction",
    "protocol/wire": "protocol/model protocol/platform/os",
    "protocol/netcdf": "protocol/model protocol/platform/os",
    "protocol/streams": "protocol/expression protocol/wire",
    "protocol/platform/mpi": "protocol/wire",
    "protocol/channel": "protocol/wire",
    "protocol/mpi_channel": "protocol/channel protocol/platform/mpi",
    "config/parser": "protocol/streams",
    "config/xios": "protocol/expression protocol/platform/os",
    "client/include": "",
    "client/staging": "protocol/wire",
    "client/context": "client/staging protocol/channel protocol/streams",
    "client/streams": "client/context",
    "client/api": "client/streams client/include protocol/mpi_channel",
    "client/bindings/xios": "client/streams client/include config/xios protocol/platform/mpi",
    "client/bindings": "client/include protocol/text",
    "client/tools": "client/include protocol/netcdf",
    "daemon/core": "protocol/channel",
    "daemon/coordinator": "daemon/core",
    "daemon/lead": "daemon/core",
    "daemon/front": "daemon/core",
    "daemon/back": "daemon/core",
    "daemon/storage": "daemon/core protocol/netcdf protocol/platform/mpi",
    "daemon/runtime/engine": "daemon/coordinator daemon/lead daemon/front daemon/back",
    "daemon/runtime/control": "daemon/runtime/engine protocol/mpi_channel",
    "daemon/runtime/loop": "daemon/runtime/control daemon/storage config/parser",
    "daemon/runtime/attached": "daemon/runtime/loop",
    "daemon/cli": "config/parser config/xios",
    "daemon/runtime/entry": "daemon/runtime/loop daemon/cli",
}
# Only these folders may include the headers of each library.
LIBRARIES = {
    "mpi": "protocol/platform/mpi client/include client/bindings client/tools",
    "pnetcdf": "daemon/storage/pnetcdf",
    "netcdf": "protocol/netcdf daemon/storage/netcdf4 client/tools/replay",
    "hdf5": "daemon/storage/netcdf4 daemon/runtime/attached",
    "zstd": "daemon/storage/netcdf4",
    "hwy": "protocol/base",
    "libdeflate": "daemon/storage/netcdf4",
    "spdlog": "daemon/runtime",
    "yaml-cpp": "config/parser",
    "pugixml": "config/xios",
    "nlohmann": "config/parser daemon",
    "CLI": "daemon/cli client/tools",
}


def sources(*folders: str) -> list[Path]:
    found = (path for folder in folders for path in (ROOT / folder).rglob("*"))
    return sorted(path.relative_to(ROOT) for path in found if path.suffix in (".h", ".hpp", ".cpp"))


def includes_of(path: Path) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', (ROOT / path).read_text(), re.M)


def folder_of(path: Path) -> str | None:
    return next((folder for folder in FOLDERS if path.is_relative_to(folder)), None)


def usable_from(folder: str) -> set[str]:
    return {folder}.union(*map(usable_from, FOLDERS[folder].split()))


def crossings_in(path: Path) -> Iterator[str]:
    folder = folder_of(path)
    if folder is None:
        yield "its folder is not in the table"
        return
    for name in includes_of(path):
        target = Path("client/include", name) if name.startswith("sluice/") else Path(name)
        users = LIBRARIES.get(re.split(r"[/._]", name)[0])
        if (ROOT / target).exists() and folder_of(target) not in usable_from(folder):
            yield f"{folder} may not include {name}"
        elif users and not any(map(path.is_relative_to, users.split())):
            yield f"only {users} may include {name}"


def main() -> None:
    faults = [
        f"{path}: {fault}"
        for path in sources("protocol", "config", "client", "daemon")
        for fault in crossings_in(path)
    ]
    faults += [
        f"{path}: a header may not say 'using namespace'"
        for path in sources("protocol", "config", "client", "daemon", "tests")
        if path.suffix != ".cpp" and re.search(r"^\s*using namespace", (ROOT / path).read_text(), re.M)
    ]
    if faults:
        sys.exit("\n".join([*faults, "The table of who may use whom is in tests/lint/borders.py."]))


if __name__ == "__main__":
    main()

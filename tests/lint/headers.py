"""Compiles each header by itself, since a unity build hides a missing #include: headers.py BUILD_FOLDER."""

import functools
import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from borders import ROOT, includes_of, sources

# Most headers include some of these, directly or not. Each is compiled with the largest such one precompiled,
# which hides nothing that it lacks and is several times as fast.
COMMON = [
    Path(name)
    for name in (
        "protocol/base/basics.hpp",
        "protocol/base/error.hpp",
        "protocol/model/schema.hpp",
        "protocol/wire/messages.hpp",
        "daemon/core/messages/messages.hpp",
        "client/context/context.hpp",
        "client/streams/graph/node.hpp",
    )
]


@functools.cache
def included_by(path: Path) -> frozenset[Path]:
    own = [Path(name) for name in includes_of(path) if (ROOT / name).exists()]
    return frozenset(own).union(*map(included_by, own))


def compiler_command(build: Path) -> list[str]:
    """The compiler, with every folder of headers that the build uses."""
    entries = json.loads((build / "compile_commands.json").read_text())
    words = [
        word for entry in entries if entry["file"].endswith(".cpp") for word in shlex.split(entry["command"])
    ]
    flags = sorted({word for word in words if word.startswith(("-isystem", "-idirafter", "-D"))})
    return [os.environ["CXX"], "-std=c++20", f"-I{ROOT}", f"-I{ROOT}/client/include", *flags]


def main() -> None:
    build = Path(sys.argv[1])
    command = compiler_command(build)
    with tempfile.TemporaryDirectory() as folder:
        wrappers = {common: Path(folder, f"{number}.hpp") for number, common in enumerate(COMMON)}

        def precompile(common: Path) -> None:
            wrapper = wrappers[common]
            wrapper.write_text(f'#include "{common}"\n')
            subprocess.run([*command, "-xc++-header", wrapper, "-o", f"{wrapper}.gch"], cwd=build, check=True)

        def compiles(path: Path) -> bool:
            common = max(
                included_by(path) & set(COMMON), key=lambda each: len(included_by(each)), default=None
            )
            first = ["-include", str(wrappers[common])] if common else []
            arguments = [*command, *first, "-fsyntax-only", "-xc++", "-"]
            return (
                subprocess.run(arguments, input=f'#include "{path}"\n', text=True, cwd=build).returncode == 0
            )

        headers = [
            path
            for path in sources("protocol", "config", "client", "daemon", "tests")
            if path.suffix != ".cpp"
        ]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(precompile, COMMON))
            passed = list(pool.map(compiles, headers))
    sys.exit(0 if passed and all(passed) else 1)


if __name__ == "__main__":
    main()

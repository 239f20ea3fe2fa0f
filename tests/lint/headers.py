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

# Most headers include this one, directly or not. Those are compiled with it precompiled, which hides nothing
# that they lack and is several times as fast.
COMMON = Path("protocol/model/schema.hpp")


@functools.cache
def includes_common(path: Path) -> bool:
    own = [Path(name) for name in includes_of(path) if (ROOT / name).exists()]
    return COMMON in own or any(map(includes_common, own))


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
        common = Path(folder, "common.hpp")
        common.write_text(f'#include "{COMMON}"\n')
        subprocess.run([*command, "-xc++-header", common, "-o", f"{common}.gch"], cwd=build, check=True)

        def compiles(path: Path) -> bool:
            first = ["-include", str(common)] if includes_common(path) else []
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
            passed = list(pool.map(compiles, headers))
    sys.exit(0 if passed and all(passed) else 1)


if __name__ == "__main__":
    main()

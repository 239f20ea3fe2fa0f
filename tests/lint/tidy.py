"""Runs clang-tidy on every compiled file: tidy.py BUILD_FOLDER [TARGET...]."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CONFIGURATION = Path(__file__).resolve().parents[2] / ".clang-tidy"
GCC_ONLY = ("-fvect-cost-model", "-Wno-maybe-uninitialized")


def compiler_includes(compiler: str) -> list[str]:
    """Clang must read the headers that the build does, and not those of the system's compiler."""
    run = subprocess.run(
        [compiler, "-xc++", "-E", "-v", "-"], input="", capture_output=True, text=True, check=True
    )
    folders = (
        run.stderr.split("#include <...> search starts here:\n")[1].split("End of search list")[0].split("\n")
    )
    # GCC's own intrinsics and limits are for GCC alone.
    shared = [Path(folder.strip()) for folder in folders if folder.strip()]
    shared = [path for path in shared if path.name != "include-fixed" and not (path / "stdarg.h").exists()]
    return ["-nostdlibinc"] + [flag for path in shared for flag in ("-idirafter", str(path))]


def tidy(entry: dict[str, str], includes: list[str]) -> bool:
    words = shlex.split(entry["command"])[1:]
    flags = [word for word in words[: words.index("-MD")] if not word.startswith(GCC_ONLY)]
    # The libraries finish their files after the program's exit handlers, so no static object of theirs
    # may have been destroyed by then.
    if not entry["output"].startswith(("tests/", "docs/")):
        flags.append("-Wexit-time-destructors")
    command = [
        "clang-tidy",
        "--quiet",
        f"--config-file={CONFIGURATION}",
        entry["file"],
        "--",
        *flags,
        *includes,
        "-fno-color-diagnostics",
    ]
    run = subprocess.run(command, cwd=entry["directory"], capture_output=True, text=True)
    print(run.stdout if run.returncode == 0 else run.stdout or run.stderr, end="", flush=True)
    return run.returncode == 0


def main() -> None:
    entries = json.loads(Path(sys.argv[1], "compile_commands.json").read_text())
    entries = [entry for entry in entries if entry["file"].endswith((".c", ".cpp"))]
    entries = [
        entry for entry in entries if not sys.argv[2:] or any(part in entry["file"] for part in sys.argv[2:])
    ]
    includes = compiler_includes(os.environ["CXX"])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda entry: tidy(entry, includes), entries))
    sys.exit(0 if passed and all(passed) else 1)


if __name__ == "__main__":
    main()

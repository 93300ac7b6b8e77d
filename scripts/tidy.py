"""Runs clang-tidy once on each C++ and CUDA source in git, or on those named: tidy.py BUILD [SOURCE...]."""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PLAIN_FLAGS = ["-std=c++20", "-Iinclude", "-Isrc", "-DWAVEFOLD_MENU_PARTS=1"]
# A menu of this many parts has two lengths in its first, which is enough to instantiate every kernel.
SMALL_MENU = ["-UWAVEFOLD_MENU_PARTS", "-DWAVEFOLD_MENU_PARTS=43"]


def flags_of(command: str) -> list[str]:
    """Give the flags of a compiler's command line as Clang takes them."""
    compiler, *words = shlex.split(command.replace("-isystem=", "-isystem").replace("-isystem ", "-isystem"))
    flags = [
        "-std=c++20",
        *(word for word in words if word.startswith(("-std=", "-D", "-I", "-isystem", "-m", "-fopenmp"))),
    ]
    if not compiler.endswith("nvcc"):
        return flags
    toolkit = Path(compiler).resolve().parents[1]
    flags.append(f"-isystem{toolkit}/include/cccl")  # where nvcc 13 finds CUB by itself
    return [*flags, *SMALL_MENU, "-xcuda", "--cuda-host-only", "-nocudalib", f"--cuda-path={toolkit}", "-w"]


def sources_of(unit: Path) -> list[Path]:
    """Give the sources that a unity file includes, or else the file itself."""
    if unit.suffix != ".cxx":
        return [unit]
    return [Path(name) for name in re.findall(r'#include "(.*)"', unit.read_text())]


def main() -> int:
    """Return 1 if there is a finding."""
    commands: dict[Path, str] = {}
    for entry in json.loads(Path(sys.argv[1], "compile_commands.json").read_text()):
        commands.setdefault(Path(entry["file"]), entry["command"])
    has_cuda = any(path.suffix == ".cu" for path in commands)
    tracked = subprocess.check_output(["git", "ls-files", "*.cpp", "*.cu"], text=True).splitlines()
    # Sources are checked in the units that the build compiles, which parses the standard headers less often.
    unit_of = {source: unit for unit in commands for source in sources_of(unit)}
    asked = [Path(source).resolve() for source in sys.argv[2:] or tracked]
    units = dict.fromkeys(unit_of.get(source, source) for source in asked)

    def passes(unit: Path) -> bool:
        command, source = commands.get(unit), os.path.relpath(unit)
        if command is None and not has_cuda and ("cuda" in source or source.endswith(".cu")):
            print(f"skipped without nvcc: {source}")
            return True
        arguments = [
            "clang-tidy-22",
            "--quiet",
            source,
            "--",
            *(flags_of(command) if command else PLAIN_FLAGS),
        ]
        done = subprocess.run(arguments, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            print(done.stdout, done.stderr, flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(passes, units))) else 1


if __name__ == "__main__":
    sys.exit(main())

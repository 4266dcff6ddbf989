"""Runs clang-tidy on the given C++ files, and passes over those that it has found clean before.

A file counts as the same while the tool, its settings, the flags and everything that it includes are.
The marks are in ~/.cache/strait-lint, and serve every checkout.

usage: scripts/tidy.py FILE...
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MARKS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "strait-lint"
# Version 22 does not search the system's headers, which takes the older ones more than half of their time.
TIDY, SCANNER = "clang-tidy-22", "clang-scan-deps-22"


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compile_commands(files: list[Path]) -> dict[Path, str]:
    """Without GCC's precompiled header, which clang cannot read, and which would hide a missing include."""
    built = {
        Path(entry["file"]): re.sub(r" -Winvalid-pch| -include \S+/cmake_pch\.hxx", "", entry["command"])
        for entry in json.loads((ROOT / "build/compile_commands.json").read_text())
    }
    # The programs of the tests and benchmarks are not part of the build.
    mpi = output_of("mpicc.openmpi", "--showme:compile").strip().replace("-I", "-isystem")
    headers = [f"-I{ROOT}/src", f"-I{ROOT}/include", f"-isystem{sysconfig.get_path('include')}"]
    unbuilt = shlex.join(["/usr/bin/c++", "-std=c++20", *headers])
    return {file: built.get(file, f"{unbuilt} {mpi} -c {shlex.quote(str(file))}") for file in files}


def included_files(database: Path) -> dict[Path, list[str]]:
    scan = json.loads(output_of(SCANNER, f"-compilation-database={database}", "-format=experimental-full"))
    commands = [command for unit in scan["translation-units"] for command in unit["commands"]]
    return {Path(command["input-file"]): command["file-deps"] for command in commands}


@functools.cache
def digest_of(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def main() -> int:
    commands = compile_commands([Path(word).resolve() for word in sys.argv[1:]])
    tool = output_of(TIDY, "--version")
    MARKS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "compile_commands.json")
        entries = [
            {"directory": f"{ROOT}/build", "file": str(file), "command": command}
            for file, command in commands.items()
        ]
        database.write_text(json.dumps(entries))
        included = included_files(database)

        def is_clean(file: Path) -> bool:
            settings = [str(path) for parent in file.parents for path in parent.glob(".clang-tidy")]
            contents = map(digest_of, settings + included[file])
            key = "\n".join([tool, commands[file].replace(str(ROOT), ""), *contents])
            mark = MARKS / hashlib.sha256(key.encode()).hexdigest()
            if mark.exists():
                return True
            result = subprocess.run([TIDY, "--quiet", "-p", folder, file], capture_output=True, text=True)
            if result.returncode != 0:
                print(result.stdout + result.stderr, flush=True)
                return False
            mark.touch()
            return True

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return 0 if all(list(pool.map(is_clean, commands))) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Checks that an installed tree needs nothing but itself and a glibc of the given version.

usage: check_tree.py TREE GLIBC_VERSION
"""

import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

GLIBC = re.compile(r"(lib(c|m|dl|rt|pthread|util)|ld-linux[\w-]*)\.so\.\d")
BUNDLED = Path("lib/strait/bundled")


@dataclasses.dataclass
class Binary:
    needed: list[str]
    search_path: list[str]
    needed_versions: list[tuple[str, str]]  # (library, version)
    versions: set[str]


def read_binary(path: Path) -> Binary:
    command = ["readelf", "--wide", "--dynamic", "--version-info", str(path)]
    text = subprocess.check_output(command, text=True, env=os.environ | {"LC_ALL": "C"})
    return Binary(
        needed=re.findall(r"\(NEEDED\).*\[(.*)\]", text),
        search_path=[part for paths in re.findall(r"PATH\).*\[(.*)\]", text) for part in paths.split(":")],
        needed_versions=[
            (entry.split()[0], version)
            for entry in text.split(" File: ")[1:]
            for version in re.findall(r"Name: (\S+) +Flags", entry)
        ],
        versions=set(re.findall(r"Cnt: \d+ +Name: (\S+)", text)),
    )


def binaries_in(tree: Path) -> list[Path]:
    files = (path for path in sorted(tree.rglob("*")) if path.is_file() and not path.is_symlink())
    return [path for path in files if path.read_bytes().startswith(b"\x7fELF")]


def numbers(version: str) -> list[int]:
    return [int(number) for number in version.split(".")]


def faults_of(path: Path, tree: Path, glibc: str) -> list[str]:
    binary = read_binary(path)
    faults = []
    folders = []
    for entry in binary.search_path:
        folder = Path(entry.replace("$ORIGIN", str(path.parent))).resolve()
        if entry.startswith("$ORIGIN") and folder.is_relative_to(tree):
            folders.append(folder)
        else:
            faults.append(f"searches '{entry}', which does not move with the tree")

    # Every library but the program's own is loaded into users' processes.
    is_in_process = path.is_relative_to(tree / "lib") and path.parent != tree / BUNDLED
    found = {}
    for name in binary.needed:
        if GLIBC.fullmatch(name):
            continue
        places = [folder / name for folder in folders if (folder / name).exists()]
        if is_in_process and not name.startswith("libstrait"):
            faults.append(f"would bring {name} into the user's process")
        elif places:
            found[name] = read_binary(places[0])
        else:
            faults.append(f"needs {name}, which is not in the tree")

    for library, version in binary.needed_versions:
        if GLIBC.fullmatch(library):
            number = re.fullmatch(r"GLIBC_([\d.]+)", version)
            if not number or numbers(number[1]) > numbers(glibc):
                faults.append(f"needs {version} of {library}, which glibc {glibc} lacks")
        elif library in found and version not in found[library].versions:
            faults.append(f"needs {version} of {library}, which the tree's copy lacks")
    return faults


def main() -> int:
    tree, glibc = Path(sys.argv[1]).resolve(), sys.argv[2]
    binaries = binaries_in(tree)
    faults = [
        f"{path.relative_to(tree)} {fault}" for path in binaries for fault in faults_of(path, tree, glibc)
    ]
    if not binaries:
        faults.append(f"{tree} has no program or library")
    print("\n".join(faults) or f"{len(binaries)} files need only glibc {glibc}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

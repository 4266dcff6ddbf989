"""Copies into an installed tree the libraries that its program needs, and the licences of all it carries.

usage: bundle.py TREE TOOLCHAIN BORROWED DEBIAN_PACKAGE...
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from check_tree import BUNDLED, GLIBC, binaries_in, read_binary

# The conda-forge packages that are linked statically, so that no file of theirs is seen here.
STATIC = {"yaml", "zstd", "libstdcxx", "libgcc"}
COMMON_LICENCES = Path("/usr/share/common-licenses")


def copy_libraries(program: Path, folders: list[Path], destination: Path) -> list[Path]:
    """Returns the originals."""
    destination.mkdir()
    originals = []
    wanted = read_binary(program).needed
    while wanted:
        name = wanted.pop()
        if GLIBC.fullmatch(name) or (destination / name).exists():
            continue
        places = [folder / name for folder in folders if (folder / name).exists()]
        if not places:
            sys.exit(f"{program} needs {name}, which the toolchain lacks")
        originals.append(places[0].resolve())
        subprocess.run(["strip", "--strip-unneeded", "-o", destination / name, places[0]], check=True)
        wanted += read_binary(places[0]).needed
    return originals


def copy_conda_licences(package: dict[str, Any], folder: Path) -> str:
    information = Path(package["extracted_package_dir"]) / "info"
    if (information / "licenses").is_dir():
        shutil.copytree(information / "licenses", folder / package["name"])
    elif "GCC-exception" in package["license"]:
        # These have the exception among their files, and not the licence that it amends.
        shutil.copytree(information.parent / "share/licenses", folder / package["name"])
        shutil.copy(COMMON_LICENCES / "GPL-3", folder / package["name"])
    elif package["license"] != "blessing":  # SQLite is in the public domain, and has no file
        sys.exit(f"{information}/licenses is missing. Remove the toolchain's folder, to set it up again.")
    home = json.loads((information / "about.json").read_text()).get("home", "")
    return "{name} {version} (conda-forge, build {build}; {license}) ".format_map(package) + str(home)


def copy_debian_licences(package: str, folder: Path) -> str:
    (folder / package).mkdir()
    notice = Path(shutil.copy(f"/usr/share/doc/{package}/copyright", folder / package))
    for name in re.findall(rf"{COMMON_LICENCES}/([\w.-]*\w)", notice.read_text()):
        if (COMMON_LICENCES / name).is_file():
            shutil.copy(COMMON_LICENCES / name, folder / package)
    query = ["dpkg-query", "--show", "--showformat=${Package} ${Version} (Debian) ${Homepage}", package]
    return subprocess.check_output(query, text=True)


def main() -> None:
    tree, toolchain, borrowed = (Path(word).resolve() for word in sys.argv[1:4])
    program = tree / "bin/strait"
    originals = copy_libraries(
        program, [toolchain / "lib", *borrowed.glob("lib/*-linux-gnu")], tree / BUNDLED
    )

    # The compiler adds its own folder to every search path. RPATH, unlike RUNPATH, wins over the older C++
    # library that a cluster's modules put in LD_LIBRARY_PATH.
    for path in binaries_in(tree):
        search = f"$ORIGIN/../{BUNDLED}" if path == program else "$ORIGIN"
        subprocess.run([toolchain / "bin/patchelf", "--force-rpath", "--set-rpath", search, path], check=True)

    folder = tree / "share/doc/strait/licenses"
    folder.mkdir()
    lines = [copy_debian_licences(package, folder) for package in sys.argv[4:]]
    for record in toolchain.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        if package["name"] in STATIC or any(toolchain / file in originals for file in package["files"]):
            lines.append(copy_conda_licences(package, folder))
    heading = (
        f"Strait carries code of these packages, compiled in or in {BUNDLED}. Their licences\n"
        "are in the folders here. Their source is with the distribution named, under the same version.\n\n"
    )
    (folder / "README").write_text(heading + "".join(line.strip() + "\n" for line in sorted(lines)))


if __name__ == "__main__":
    main()

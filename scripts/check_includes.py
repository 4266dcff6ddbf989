"""Checks that each folder of src/ includes only the folders that docs/architecture.md allows it."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def allowed_folders() -> dict[str, set[str]]:
    """Reads the table's rows, and adds what the named folders may use in turn."""
    table = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| `([\w/]+)/[^|/]*/?` \|[^|]*\| ([^|]*) \|$", table, re.MULTILINE)
    paths = {Path(folder).name: folder for folder, _ in rows}
    allowed = {
        folder: {folder, *(paths[name] for name in re.findall(r"\w+", uses) if name != "nothing")}
        for folder, uses in rows
    }
    for _ in allowed:
        for uses in allowed.values():
            uses.update(*(allowed[folder] for folder in list(uses)))
    return allowed


def main() -> int:
    allowed = allowed_folders()

    def folder_of(path: Path) -> str:
        return next((str(parent) for parent in path.parents if str(parent) in allowed), str(path.parent))

    faults = []
    for path in sorted((ROOT / "src").glob("*/**/*")):
        if path.suffix not in (".h", ".cpp"):
            continue
        folder = folder_of(path.relative_to(ROOT / "src"))
        for included in re.findall(r'^#include "(\w+/[^"]*)', path.read_text(), re.MULTILINE):
            if (used := folder_of(Path(included))) not in allowed.get(folder, set()):
                faults.append(f"{path.relative_to(ROOT)}: {folder}/ may not use {used}/")
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

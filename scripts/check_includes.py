"""Checks that each folder of src/ includes only the folders that docs/architecture.md allows it."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def allowed_folders() -> dict[str, set[str]]:
    """Reads the table's rows, and adds what the named folders may use in turn."""
    table = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| `(\w+)/[^|]*\|[^|]*\| ([^|]*) \|$", table, re.MULTILINE)
    allowed = {folder: {folder, *re.findall(r"\w+", uses)} for folder, uses in rows}
    for _ in allowed:
        for uses in allowed.values():
            uses.update(*(allowed.get(folder, set()) for folder in list(uses)))
    return allowed


def main() -> int:
    allowed = allowed_folders()
    faults = []
    for path in sorted((ROOT / "src").glob("*/**/*")):
        if path.suffix not in (".h", ".cpp"):
            continue
        folder = path.relative_to(ROOT / "src").parts[0]
        for used in re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE):
            if used not in allowed.get(folder, set()):
                faults.append(f"{path.relative_to(ROOT)}: {folder}/ may not use {used}/")
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

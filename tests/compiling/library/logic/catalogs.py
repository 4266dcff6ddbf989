"""Plans libraries from logic, and reads their catalogs with Python's own msgpack and YAML libraries."""

import shutil
from pathlib import Path

import msgpack
import yaml

from support.tools import BUILD, run

# The targets of Tensile's own catalogs.
EIGHT = "gfx803,gfx900,gfx906:xnack-,gfx908:xnack-,gfx90a:xnack+,gfx90a:xnack-,gfx942,gfx1030"

LOGIC = """\
- {MinimumRequiredVersion: 4.33.0}
- aldebaran
- gfx90a
- [Device 0050]
- DataType: 0
  TransposeA: false
  TransposeB: true
  UseBeta: true
- - DepthU: 8
    ThreadTile: [4, 2]
    WorkGroup: [16, 16, 1]
  - DepthU: 16
    ThreadTile: [2, 2]
    WorkGroup: [16, 16, 1]
- [2, 3, 0, 1]
- - - [512, 256, 2, 128]
    - [0, 70.5]
  - - [32, 64, 1, 16]
    - [1, 0.25]
- null
"""


def changed(*pairs, text=LOGIC):
    for old, new in zip(pairs[::2], pairs[1::2]):
        assert old in text
        text = text.replace(old, new, 1)
    return text


def write_logic(files):
    shutil.rmtree("logic", ignore_errors=True)
    for name, text in files.items():
        path = Path("logic", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


def load(path):
    if path.suffix == ".yaml":
        return yaml.load(path.read_bytes(), yaml.CSafeLoader)
    return msgpack.unpackb(path.read_bytes())


class Library:
    def __init__(self, targets="gfx90a", layout="merged", encoding="msgpack", logic="logic", out="out"):
        shutil.rmtree(out, ignore_errors=True)
        result = run(BUILD / "tests/write_catalogs", logic, out, targets, layout, encoding)
        self.warnings = result.stderr.splitlines()
        self.kernels = {words[0]: words[2:] for words in map(str.split, result.stdout.splitlines())}
        self.catalogs = {path.name: load(path) for path in Path(out).iterdir()}


def catalog_of(text):
    write_logic({"a.yaml": text})
    library = Library()
    assert not library.warnings
    return library.catalogs["TensileLibrary.dat"]


def error_of(text):
    write_logic({"a.yaml": text})
    return run(BUILD / "tests/write_catalogs", "logic", "out", "gfx90a", "merged", "msgpack", status=1).stderr


def leaves(node, path=()):
    """Each Matching or Placeholder node, in the order of trial, after the tests that lead to it."""
    if "rows" in node:
        for row in node["rows"]:
            yield from leaves(row["library"], (*path, row["predicate"]))
    elif "map" in node:
        for operation, library in node["map"].items():
            yield from leaves(library, (*path, operation))
    else:
        yield path, node


def tiles(catalog):
    mappings = [solution["sizeMapping"] for solution in catalog["solutions"]]
    return [(*mapping["macroTile"][:2], mapping["depthU"]) for mapping in mappings]

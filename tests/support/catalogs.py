"""Writes small catalogs in Tensile's format, with no help from the builder."""

import json
import struct
from pathlib import Path

NN = "Contraction_l_Ailk_Bljk_Cijk_Dijk"


def msgpack(value):
    def head(small_tag, limit, large_tag):
        return (
            bytes([small_tag + len(value)])
            if len(value) < limit
            else struct.pack(">BI", large_tag, len(value))
        )

    if isinstance(value, bool):
        return b"\xc3" if value else b"\xc2"
    if isinstance(value, int):
        return struct.pack("b", value) if -32 <= value < 128 else struct.pack(">Bq", 0xD3, value)
    if isinstance(value, float):
        return struct.pack(">Bd", 0xCB, value)
    if isinstance(value, str):
        value = value.encode()
        return head(0xA0, 32, 0xDB) + value
    if isinstance(value, dict):
        return head(0x80, 16, 0xDF) + b"".join(msgpack(key) + msgpack(item) for key, item in value.items())
    return head(0x90, 16, 0xDD) + b"".join(map(msgpack, value))


def predicate(name, value=None, index=None):
    members = {"type": name, "value": value, "index": index}
    return {key: member for key, member in members.items() if member is not None}


TRUE, FALSE = predicate("TruePred"), predicate("FalsePred")


def solution(index, when=TRUE, task=TRUE, types=("Float", "Float"), problem_type=None, **size_mapping):
    """Its kernel is named k<index>."""
    return {
        "name": f"k{index}",
        "index": index,
        "hardwarePredicate": TRUE,
        "problemPredicate": when,
        "taskPredicate": task,
        "debugKernel": False,
        "problemType": {
            "operationIdentifier": NN,
            **dict(zip(("aType", "bType", "cType", "dType"), (types[0], types[0], types[1], types[1]))),
            "useBeta": True,
            "highPrecisionAccumulate": False,
            **(problem_type or {}),
        },
        "sizeMapping": {
            "workGroup": [16, 8, 1],
            "macroTile": [64, 32, 1],
            "depthU": 8,
            "staggerU": 32,
            "globalSplitU": 1,
            "sourceKernel": True,
            **size_mapping,
        },
    }


def single(index):
    return {"type": "Single", "index": index}


def rows(*pairs, kind="Problem"):
    return {"type": kind, "rows": [{"predicate": when, "library": node} for when, node in pairs]}


def table(distance, *entries):
    """An entry is a key, an index and a speed."""
    names = ["FreeSizeA", "FreeSizeB", *(["BatchSize"] if distance == "Equality" else []), "BoundSize"]
    return {
        "type": "Matching",
        "distance": distance,
        "properties": [predicate(name, index=0) for name in names],
        "table": [{"key": key, "index": index, "speed": speed} for key, index, speed in entries],
    }


def write_catalog(path, solutions, node=None, **members):
    """By default the first solution that fits is chosen."""
    path = Path(path)
    path.parent.mkdir(exist_ok=True, parents=True)
    node = node or rows(*((TRUE, single(each["index"])) for each in solutions))
    catalog = {"solutions": solutions, "library": node, **members}
    path.write_bytes(json.dumps(catalog, indent=1).encode() if path.suffix == ".yaml" else msgpack(catalog))
    return path


def write_lazy(folder, processor, shard, solutions, extension="dat"):
    write_catalog(
        f"{folder}/TensileLibrary_lazy_{processor}.{extension}", [], predicate("Placeholder", shard)
    )
    return write_catalog(f"{folder}/{shard}.{extension}", solutions)

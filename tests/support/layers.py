"""What the tests of UCX and OpenSHMEM share."""

import contextlib
import re
import sqlite3
from pathlib import Path

from support.tools import BUILD, STRAIT, run


def calls_with_arguments(folder, layer):
    """[(name, {argument: value})] of all ranks, in the order that they began, as rocpd has them."""
    path = Path(folder) / "arguments.db"
    if not path.exists():
        run(STRAIT, "export", folder, "--format", "rocpd", "-o", path)
    with contextlib.closing(sqlite3.connect(path)) as database:
        regions = database.execute(
            "select id, name from regions where category = ? order by start, id", [layer]
        )
        calls = {region: (name, {}) for region, name in regions}
        for region, name, value in database.execute(
            "select r.id, a.name, a.value from rocpd_arg a join rocpd_region r using (event_id)"
        ):
            if region in calls and name not in ("call_site", "result"):
                calls[region][1][name] = int(value, 0) if re.match(r"-?\d", value) else value
    return list(calls.values())


def exports_of(layer):
    """The names that a probe replaces. It must need only libc, and have no data that a constructor sets."""
    probe = BUILD / f"lib/strait/libstrait-{layer}.so"
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", probe).stdout)
    assert [name for name in needed if not name.startswith(("ld-linux", "libstrait-"))] == ["libc.so.6"]
    assert "_GLOBAL__sub_I" not in run("nm", probe).stdout
    names = set(run("nm", "--dynamic", "--defined-only", "--just-symbols", probe).stdout.split()) - {"STRAIT"}
    names = {name for name in names if not name.startswith("strait_wrappers_")}
    return {name.removesuffix("@STRAIT") for name in names}

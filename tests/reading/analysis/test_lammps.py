"""A recording of `lmp -in in.slab` on two ranks of a busy machine, beside LAMMPS's own timing of that run."""

import re

from pytest import approx

from support.tools import ROOT, Report

FIXTURE = ROOT / "tests/fixtures/lammps"


def section_ns(name):
    """The least, mean and most time of a rank."""
    row = re.search(rf"^{name} +\|(.*?)\|(.*?)\|(.*?)\|", (FIXTURE / "timing.txt").read_text(), re.MULTILINE)
    return [float(seconds) * 1e9 for seconds in row.groups()]


def test_sync_is_the_time_in_barriers():
    least, _, most = section_ns("Sync")
    barriers = [call["time_ns"] for call in Report(FIXTURE)["calls"] if call["name"] == "MPI_Barrier"]
    assert barriers == approx([least, most], rel=0.03)


def test_the_rank_with_the_atoms_is_blamed_for_their_forces():
    report = Report(FIXTURE)
    least, mean, most = section_ns("Pair")
    costs = {f["rank"]: f["cost_ns"] for f in report["findings"] if f["name"] == "MPI_Barrier"}
    assert (report["findings"][0]["id"], report["findings"][0]["rank"]) == ("collective_imbalance", 0)
    assert costs == {0: approx(most - least, rel=0.03)}
    # Each rank was also late whenever the other had the core.
    assert "held inside MPI" in report["unknowns"][0]
    assert report["efficiency"]["load_balance"] == approx(mean / most, abs=0.01)

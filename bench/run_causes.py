#!/usr/bin/env python3
"""Runs Debian's LAMMPS, GROMACS and Quantum ESPRESSO with an uneven and an even input, on two ranks, and
compares the cause that Strait names with the program's own timers. The machine should be quiet."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from jobs import BENCH, ENVIRONMENT, open_mpi
from run_findings import TOLERANCE, make_parser

INPUTS = BENCH / "causes"
MPIRUN = "-n 2 --bind-to core --mca plm_rsh_agent false --mca btl self,vader --mca oob_tcp_if_include lo"


@dataclass(frozen=True)
class Timed:
    """What a program's own timers say of rank 0, which always has more work."""

    timer: str
    function: str  # a regular expression for the code that the timer measures
    excess_ns: int


@dataclass(frozen=True)
class Application:
    prepare: Callable[[bool], list[str]]  # takes whether the work is even, and gives the command
    read_timers: Callable[[str, str], Timed]  # takes the output, and the function that Strait names


def run(*command: str | Path) -> str:
    environment = ENVIRONMENT | {"OMP_NUM_THREADS": "1", "GMX_MAXBACKUP": "-1"}
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def numbers_in(text: str, pattern: str) -> list[float]:
    return [float(number) for number in re.findall(r"[\d.]+\d", re.findall(pattern, text, re.MULTILINE)[0])]


def prepare_lammps(is_even: bool) -> list[str]:
    return ["lmp", "-in", "slab.lammps", "-var", "left", "17" if is_even else "13"]


def read_lammps(output: str, _named: str) -> Timed:
    least, _, most, *_ = numbers_in(output, r"^Pair +\|.*")
    return Timed("Pair", "LAMMPS_NS::PairLJCut::compute", round((most - least) * 1e9))


def prepare_gromacs(is_even: bool) -> list[str]:
    """The water fills the box, or lies mostly in the half of a longer one that rank 0 has."""
    run("gmx", *"genconf -f /usr/share/gromacs/top/spc216.gro -nbox 3 2 2 -o slab.gro".split())
    length = 5.58618 if is_even else 16
    run("gmx", *f"editconf -f slab.gro -box {length} 3.72412 3.72412 -center 6 1.86 1.86 -o box.gro".split())
    run("gmx", *"grompp -f water.mdp -p water.top -c box.gro".split())
    return "gmx_mpi mdrun -dd 2 1 1 -dlb no -npme 0 -notunepme -noconfout".split()


def read_gromacs(_output: str, _named: str) -> Timed:
    """The log has the mean time of the ranks, and by how much the slower is above it."""
    log = Path("md.log").read_text()
    mean, *_ = numbers_in(log, r"^ Force +2 +1 +\d+(.*)")
    [percent] = numbers_in(log, r"Average load imbalance:.*")
    return Timed("Force", "nbnxm_kernel_.*", round(2 * mean * percent / 100 * 1e9))


def prepare_espresso(is_even: bool) -> list[str]:
    """The k-points are alike by symmetry, so each takes the same time."""
    points = ["0.25 0 0 1", "0 0.25 0 1", "0 0 0.25 1"][: 2 if is_even else 3]
    Path("pw.in").write_text("\n".join([Path("silicon.pwscf").read_text() + str(len(points)), *points, ""]))
    return "pw.x -nk 2 -in pw.in".split()


def first_text_used_by(program: str, start: int, wanted: dict[str, float]) -> str | None:
    """pw.x has no symbols, but a routine passes its own name to start_clock, so its code gives it away."""
    image = Path(program).read_bytes()
    code = run("objdump", "-d", f"--start-address={start}", f"--stop-address={start + 0x2000}", program)
    for address in re.findall(r"lea .*%rdi +# (?:0x)?([0-9a-f]+)", code):
        if names := [name for name in wanted if image.startswith(name.encode(), int(address, 16))]:
            return max(names, key=len)
    return None


def read_espresso(output: str, named: str) -> Timed:
    """Only rank 0 prints its timers. Those of the band solver nest, and any that has half of it is right."""
    timers = {name: float(time) for name, time in re.findall(r"(\w+) +: .* ([\d.]+)s WALL", output)}
    start = re.fullmatch(r"pw\.x\+(0x\w+)", named)
    timer = start and first_text_used_by(shutil.which("pw.x") or "pw.x", int(start[1], 16), timers)
    if not timer or not timers["c_bands"] / 2 <= timers[timer] <= timers["c_bands"]:
        return Timed("c_bands", "c_bands", round(timers["c_bands"] / 2 * 1e9))
    return Timed(timer, re.escape(named), round(timers[timer] / 2 * 1e9))


APPLICATIONS = {
    "lammps": Application(prepare_lammps, read_lammps),
    "gromacs": Application(prepare_gromacs, read_gromacs),
    "espresso": Application(prepare_espresso, read_espresso),
}


def record(strait: Path, command: list[str], output: str) -> tuple[str, list[Any]]:
    """What the program prints, and those of Strait's findings that name a function."""
    recorder = [str(strait), "run", "-o", output, "--output-format", "raw", "--"]
    printed = run(open_mpi("mpirun"), *MPIRUN.split(), *recorder, *command)
    findings = json.loads(run(strait, "report", output, "--json"))["findings"]
    return printed, [finding for finding in findings if finding["cause"] and finding["cause"]["function"]]


def check(strait: Path, name: str, fixtures: Path | None) -> bool:
    application = APPLICATIONS[name]
    _, left = record(strait, application.prepare(True), f"{name}-even")
    printed, found = record(strait, application.prepare(False), name)
    top = found[0] if found else {"rank": None, "cost_ns": 0, "cause": {"function": "nothing"}}
    named = top["cause"]["function"]
    timed = application.read_timers(printed, named)
    if fixtures:
        for output in (name, f"{name}-even"):
            shutil.rmtree(fixtures / output, ignore_errors=True)
            shutil.copytree(f"{output}/recording", fixtures / output / "recording")
        (fixtures / name / "expected.json").write_text(json.dumps(asdict(timed)) + "\n")

    error = top["cost_ns"] / timed.excess_ns - 1
    faults = [f"the even run has {finding['cause']['function']}" for finding in left]
    if top["rank"] != 0 or not re.fullmatch(timed.function, named):
        faults.append(f"that is not {timed.function} on rank 0")
    if abs(error) > TOLERANCE:
        faults.append(f"the cost is more than {TOLERANCE:.0%} out")
    verdict = f"MISSED: {', '.join(faults)}" if faults else "met"
    times = f"{timed.excess_ns / 1e6:10.1f}{top['cost_ns'] / 1e6:10.1f}{error:+8.1%}"
    print(f"{name:10}{timed.timer:10}{times}  {named}: {verdict}", flush=True)
    return not faults


def main() -> int:
    options = make_parser(__doc__, APPLICATIONS).parse_args()
    fixtures = options.store and options.store.resolve()
    strait = options.strait.resolve()
    print(f"{'':10}{'timer':10}{'its ms':>10}{'found':>10}{'error':>8}")
    with tempfile.TemporaryDirectory(prefix="causes-") as folder:
        shutil.copytree(INPUTS, folder, dirs_exist_ok=True)
        os.chdir(folder)
        met = [check(strait, name, fixtures) for name in options.only or APPLICATIONS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

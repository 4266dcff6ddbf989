"""rocprof-sys-run, -sample and -avail have rocprofiler-systems' defaults and file names."""

import csv
import json
import re
from pathlib import Path

import pytest

from recording.launch.jobs import names, ring, rounds, settings
from support.stacks import MPICH_4
from support.tools import COMPAT, Report, run

RUN, SAMPLE, AVAIL = (COMPAT / f"rocprof-sys-{name}" for name in ("run", "sample", "avail"))


@pytest.mark.parametrize(
    "command",
    [[*MPICH_4.launcher, "-n", 2, SAMPLE, "--"], [RUN, "--", *MPICH_4.launcher, "-n", 2]],
    ids=["sample", "run"],
)
def test_default_folder_and_files(command):
    run(*command, ring(), 3, env={"ROCPROFSYS_PROFILE": "ON"})
    [folder] = Path("rocprofsys-ring-output").iterdir()
    assert re.fullmatch(r"\d{4}-\d\d-\d\d_\d\d\.\d\d", folder.name)
    per_rank = ["metadata-{}.json", "perfetto-trace-{}.proto", "wall_clock-{}.json", "wall_clock-{}.txt"]
    if SAMPLE in command:
        per_rank += [
            f"sampling_{clock}_clock-{{}}.{form}" for clock in ("wall", "cpu") for form in ("json", "txt")
        ]
        per_rank += ["sampling-{}.folded"]
    assert set(names(folder)) == {"merged.proto", "recording"} | {
        name.format(rank) for name in per_rank for rank in (0, 1)
    }
    metadata = json.loads((folder / "metadata-1.json").read_text())
    assert metadata["rocprofiler-systems"]["metadata"]["rank"] == 1
    assert rounds(Report("rocprofsys-ring-output"), 1) == 3


def test_filtered_rank_writes_no_files():
    run(
        *MPICH_4.mpirun(2),
        SAMPLE,
        "--rank-filter-output",
        "1",
        "--output-format",
        "rocpd",
        "--",
        "--",
        ring(),
        1,
    )
    [folder] = Path("rocprofsys-ring-output").iterdir()
    assert names(folder) == ["metadata-1.json", "recording", "rocpd-1.db"]


def test_output_flag_takes_a_prefix_and_foreign_flags_are_skipped():
    result = run(
        RUN,
        "-o",
        "out",
        "my-",
        "-f",
        "50",
        "-H",
        "-I",
        "mpip",
        "ompt",
        "--",
        ring(),
        1,
        env={"ROCPROFSYS_TIME_OUTPUT": "OFF", "ROCPROFSYS_USE_PID": "OFF"},
    )
    assert names("out") == ["my-metadata.json", "my-perfetto-trace.proto", "recording"]
    assert "ignored: -I" in result.stderr


def test_avail_lists_settings_with_their_rocm_defaults():
    assert run(AVAIL, "-r", "use_pid|output_path").stdout == (
        "ROCPROFSYS_OUTPUT_PATH = rocprofsys-%tag%-output\nROCPROFSYS_USE_PID = true\n"
    )
    rows = csv.DictReader(run(AVAIL, "-S", "--csv").stdout.splitlines())
    assert [row["name"] for row in rows] == [f"ROCPROFSYS_{name}" for name in settings()]
    assert run(AVAIL, "-C").stdout.split() == ["wall_clock", "cpu_clock", "peak_rss"]
    assert {"%tag%", "$env{NAME}", "%argN_hash%"} < set(run(AVAIL, "--list-keys").stdout.splitlines())


@pytest.mark.parametrize("name", ["saved.cfg", "saved.json", "saved.xml"])
def test_generated_config_reads_back(name):
    chosen = {
        "ROCPROFSYS_OUTPUT_PREFIX": "a #<b> & 'c'-",
        "ROCPROFSYS_TRACE": "OFF",
        "ROCPROFSYS_MAX_SIZE": "2G",
    }
    run(AVAIL, "-G", "saved", "-F", "txt", "json", "xml", env=chosen)
    from_file = {"ROCPROFSYS_CONFIG_FILE": name}
    assert run(AVAIL, env=from_file).stdout.replace(name, "") == run(AVAIL, env=chosen).stdout
    assert "warning" not in run(RUN, "--", ring(), 1, env=from_file).stderr
    assert list(Path().glob("rocprofsys-ring-output/*/*-wall_clock-0.txt"))


def test_generated_config_replaces_nothing_unasked():
    Path("mine.cfg").write_text("precious")
    assert "--force" in run(AVAIL, "-G", "mine.cfg", status=1).stderr
    assert Path("mine.cfg").read_text() == "precious"
    run(AVAIL, "-G", "mine.cfg", "--force")
    assert "ROCPROFSYS_TRACE" in Path("mine.cfg").read_text()


@pytest.mark.parametrize(
    "flag, env, outputs",
    [
        ("--preset=profile-only", {}, "wall_clock.json wall_clock.txt"),
        ("--workload-trace", {"ROCPROFSYS_PROFILE": "OFF"}, "perfetto-trace.proto rocpd.db"),
    ],
)
def test_a_preset_chooses_the_outputs_unless_the_environment_does(flag, env, outputs):
    env = env | {"ROCPROFSYS_TIME_OUTPUT": "OFF", "ROCPROFSYS_USE_PID": "OFF"}
    assert "warning" not in run(RUN, flag, "-o", "out", "--", ring(), 1, env=env).stderr
    assert set(names("out")) == {"metadata.json", "recording", *outputs.split()}


def test_what_a_preset_or_a_runtime_needs_and_strait_lacks_is_named():
    result = run(RUN, "--preset=trace-openmp", "--preset=my.json", "--parallel=mpi,kokkos", "--", "true")
    assert "ignored: USE_OMPT, the preset my.json, 'kokkos' after --parallel" in result.stderr


@pytest.mark.parametrize("level, verbosity", [("error", -1), ("WARN", 0), ("debug", 1)])
def test_the_log_level_is_the_verbosity(level, verbosity):
    listed = run(AVAIL, "-r", "verbose", env={"ROCPROFSYS_LOG_LEVEL": level})
    assert (listed.stdout, listed.stderr) == (f"ROCPROFSYS_VERBOSE = {verbosity}\n", "")


@pytest.mark.parametrize("flags", [[], ["-b", "--label", "file", "--"]])
def test_python_runs_a_script_and_samples_it(flags):
    Path("job.py").write_text(
        "import sys, time\n"
        "def spin():\n"
        "    while time.process_time() < 0.3: sum(range(1000))\n"
        "spin()\n"
        "print(sys.argv[1:])\n"
    )
    env = {"PYTHON_EXECUTABLE": "/usr/bin/python3"}
    result = run(COMPAT / "rocprof-sys-python", *flags, "job.py", "--", "-x", env=env)
    assert result.stdout == "['--', '-x']\n" and ("ignored: -b, --label" in result.stderr) == bool(flags)
    [folded] = Path().glob("rocprofsys-*-output/*/*.folded")
    assert "spin" in folded.read_text()

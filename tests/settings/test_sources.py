"""Flags, variables and config files: how each is read, and which wins."""

from pathlib import Path

import pytest

from recording.launch.jobs import errors, names, run_together, settings, slurm, strait_run, summaries
from support.stacks import MPICH_4
from support.tools import COMPAT, ROOT, STRAIT, query_perfetto, run

# From rocprofiler-systems' "Communication runtime profiling".
DOCUMENTED_EXAMPLE = """\
# Enable all communication runtime profiling
ROCPROFSYS_USE_MPIP = ON
ROCPROFSYS_USE_RCCLP = ON
ROCPROFSYS_USE_UCX = ON
ROCPROFSYS_USE_OPENSHMEM = ON

# Enable tracing and profiling
ROCPROFSYS_TRACE = ON
ROCPROFSYS_PROFILE = ON

# GPU profiling (add rocshmem_api for rocSHMEM GPU PGAS tracing)
ROCPROFSYS_ROCM_DOMAINS = hip_runtime_api,kernel_dispatch,memory_copy,rocshmem_api

# Sampling configuration
ROCPROFSYS_USE_SAMPLING = ON
ROCPROFSYS_SAMPLING_FREQ = 50

# Output configuration
ROCPROFSYS_OUTPUT_PATH = comm-profile-output
ROCPROFSYS_OUTPUT_PREFIX = %tag%/
ROCPROFSYS_USE_PID = OFF

# Additional metrics
ROCPROFSYS_TIMEMORY_COMPONENTS = wall_clock peak_rss

# Verbosity
ROCPROFSYS_VERBOSE = 1
"""
PLAIN = "STRAIT_OUTPUT_PATH = déjà vu\nROCPROFSYS_TRACE = OFF\n"


def read_config(content, **options):
    Path("config").write_bytes(content if isinstance(content, bytes) else content.encode())
    return settings("-c", "config", **options)


@pytest.mark.parametrize(
    "sources, winner", enumerate(["strait-true-output", "file", "rocm", "strait", "flag"])
)
def test_precedence(sources, winner):
    Path("config").write_text("STRAIT_OUTPUT_PATH = file")
    variables = [
        ("ROCPROFSYS_CONFIG_FILE", "config"),
        ("ROCPROFSYS_OUTPUT_PATH", "rocm"),
        ("STRAIT_OUTPUT_PATH", "strait"),
    ]
    strait_run(*["-o", "flag"] * (sources == 4), "true", env=dict(variables[:sources]))
    assert set(names()) == {"config", winner}


def test_later_config_files_win_and_home_files_are_the_default(tmp_path):
    Path(".rocprof-sys.cfg").write_text("ROCPROFSYS_VERBOSE = 1")
    Path("a").write_text("STRAIT_JOB_ID = a\nSTRAIT_MAX_SIZE = 1G")
    Path("b").write_text("STRAIT_JOB_ID = b")
    home = {"HOME": str(tmp_path)}
    assert settings(env=home)["VERBOSE"] == "1"
    named = settings("-c", "a:b", env=home)
    assert (named["JOB_ID"], named["MAX_SIZE"], named["VERBOSE"]) == ("b", "1G", "0")


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("\n", "\r"),
        '# note\n\n  export strait_output_path="déjà vu"  # why\n\tuse_perfetto=no # old name',
        "$first = déjà\n$env:SECOND = vu\nSTRAIT_OUTPUT_PATH = $FIRST $env:SECOND\nSTRAIT_TRACE = $env:GIVEN",
        '{"STRAIT_OUTPUT_PATH": "déjà vu", "STRAIT_TRACE": false}',
        '{"rocprofiler-systems": {"settings": {"ROCPROFSYS_OUTPUT_PATH": {"value": "déjà vu"},'
        ' "ROCPROFSYS_TRACE": {"value": false}}}}',
        '<?xml version="1.0"?><settings>'
        "<ROCPROFSYS_OUTPUT_PATH><value>déjà vu</value></ROCPROFSYS_OUTPUT_PATH>"
        "<STRAIT_TRACE>0</STRAIT_TRACE></settings>",
    ],
    ids=["plain", "windows", "utf-16", "mac", "shell", "variables", "json", "nested json", "xml"],
)
def test_config_forms(content):
    found = read_config(content, env={"GIVEN": "off"})
    assert (found["OUTPUT_PATH"], found["TRACE"]) == ("déjà vu", "false")


def test_tilde_is_the_home_folder():
    found = read_config("STRAIT_OUTPUT_PATH = ~/runs", env={"HOME": "/home/me"})
    assert found["OUTPUT_PATH"] == "/home/me/runs"


def test_config_file_sets_the_programs_environment():
    Path("config").write_text("$env:GREETING = hello")
    assert strait_run("-c", "config", "printenv", "GREETING").stdout == "hello\n"


@pytest.mark.parametrize(
    "content, message",
    [
        ("\nSTRAIT_TRACE ON", "config:2: expected NAME = VALUE"),
        ("STRAIT_TRACE = maybe", "config:1: STRAIT_TRACE: 'maybe' is not ON or OFF"),
        ("STRAIT_FLUSH_INTERVAL = 1,5", "'1,5' is not a number of seconds"),
        ("STRAIT_MAX_SIZE = 5 parsecs", "is not a size"),
        ("STRAIT_OUTPUT_PATH = $HOME/x", "write $env:HOME"),
        ("STRAIT_OUTPUT_PATH = ${HOME}/x", "$env:NAME for the environment"),
        ('STRAIT_OUTPUT_PATH = "open', "closing quote"),
        ('{"STRAIT_TRACE": ', "config: parse error"),
        ("<settings><a></settings>", "config: "),
        (None, "cannot read the config file config"),
    ],
)
def test_bad_config_names_the_place_and_the_cause(content, message):
    if content:
        Path("config").write_text(content)
    assert message in errors(strait_run("-c", "config", "touch", "ran", status=2).stderr)[0]
    assert "ran" not in names()


def test_documented_example_as_written():
    """MPICH runs over UCX."""
    Path("comm-profile.cfg").write_text(DOCUMENTED_EXAMPLE)
    program = MPICH_4.compile(ROOT / "tests/recording/probes/sampling/programs/with_mpi.c")
    command = [*MPICH_4.mpirun(2), COMPAT / "rocprof-sys-sample", "--", program]
    said = run(*command, env={"ROCPROFSYS_CONFIG_FILE": "comm-profile.cfg", "MPIR_CVAR_NOLOCAL": "1"}).stderr
    assert "warning" not in said and "recording process" in said
    [folder] = Path("comm-profile-output").glob("*/with_mpi")
    components = ["peak_rss", "sampling_cpu_clock", "sampling_wall_clock", "wall_clock"]
    assert set(names(folder)) == {"metadata.json", "perfetto-trace.proto", "sampling.folded"} | {
        f"{component}.{form}" for component in components for form in ("json", "txt")
    }
    nested, sampled = query_perfetto(
        folder / "perfetto-trace.proto",
        """select count(distinct s.track_id) from slice s join slice p on s.parent_id = p.id
           where s.category = 'ucx' and p.category = 'mpi' and p.name = 'MPI_Sendrecv'""",
        "select count(distinct track_id) from slice where category = 'sampling' and name = 'compute'",
    )
    assert nested == sampled == [(2,)]


@pytest.mark.parametrize(
    "typed, meant", [("STRAIT_OUTPUT_PAHT", "STRAIT_OUTPUT_PATH"), ("ROCPROFSYS_TRCE", "ROCPROFSYS_TRACE")]
)
def test_misspelt_setting_gets_a_suggestion_and_the_program_runs(typed, meant):
    assert (
        f"{typed} is not a setting, and is ignored. Did you mean {meant}?"
        in strait_run("true", env={typed: "1"}).stderr
    )


def test_what_we_lack_gets_one_warning_for_the_job():
    lacking = {"ROCPROFSYS_USE_KOKKOSP": "ON", "ROCPROFSYS_PAPI_EVENTS": "x"}
    inside = "".join(
        run_together(
            [slurm(rank, 4) | lacking for rank in range(4)], STRAIT, "run", "--cpus", "0", "1", "--", "true"
        )
    )
    outside = strait_run("--cpus", "0", "1", "--", *MPICH_4.mpirun(4), "true", env=lacking).stderr
    for said in (inside, outside):
        [warning] = [line for line in said.splitlines() if "warning" in line]
        assert all(name in warning for name in [*lacking, "--cpus"])


@pytest.mark.parametrize("level", [-1, 0, 1, 2])
def test_verbosity(level):
    said = strait_run("-v", level, "true").stderr
    shown = [summaries(said) == 1, "recording process" in said, "STRAIT_VERBOSE = " in said]
    assert shown == [level >= 0, level >= 1, level >= 2]
    assert bool(said) == (level >= 0)


def test_settings_command_lists_values_and_their_source():
    listing = run(STRAIT, "settings", "rank_filter", env={"ROCPROFSYS_RANK_FILTER_LOGS": "0"}).stdout
    assert [line for line in listing.splitlines() if line.startswith("STRAIT_")] == [
        "STRAIT_RANK_FILTER_OUTPUT = ",
        "STRAIT_RANK_FILTER_LOGS = 0",
        "STRAIT_RANK_FILTER_ID = ",
    ]
    assert listing.count("set by the environment") == 1
    table = run(STRAIT, "settings", "--markdown").stdout
    first_column = [line.split("`")[1] for line in table.splitlines()[2:]]
    assert first_column == [f"STRAIT_{name}" for name in settings()]

"""OpenSHMEM programs, with Debian's Open MPI and conda-forge's."""

import collections
import dataclasses
import functools
import re
import tempfile
from pathlib import Path

import pytest

from support.layers import calls_with_arguments, exports_of
from support.native import DOUBLES, build_library, build_program, record
from support.stacks import OPEN_MPI_4, OPEN_MPI_5, program_folder
from support.tools import BUILD, COMPAT, CONDA, STRAIT, Report, query_perfetto, require, run

PROGRAMS = Path(__file__).with_name("programs")
RAW = ("--output-format", "raw")
# With its memory hooks, Debian's library crashes at exit.
DEBIAN = dataclasses.replace(
    OPEN_MPI_4, launcher=("oshrun", *OPEN_MPI_4.launcher[1:], "--mca", "memory", "^patcher")
)


def program(name, stack=DEBIAN):
    return stack.compile(PROGRAMS / name, "-loshmem")


def complete_report(folder):
    report = Report(folder)
    assert (report["complete"], report["problems"]) == (True, [])
    return report


@functools.cache
def record_operations(stack, pes):
    folder = Path(tempfile.mkdtemp(dir=program_folder().name)) / "out"
    # On a busy machine a job of conda-forge's oshrun may hang at exit, so that library runs as a single PE.
    launcher = stack.mpirun(pes) if pes > 1 else []
    flags = (*RAW, "--shmem-permit", "all", "--ucx")
    run(*stack.around(), *launcher, STRAIT, "run", "-o", folder, *flags, program("operations.c", stack))
    return folder


PUTS = {
    "putmem": 11,
    "int_put": 12,
    "put128": 32,
    "short_put_nbi": 14,
    "long_iput": 40,
    "float_p": 4,
    "double_p": 8,
    "longdouble_p": 16,
    "long_p": 8,
    "ctx_putmem_nbi": 17,
    "ctx_double_p": 8,
    "long_atomic_add": 8,
}
GETS = {
    "getmem": 13,
    "get32_nbi": 36,
    "iget64": 48,
    "float_g": 4,
    "double_g": 8,
    "longdouble_g": 16,
    "ctx_long_iget": 32,
    "ctx_double_g": 8,
    "long_atomic_fetch": 8,
}
FETCHES = {"long_atomic_fetch_inc": (8, 8), "long_atomic_compare_swap": (16, 8), "double_atomic_swap": (8, 8)}
OTHERS = """init finalize my_pe n_pes malloc free quiet ctx_create ctx_quiet ctx_destroy barrier_all set_lock
            clear_lock long_wait_until""".split()


@pytest.mark.parametrize("stack, pes", [(DEBIAN, 3), (OPEN_MPI_5, 1)], ids=str)
def test_counts_bytes_and_traffic(stack, pes):
    report = complete_report(record_operations(stack, pes))
    assert report["ranks"] == pes and report["recorded"][0]["library"].startswith("OpenSHMEM 1.")
    traffic = {}
    for pe in range(pes):
        expected = {name: (0, 0) for name in OTHERS} | FETCHES
        expected |= {name: (size, 0) for name, size in PUTS.items()}
        expected |= {name: (0, size) for name, size in GETS.items()}
        for name in [*PUTS, *GETS, *FETCHES]:
            for size, pair in zip(expected[name], [(pe, (pe + 1) % pes), ((pe + 1) % pes, pe)]):
                messages, total = traffic.get(pair, (0, 0))
                traffic[pair] = (messages + (size != 0), total + size)
        expected |= {
            "broadcast64": (24, 0) if pe == pes // 2 else (0, 24),
            "fcollect32": (20, 20 * pes),
            "collect64": (16, 0),
            "alltoall64": (32 * pes, 32 * pes),
            "double_sum_to_all": (56, 56),
        }
        calls = {name: figures for name, figures in report.calls(pe).items() if not name.startswith("ucp_")}
        assert calls.pop("shmem_long_test") == (1000, 0, 0)
        assert calls == {f"shmem_{name}": (1, *sizes) for name, sizes in expected.items()}
    assert report.traffic() == traffic
    assert {pair["layer"] for pair in report["traffic"]} == {"shmem"}


def test_arguments_and_the_ucx_calls_inside():
    folder = record_operations(DEBIAN, 3)
    calls = calls_with_arguments(folder, "shmem")
    assert ("shmem_long_iput", {"pe": 2, "bytes": 40, "dest_stride": 3, "source_stride": 2}) in calls
    active_set = {"root": 1, "pe_start": 0, "log_pe_stride": 0, "pe_size": 3}
    active_set |= {"communicator": "SHMEM_TEAM_WORLD", "sequence": 2, "root_pe": 1}
    assert ("shmem_broadcast64", active_set | {"bytes_sent": 24, "bytes_received": 0}) in calls
    assert dict(calls)["shmem_ctx_putmem_nbi"]["context"] != 0
    assert [name for name, _ in calls].count("shmem_long_test") == 3

    became = {
        (row["caller"], row["name"]): (row["count"], row["bytes_sent"], row["bytes_received"])
        for row in Report(folder)["transport"]
        if row["rank"] == 0
    }
    assert became["shmem_long_iput", "ucp_put_nbx"] == (5, 40, 0)
    assert became["shmem_getmem", "ucp_get_nbx"] == (1, 0, 13)
    assert became["shmem_long_atomic_compare_swap", "ucp_atomic_op_nbx"] == (1, 16, 8)


def numbered_calls(folder):
    return [
        (name.removeprefix("shmem_"), fields["communicator"], fields["sequence"], fields.get("root_pe"))
        for name, fields in calls_with_arguments(folder, "shmem")
        if "sequence" in fields
    ]


def test_the_members_of_an_active_set_number_its_collectives_alike():
    DEBIAN.record(4, "out", program("active_sets.c"), env={"STRAIT_SHMEM_REJECT_LIST": "shmem_sync_all"})
    calls = numbered_calls("out")
    sets = {root: communicator for _, communicator, _, root in calls if root is not None}
    assert sets[2] != sets[3]
    assert collections.Counter(calls) == {
        ("barrier_all", "SHMEM_TEAM_WORLD", 1, None): 4,
        ("barrier", "SHMEM_TEAM_WORLD", 3, None): 4,
        **{("barrier", sets[root], 1, None): 2 for root in (2, 3)},
        **{("broadcast64", sets[root], 2, root): 2 for root in (2, 3)},
    }


CATEGORIES = {
    "init": "shmem_init shmem_finalize shmem_n_pes",
    "sync": "shmem_barrier_all",
    "rma": "shmem_putmem shmem_long_put_nbi",
    "collective": "shmem_fcollect64",
    "reduction": "shmem_long_sum_to_all",
    "atomics": "shmem_long_atomic_inc",
    "memory": "shmem_malloc shfree",
}
DEFAULT = "init sync rma collective reduction"


def functions_in(words):
    return {name for word in words.split() for name in CATEGORIES.get(word, word).split()}


@pytest.mark.parametrize(
    "permit, reject, traced",
    [
        (None, None, DEFAULT),
        ("", "", DEFAULT),
        ("all", None, " ".join(CATEGORIES)),
        ("init,sync,rma", None, "init sync rma"),
        ("rma,atomics", None, "rma atomics"),
        ("Collective, MEMORY", None, "collective memory"),
        ("shmem_putmem,reduction", None, "shmem_putmem reduction"),
        ("shmem_put_nbi,shmem_num_pes,shmem_shfree", None, "shmem_long_put_nbi shmem_n_pes shfree"),
        ("long_*", None, "shmem_long_put_nbi reduction atomics"),
        (None, "rma,shmem_barrier_all", "init collective reduction"),
        ("all", "init,memory", "sync rma collective reduction atomics"),
        ("rma", "shmem_putmem", "shmem_long_put_nbi"),
        ("shmem_putmem,sync", "rma", "sync"),
        ("atomics", "all", ""),
    ],
)
def test_permit_and_reject(permit, reject, traced):
    lists = {"ROCPROFSYS_SHMEM_PERMIT_LIST": permit, "ROCPROFSYS_SHMEM_REJECT_LIST": reject}
    env = {name: value for name, value in lists.items() if value is not None}
    result = DEBIAN.record(1, "out", program("categories.c"), env=env)
    assert "warning" not in result.stderr
    assert set(complete_report("out").calls(0)) == functions_in(traced)


def test_a_misspelt_name_gets_a_hint():
    warning = record("out", "true", flags=(*RAW, "--shmem-reject", "shmem_putmen")).stderr
    assert (
        "'shmem_putmen' names no traced OpenSHMEM function or category. Did you mean shmem_putmem?" in warning
    )


@pytest.mark.parametrize(
    "arguments, use_mpi, others",
    [(["old"], "on", set()), (["old", "mpi"], "on", {"MPI_Barrier"}), (["old", "mpi"], "off", set())],
)
def test_a_program_that_leaves_finalising_to_the_library(arguments, use_mpi, others):
    DEBIAN.record(2, "out", program("categories.c"), *arguments, env={"STRAIT_USE_MPIP": use_mpi})
    calls = complete_report("out").calls(1)
    assert set(calls) == functions_in(DEFAULT) - {"shmem_init", "shmem_finalize"} | {"start_pes"} | others
    assert {count for count, _, _ in calls.values()} == {1}


def test_strait_outside_oshrun():
    run(STRAIT, "run", "-o", "out", *RAW, "--", *DEBIAN.mpirun(2), program("categories.c"))
    assert complete_report("out").traffic() == {(0, 1): (2, 16), (1, 1): (2, 16)}


@pytest.mark.parametrize("name, separators", [("sample", 1), ("sample", 2), ("run", 2)])
def test_under_the_rocm_names(name, separators):
    command = [COMPAT / f"rocprof-sys-{name}", *["--"] * separators, program("categories.c")]
    settings = {f"ROCPROFSYS_{setting}": "ON" for setting in ("USE_OPENSHMEM", "TRACE", "PROFILE")}
    run(*DEBIAN.mpirun(2), *command, env=settings)
    [profile] = Path("rocprofsys-categories-output").glob("*/wall_clock-1.txt")
    assert "shmem_putmem" in profile.read_text()
    query = (
        "select max(value) from counter c join track t on t.id = c.track_id where name = 'SHMEM Comm Send'"
    )
    assert query_perfetto(profile.with_name("perfetto-trace-1.proto"), query) == [[(32,)]]


def test_off_under_the_rocm_names_until_asked_for():
    run(*DEBIAN.mpirun(2), COMPAT / "rocprof-sys-run", "-o", "out", "--", program("categories.c"))
    assert complete_report("out")["calls"] == []


def test_teams_and_their_contexts():
    source = DOUBLES / "openshmem_teams.c"
    record("out", build_program(source, "-DPROGRAM", build_library(source, "libteams.so")))
    report = Report("out")
    assert report.traffic() == {(5, 7): (1, 40), (5, 3): (1, 2), (5, 1): (1, 1)}
    calls = report.calls(5)
    assert calls["shmem_int_broadcast"] == (4, 12, 412)
    assert calls["shmem_alltoallsmem"] == (1, 20, 20)
    assert calls["shmem_complexd_sum_reduce"] == (1, 32, 32)

    numbered = numbered_calls("out")
    odd, first, second = (numbered[index][1] for index in (0, 6, 9))
    assert len({odd, first, second}) == 3
    assert numbered == [
        ("int_broadcast", odd, 1, 5),
        ("int_broadcast", odd, 2, 1),
        ("int_broadcast", odd, 3, "unknown"),
        ("alltoallsmem", odd, 4, None),
        ("complexd_sum_reduce", odd, 5, None),
        ("team_split_strided", "SHMEM_TEAM_WORLD", 1, None),
        ("team_sync", first, 1, None),
        ("barrier_all", "SHMEM_TEAM_WORLD", 2, None),
        ("team_split_strided", "SHMEM_TEAM_WORLD", 3, None),
        ("int_broadcast", second, 1, 6),
        ("team_split_strided", "SHMEM_TEAM_WORLD", 4, None),
    ]


def test_a_program_without_these_libraries_does_not_find_them():
    source = PROGRAMS / "optional.c"
    own = build_library(source, "libown.so", "-DAS_LIBRARY")
    optional = build_program(source, own, "-fPIC", "-pie", "-Wl,-z,dynamic-undefined-weak")
    assert record("out", optional, flags=(*RAW, "--ucx")).stdout == "0 0 0 0\npool 108\n1 2 3 4 5 6\n"
    assert Report("out")["calls"] == []


def test_the_table_agrees_with_open_mpi_s_header():
    folder = CONDA / "openmpi5/include"
    require((folder / "shmem.h").exists(), "conda-forge's Open MPI")
    header = run("gcc", "-E", "-P", "-std=c99", f"-I{folder}", folder / "shmem.h").stdout
    declared = {
        name: (result, parameters)
        for result, name, parameters in re.findall(
            r"(\w[\w ]*?[ *]+)(sh\w+|start_pes|\w*_pes?)\s*\(([^()]*)\);", header
        )
    }
    ours = {
        name: (result, parameters)
        for result, name, parameters in re.findall(
            r"\(\d+, ([\w ]+), (\w+), \((.*?)\)",
            (BUILD / "src/recording/probes/shmem/shmem_exports.inc").read_text(),
        )
    }
    assert set(ours) == exports_of("shmem")

    def passed_as(declaration):
        floating = re.search(r"float|(long )?double", declaration)
        return floating[0] if floating and "*" not in declaration else "Word"

    for name in ours.keys() & declared.keys():
        theirs, mine = (
            [passed_as(part) for part in table[name][1].split(",") if part.strip() not in ("", "void")]
            for table in (declared, ours)
        )
        assert passed_as(declared[name][0]) == ours[name][0], name
        # Those without a type get spare words.
        assert mine in (theirs, theirs + ["Word"] * (6 - len(theirs))), name
    untraced = (
        "cache|udcflush|info_|accessible|_ptr|pcontrol|query_|get_team|get_config|translate|signal_fetch"
    )
    missing = {name for name in declared.keys() - ours.keys() if not re.search(untraced, name)}
    assert missing == {"my_pe", "num_pes", "_my_pe", "_num_pes", "shmem_team_my_pe", "shmem_team_n_pes"}


NAMED = {
    "init": "init finalize my_pe n_pes",
    "sync": "quiet fence barrier_all barrier",
    "rma": "putmem getmem putmem_nbi getmem_nbi put32 get64",
    "collective": "broadcast32 collect32 fcollect32 alltoall32",
    "reduction": " ".join(f"long_{name}_to_all" for name in "sum min max and or".split()),
    "atomics": " ".join(f"long_{name}" for name in "set cswap fadd finc add inc swap fetch".split()),
    "memory": "malloc free realloc align shmalloc shfree",
}


@pytest.mark.parametrize("category", NAMED)
def test_each_category_has_the_functions_that_rocprofiler_systems_names(category):
    DEBIAN.record(1, "out", program("named_functions.c"), env={"ROCPROFSYS_SHMEM_PERMIT_LIST": category})
    calls = complete_report("out").calls(0)
    assert {name.removeprefix("shmem_"): count for name, (count, _, _) in calls.items()} == dict.fromkeys(
        NAMED[category].split(), 1
    )

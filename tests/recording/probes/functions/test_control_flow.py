"""A patched program does what it did, however it uses its registers and its stack."""

import ctypes.util
from pathlib import Path

import pytest

from recording.probes.functions.runs import build, callers, counts, instrument, only_on_x86_64, verdicts
from support.tools import require, run

pytestmark = only_on_x86_64


def play(scenario, *flags):
    program = build("control.cpp", "-rdynamic", *flags)
    result = instrument(program, scenario)
    assert result.stdout == run(program, scenario).stdout
    assert result.stdout.endswith("done\n")
    return result


@pytest.mark.parametrize(
    "flags", [(), ("-O0", "-no-pie", "-fno-pie", "-fcf-protection"), ("-static-libstdc++", "-static-libgcc")]
)
def test_exceptions_pass_through_patched_frames(flags):
    assert play("exceptions", *flags).stdout.count("destroyed") == 300
    assert counts().items() >= {"rethrower": 100, "thrower": 300, "step": 100}.items()
    assert callers()["step"] == {"exceptions"}


def test_a_program_that_throws_with_libunwind_is_left_alone():
    require(ctypes.util.find_library("unwind") == "libunwind.so.8", "libunwind8")
    program = build("control.cpp", "-rdynamic")
    result = instrument(program, "exceptions", env={"LD_PRELOAD": "libunwind.so.8"})
    assert result.stdout.count("caught 7") == 100 and "Set LD_PRELOAD=libgcc_s.so.1" in result.stderr
    instrument(program, "exceptions", env={"LD_PRELOAD": "libgcc_s.so.1:libunwind.so.8"}, folder="cured")
    assert counts("cured")["thrower"] == 300


def test_longjmp_ends_the_calls_that_it_leaves():
    play("long_jumps")
    assert counts() == {"main": 1, "long_jumps": 1, "jumper": 300, "step": 100}
    assert callers()["step"] == {"long_jumps"}


def test_threads_that_return_exit_and_are_cancelled():
    assert play("threads").stdout.count("destroyed") == 5
    assert counts() == {"main": 1, "threads": 1, "thread_main": 3, "step": 3000, "waiter": 1, "quitter": 1}


def test_threads_that_call_the_programs_free_as_they_end_leave_no_memory_behind():
    # The sampler keeps the mappings of up to 256 threads for the next ones.
    flags = ("--env", "STRAIT_USE_SAMPLING=off", "-R", "^free$", "^work$")
    result = instrument(build("allocator.c", "-fno-builtin"), flags=flags)
    assert int(result.stdout) < 30
    assert counts()["work"] == 200


def test_calls_from_more_places_than_there_are_detours_are_counted():
    assert "are counted, but their time is their caller's" in instrument(build("sites.c")).stderr
    assert counts() == {"main": 1, "callee": 40000}


def test_tail_calls_nest_and_use_no_stack():
    play("tail_calls")
    found = callers()
    assert (found["pong"], found["ping"], found["step"]) == ({"ping"}, {"pong", "tail_calls"}, {"tail_calls"})


def test_coroutines_move_between_threads():
    play("coroutines")
    assert counts() == {"main": 1, "coroutines": 1, "resume": 10, "generate": 1, "yield": 10, "step": 10}


def test_signal_handlers_on_their_own_stack_disturb_no_call():
    play("signals")
    found = counts()
    assert found.pop("handler") >= 1
    assert found == {"main": 1, "signals": 1, "step": 500000}


def test_fork_and_vfork():
    assert play("forks").stdout == "3\n4\ndone\n"
    assert counts()["step"] == 5


def test_backtrace_has_every_caller():
    assert play("stacks").stdout.startswith("print_stack\nstacks\nmain\n")
    assert counts()["print_stack"] == 1


def test_deep_recursion_is_cut_off_and_says_so():
    assert "more than 48 deep are not recorded" in play("recursion").stderr
    assert counts() == {"main": 1, "recursion": 1, "recurse": 46, "step": 1}


@pytest.mark.parametrize("clock", ["auto", "system"])
def test_arguments_and_results_of_every_kind(clock):
    program = build("registers.c")
    assert instrument(program, flags=("-i", "0", "--clock", clock)).stdout == run(program).stdout
    names = "mix varying extended wide last alignment next_errno relies spares".split()
    assert counts().items() >= dict.fromkeys(names, 20000).items()


@pytest.mark.parametrize("flags", [(), ("-no-pie", "-Wl,--build-id=none")])
def test_first_instructions_are_moved_or_left_alone(flags):
    program = build("entries.c", *flags)
    result = instrument(program, flags=("-i", "0", "--print-available"))
    assert result.stdout.endswith(run(program).stdout)
    moved = "relative branches calls_first calls_import only_jumps sets_carry reads_carry enters_aside"
    assert counts() == dict.fromkeys([*moved.split(), "has_data", "splits"], 3) | {"main": 1, "landing": 12}
    for reason, names in {
        "shorter than a jump": "too_short",
        "a jump leads into its first bytes": "loops_early entered_aside table_leads_back",
        "its first instructions cannot be moved": "counts_down",
        "has no unwind information": "undescribed",
        "depends on its return address": "skips_data jumps_to_skipper asks_for_caller looks_up",
        "not entered by a call": "splits.cold _start",
        "chooses an IFUNC for the loader": "choose",
    }.items():
        for name in names.split():
            assert verdicts(result.stdout)[name] == f"unsafe: {reason}"


def test_sampled_stacks_are_those_of_the_unpatched_program():
    instrument(
        build("spin.c"), flags=("-i", "0", "--env", "STRAIT_USE_SAMPLING=on", "--output-format", "folded")
    )
    assert counts() == {"main": 1, "jumps": 1, "middle": 1, "spin": 1}
    stacks = [line for line in Path("out/sampling.folded").read_text().splitlines() if ";spin" in line]
    assert stacks and all(";main;middle;spin" in stack for stack in stacks)

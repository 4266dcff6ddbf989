"""The flags and outputs of `strait kernel analyze` and `rocprof-compute analyze`."""

import csv
import json
from pathlib import Path

import pytest

from support.kernel_rules import DURATION, amd, analyze, nvidia, result, stalls, traffic
from support.tools import COMPAT, STRAIT, run

ROCM = COMPAT / "rocprof-compute"


def two_kernels(folder="amd", hit=20):
    short = stalls(hit=hit) | traffic(read=1000) | {"Kernel_Name": "short(int, float)"}
    long = stalls(hit=80) | traffic(read=21000) | {"Kernel_Name": "long", "End_Timestamp": 3 * DURATION}
    return amd(short, long | {"GPU_ID": 1}, short, folder=folder)


def dispatches(found):
    return [dispatch["id"] for dispatch in found["dispatches"]]


@pytest.mark.parametrize(
    "flags, selected, hit",
    [
        ([], [0, 1, 2], 40),
        (["-k", 1], [0, 2], 20),
        (["-k", "short(int, float)"], [0, 2], 20),
        (["--kernel=long"], [1], 80),
        (["-d", 0, 1], [0, 1], 50),
        (["--gpu-id", 1], [1], 80),
    ],
)
def test_filters(flags, selected, hit):
    found = result(two_kernels(), *flags)
    assert (dispatches(found), found["metrics"]["l2_hit_pct"]) == (selected, hit)


def test_the_two_names_have_their_own_defaults():
    folder = two_kernels()
    ours, theirs = result(folder), json.loads(run(ROCM, "analyze", "-p", folder, "--json").stdout)
    assert (ours["rules"], ours["findings"][0]["id"]) == ("strait", "bandwidth_limit")
    assert (theirs["rules"], theirs["findings"][0]["id"]) == ("reference", "gl2_cache_efficiency")
    assert "17.1 " not in analyze(folder).stdout
    assert (
        "17.1 " in analyze(folder, "-b", "all").stdout
        and "17.1 " in run(ROCM, "analyze", "-p", folder).stdout
    )


def test_blocks():
    folder = two_kernels()
    found = result(folder, "-b", "3.1.28", "hbm_read_bytes")
    assert (found["status"], found["metrics"]) == ("Skipped", {"l2_hit_pct": 40, "hbm_read_bytes": 23e9})
    tables, both = analyze(folder, "-b", 30).stdout, analyze(folder, "-b", 3, 30).stdout
    assert "30.12.6" in tables and "Guided Analysis" in tables and "Legend" not in tables
    assert "30.12.6" not in both and "Guided Analysis" in both and "Legend" in both
    assert "40.0000" in analyze(folder, "-b", "17.1", "--decimal", 4).stdout


def test_normalisation():
    folder = amd({"TA_FLAT_READ_WAVEFRONTS": 600, "SQ_WAVES": 100})
    counts = [
        result(folder, "-n", unit)["metrics"]["global_read_requests"] for unit in ("per_kernel", "per_wave")
    ]
    assert counts == [600, 6]
    assert "(Normalization: per_wave)" in analyze(folder, "-n", "per_wave").stdout


def test_lists():
    rows = [line.split() for line in analyze(two_kernels(), "--list-stats", "-t", "ms").stdout.splitlines()]
    assert ["0", "1", "3.00", "3.00", "60.0", "long"] in rows and ["2", "0", "1", "1.00"] in rows
    assert "1 more; --list-stats" in analyze("amd", "--max-stat-num", 1).stdout
    assert "l2_hit_pct" in run(ROCM, "analyze", "--list-metrics", "GFX942").stdout
    assert "unknown GPU" in run(ROCM, "analyze", "--list-metrics", "sm_x", status=1).stderr


def test_comparison():
    two_kernels("before"), two_kernels("after", hit=30)
    found = result("before", "-k", 1, "-p", "after", "-k", 0)
    assert (dispatches(found), dispatches(found["compared"][0])) == ([0, 2], [1])
    # Given once, a filter is for both.
    (after,) = result("before", "-p", "after", "-k", 1)["compared"]
    assert (after["path"], after["change_pct"]["l2_hit_pct"]) == ("after", 50)
    text = analyze("before", "-k", 1, "-p", "after").stdout
    assert "3.1.28 L2 hit rate 20.00 30.00 +50.0%" in " ".join(text.split())
    assert "Legend" not in text and "[2] after" in text


def test_csv_has_what_json_has():
    found = result(two_kernels())
    analyze("amd", "--output-format", "csv", "--output-name", "out")
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    metrics = [row for row in rows if row["kind"] == "metric"]
    assert {row["key"]: float(row["value"]) if row["value"] else None for row in metrics} == found["metrics"]
    assert {row["key"]: row["note"] for row in metrics if not row["value"]} == found["unavailable"]
    assert [row["key"] for row in rows if row["kind"] == "finding"] == ["bandwidth_limit"]


def test_csv_says_what_partial_data_lacks():
    *_, status = csv.DictReader(analyze(amd(stalls()), "--output-format", "csv").stdout.splitlines())
    assert status["name"] == "Partial data" and "compute load" in status["note"]


def test_a_kernels_name_stays_text():
    name = '=cmd("a,b")\033[2J\n' + "x" * 300
    folder = amd(traffic(read=7000) | {"Kernel_Name": name})
    assert result(folder)["kernels"][0]["name"] == name
    text = analyze(folder, "--columns", 80).stdout
    assert "\033" not in text and max(map(len, text.splitlines())) == 80
    assert "\033" not in analyze(folder, "--list-stats").stdout
    rows = csv.DictReader(analyze(folder, "--output-format", "csv").stdout.splitlines())
    assert next(rows)["name"].startswith('\'=cmd("a,b")')


@pytest.mark.parametrize(
    "flags, message",
    [
        (["-b", 4], "no block, table or metric '4'"),
        (["-n", "per_thread"], "per_kernel, per_wave"),
        (["-d", "3:5"], "--dispatch takes numbers"),
        (["--rules", "amd"], "strait, reference"),
        (["--output-format", "db"], "txt, csv, json"),
        (["--json", "--output-format", "csv"], "either --json or --output-format"),
        (["-k", ""], "is empty"),
        (["--gui"], "--gui is not supported"),
        (["--specs-correction=max_mclk:1"], "sysinfo.csv"),
        (["--kernal", 1], "Did you mean --kernel?"),
        (["extra"], "'extra' was not expected"),
        (["-p"], "-p needs a value"),
    ],
)
def test_wrong_flags(flags, message):
    assert message in analyze(two_kernels(), *flags, status=2).stderr


def test_flags_of_profiling_are_warned_about():
    assert "--experimental has no effect" in analyze(two_kernels(), "--experimental").stderr


@pytest.mark.parametrize("command", [[STRAIT, "kernel"], [ROCM]], ids=["strait", "rocm"])
def test_commands(command):
    assert "'record' is not a command" in run(*command, "record", "-n", "x", "--", "true", status=2).stderr
    assert "-p PATH" in run(*command, "analyze", status=2).stderr
    assert "--list-stats" in run(*command, "analyze", "--help").stdout
    assert "nowhere" in run(*command, "analyze", "-p", "nowhere", status=1).stderr


@pytest.mark.parametrize("architecture", ["gfx950", "sm_90"])
def test_keys_are_spelled_like_normalization(architecture):
    text = run(ROCM, "analyze", "--list-metrics", architecture).stdout
    assert "lds_utilization_pct" in text and "isation_" not in text


def test_a_small_value_is_not_shown_as_zero():
    text = analyze(amd(traffic(read=0.003)), "-b", 0, "30.14", "-t", "s").stdout
    text = " ".join(text.split())
    assert "HBM read bandwidth 3.0e-03 GB/s" in text and "HBM write bandwidth 0.00 GB/s" in text
    assert "1 1.0e-03 1.0e-03 100.0 " in text


def test_several_recordings_are_listed():
    two_kernels("before"), two_kernels("after tuning")
    assert "Choose one: './after tuning' ./before\n" in analyze(".", status=1).stderr


def test_a_named_file_is_not_replaced_by_its_neighbour():
    original = Path(two_kernels(), "pmc_perf.csv")
    Path("amd/edited.csv").write_bytes(original.read_bytes())
    assert dispatches(result(original)) == [0, 1, 2]
    assert "edited.csv is not read" in analyze("amd/edited.csv", status=1).stderr


@pytest.mark.parametrize("name", ["pmc_perf", "sysinfo"])
def test_the_output_does_not_overwrite_the_recording(name):
    file = Path(two_kernels(), name + ".csv")
    before = file.read_bytes()
    analyze("amd", "--output-format", "csv", "--output-name", f"amd/{name}", status=1)
    assert file.read_bytes() == before


@pytest.mark.parametrize("line", ["==ERROR== ERR_NVGPUCTRPERM", "==WARNING== No kernels were profiled."])
def test_the_log_of_a_failed_ncu_shows_why(line):
    Path("counters.csv").write_text(f"==PROF== Connected to process 1\n{line}\n")
    assert f"counters.csv:2: ncu recorded nothing: {line}" in analyze("counters.csv", status=1).stderr


def test_a_pipe_is_not_called_empty():
    script = '"$0" kernel analyze -p <(cat "$1")'
    assert "is a pipe" in run("bash", "-c", script, STRAIT, nvidia({}), status=1).stderr


def test_a_file_that_is_cut_inside_its_last_number():
    file = Path(amd({}), "pmc_perf.csv")
    text = "Dispatch_ID,Kernel_Name,Counter_Name,Counter_Value\n0,k,TCC_HIT_sum,500\n0,k,TCC_MISS_sum,500\n"
    file.write_text(text)
    assert result("amd")["warnings"] == []
    file.write_text(text[:-2])
    (warning,) = result("amd")["warnings"]
    assert "pmc_perf.csv:3" in warning and "cut short" in warning


def test_a_number_that_tuning_gave_to_another_kernel():
    two_kernels("before")
    amd({"Kernel_Name": "long", "End_Timestamp": 10}, {"Kernel_Name": "short(int, float)"}, folder="after")
    assert "-k 0 is another kernel in after" in analyze("before", "-p", "after", "-k", 0).stderr
    for flags in (["-k", "long"], ["-k", 0, 1]):
        assert analyze("before", "-p", "after", *flags).stderr == ""


def test_a_table_of_block_30_that_is_named_appears_beside_the_chart():
    text = analyze(two_kernels(), "-b", "3", "30", "30.1").stdout
    assert "Memory Chart" in text and "\n30.1 " in text and "\n30.2 " not in text
    assert text.count("Guided Analysis") + text.count("Memory Bandwidth Analysis:") == 1


def test_a_comparison_takes_an_id_that_only_one_vendor_has():
    paths = (
        nvidia({"gpu__time_duration.sum": 9, "lts__t_sectors_lookup_hit.sum": 1, "lts__t_sectors.sum": 4}),
        two_kernels(),
    )
    for (first, second), hits in (paths, ["25.00", "40.00"]), (paths[::-1], ["40.00", "25.00"]):
        lines = analyze(first, "-p", second, "-b", "17.1").stdout.splitlines()
        assert [line for line in lines if line.strip().startswith("17.1.") and set(hits) <= set(line.split())]
    assert "no block, table or metric '18'" in analyze(paths[0], "-p", paths[1], "-b", 18, status=2).stderr


@pytest.mark.parametrize("column", ["GUID", "Process_Id", "GPU_ID"])
def test_two_processes_in_one_long_file_are_not_taken_for_passes(column):
    def write(*rows):
        header = (
            f"Dispatch_ID,Kernel_Name,Start_Timestamp,End_Timestamp,{column},Counter_Name,Counter_Value\n"
        )
        Path("amd/pmc_perf.csv").write_text(header + "".join(f"0,copy,{row}\n" for row in rows))

    two_kernels()
    write("0,9,1,TCC_HIT_sum,1", "20,29,2,TCC_MISS_sum,3")
    assert result("amd")["metrics"]["l2_hit_pct"] == 25
    write("0,9,1,TCC_HIT_sum,1", "0,9,1,TCC_MISS_sum,3", "20,29,2,TCC_HIT_sum,5", "20,29,2,TCC_MISS_sum,5")
    assert "several processes" in analyze("amd", status=1).stderr


def test_html_is_written_beside_the_text_and_over_no_other_output():
    folder = two_kernels()
    assert analyze(folder, "--html", "page.html").stdout == analyze(folder).stdout
    assert "short(int, float)" in Path("page.html").read_text()
    assert "belongs to the recording" in analyze(folder, "--html", "amd/pmc_perf.csv", status=1).stderr
    for flags in ["--list-stats"], ["-o", "./page.html"]:
        assert "--html" in analyze(folder, "--html", "page.html", *flags, status=2).stderr

import html
import itertools
import json
import re
import resource
from pathlib import Path

import pytest

from support.browser import ask
from support.logs import BYTES, Job
from support.native import build_program, record
from support.page import page_of, rows, titles
from support.stacks import OPEN_MPI_4
from support.tools import DATA, ROOT, STRAIT, Report, run, skip_without

FIXTURES = ROOT / "tests/fixtures"


def assert_apart(boxes):
    for a, b in itertools.combinations(boxes, 2):
        width = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert width <= 0 or min(a["bottom"], b["bottom"]) <= max(a["top"], b["top"])


def test_the_top_finding_comes_first_and_the_flame_graph_zooms():
    top = Report(FIXTURES / "findings/chain")["findings"][0]
    page = page_of(FIXTURES / "findings/chain")
    assert titles(page)[:6] == [
        "Findings",
        "Time per rank",
        "Traffic",
        "Message sizes",
        "Timeline",
        "Flame graph of the traced calls",
    ]
    seen = ask(
        page,
        """(() => {
            const frames = all('.flame > div > div'), share = e => box(e).width / box(e.parentNode).width;
            const [card] = all('article'), lines = new Set(frames.map(e => box(e).top)).size;
            const seen = {card: texts('h3, code, p', card), bottom: box(card).bottom, lines,
                          before: frames.slice(0, 2).map(share)};
            frames[1].focus();
            return {...seen, after: frames.slice(0, 2).map(share)};
        })()""",
    )
    assert {top["summary"], top["id"], f"rank {top['rank']}", "Try " + top["advice"]} <= set(seen["card"])
    assert seen["bottom"] < 600 and seen["lines"] == 1
    assert 1 > seen["before"][0] >= seen["before"][1] > 0 and seen["after"] == [0, 1]


def test_a_healthy_run_and_a_hung_one_say_so():
    assert '<p class="verdict good">' in page_of(FIXTURES / "findings/chain-repaired").read_text()
    text = page_of(FIXTURES / "version-1-killed").read_text()
    assert "Who was waiting for whom" in text and "The recording is incomplete" in text


@pytest.mark.parametrize("name", ["findings/chain", "version-1-killed", "version-2-cufile"])
def test_workers_write_the_same_page(name):
    run(*OPEN_MPI_4.mpirun(2), STRAIT, "report", FIXTURES / name, "--html", "shared.html")
    assert Path("shared.html").read_text() == page_of(FIXTURES / name).read_text()


def test_a_rank_that_hung_was_not_computing():
    job = Job(2)
    job[0].work(1000).recv(1, until=None)
    job[0].work(9000)
    job[1].work(10_000)
    page = page_of(job.write("out", finish=False))
    assert [row[:3] for row in rows(page, "Time per rank")] == [
        ["rank 0", "1.00 ms", "9.10 ms"],
        ["rank 1", "10.0 ms", "100 us"],
    ]


def test_a_call_that_never_returned_is_outlined():
    job = Job(2)
    job[1].send(0)
    job[0].recv(1, line=1)
    job[0].work(2500).recv(1, until=None, line=2)
    job[0].work(7500)
    job[1].work(10_000)
    seen = ask(
        page_of(job.write("out", finish=False)),
        """{lanes: all('.well', section('Timeline')).map(box),
            marks: all('svg .open').map(e => [e.textContent, box(e), getComputedStyle(e).strokeDasharray]),
            frames: all('.flame .open').map(e => [e.title, getComputedStyle(e).outlineStyle]),
            legends: all('.legend .open').length}""",
    )
    [(title, mark, dashes)], lane = seen["marks"], seen["lanes"][0]
    assert title == "MPI_Recv never returned" and dashes != "none" and seen["legends"] == 2
    edges = [(mark[side] - lane["left"]) / lane["width"] for side in ("left", "right")]
    assert edges == pytest.approx([0.26, 1], abs=0.01) and mark["top"] == pytest.approx(lane["top"], abs=1)
    [(title, outline)] = seen["frames"]
    assert (
        re.fullmatch(r"MPI_Recv: 7.50 ms .*, with 1 call that never returned", title) and outline == "dashed"
    )
    assert "never returned" not in page_of(FIXTURES / "version-1").read_text()


def test_time_without_a_core_is_not_own_code():
    job = Job(2)
    job[0].work(1000).lack_core(6000)
    job[1].work(7000)
    job.together()
    page = page_of(job.write("out"))
    assert [[row[1], row[3]] for row in rows(page, "Time per rank")] == [
        ["1.00 ms", "6.00 ms"],
        ["7.00 ms", "0 ns"],
    ]
    first, second = ask(
        page,
        """all('.bars div', section('Time per rank')).map(
               bar => Object.fromEntries(all('i', bar).map(e => [e.title, box(e).width])))""",
    )
    assert first["waiting for a core"] / second["own code"] == pytest.approx(6 / 7, abs=0.01)
    assert "waiting for a core" not in second


def test_the_page_of_4096_ranks_is_readable_and_names_the_late_one():
    """A transposition fills every cell of the heat map."""
    job = Job(4096)
    for number, rank in enumerate(job):
        peer = number % 64 * 64 + number // 64
        request = rank.start("MPI_Isend", peer, 0, BYTES)
        rank.recv(peer)
        rank.wait(request)
    for step in range(3):
        for number, rank in enumerate(job):
            rank.work(50_000 if number == 3001 else 1000 + (number * 37 + step) % 900)
        job.together()

    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    page = page_of(job.write("out"), preexec_fn=limit_files, timeout=600)
    seen = ask(
        page,
        """{tags: texts('code', all('article')[0]), height: box(document.body).height,
            cells: all('.heat rect:has(title)').map(e => box(e).width),
            bars: texts('td:first-child', section('Time per rank')),
            labels: all('svg').map(svg => all('text', svg).map(box))}""",
    )
    assert "rank 3001" in seen["tags"] and "rank 3001" in seen["bars"]
    assert seen["bars"][-32:] == [f"ranks {first}–{first + 127}" for first in range(0, 4096, 128)]
    assert len(seen["cells"]) == 64 * 64 and min(seen["cells"]) >= 4
    assert seen["height"] < 4500 and len(seen["labels"]) == 2
    for labels in seen["labels"]:
        assert min(label["height"] for label in labels) >= 9
        assert_apart(labels)


def test_traffic_and_sizes_are_those_of_the_program():
    """Each rank of the ring sends the next one 8, 16, ... 160 bytes."""
    page = page_of(FIXTURES / "version-1")
    assert re.findall("<title>(rank .*?)</title>", page.read_text()) == [
        f"rank {rank} to rank {(rank + 1) % 3}: 1.64 KiB in 20 messages" for rank in range(3)
    ]
    assert [row[:2] for row in rows(page, "Message sizes")] == [
        [f"from {8 << n} B", str(3 * count)] for n, count in enumerate([1, 2, 4, 8, 5])
    ]


def test_the_timelines_area_is_the_time_in_the_calls():
    folder = FIXTURES / "findings/collective_imbalance"
    text, report = page_of(folder).read_text(), Report(folder)
    number, unit = re.search(r"Each slice of ([\d.]+) (\w+)", text).groups()
    slice_ns = float(number) * {"us": 1e3, "ms": 1e6}[unit]
    for rank, lane in enumerate(re.findall("<g .*?</g>", text)):
        areas = {}
        for path, name in re.findall(r'd="(.*?)"><title>(.*?)<', lane):
            steps = [tuple(map(int, step)) for step in re.findall(r"H(\d+)V(\d+)", path)]
            areas[name] = (
                sum((right - left) * level for (left, level), (right, _) in zip(steps, steps[1:])) / 50
            )
        calls = [call for call in report["calls"] if call["rank"] == rank]
        # The areas are stacked, so the last has all the calls.
        assert areas["other calls"] == pytest.approx(
            sum(c["time_ns"] for c in calls) / slice_ns, rel=0.02, abs=1
        )
        collectives_ns = sum(c["time_ns"] for c in calls if c["name"] in ("MPI_Barrier", "MPI_Allreduce"))
        assert areas["collectives"] == pytest.approx(collectives_ns / slice_ns, rel=0.02, abs=1)
    assert rank == report["ranks"] - 1


def test_gpus_and_storage_are_plotted():
    page = page_of(FIXTURES / "version-2-cufile")
    assert titles(page)[-2:] == ["GPUs", "Storage"]
    assert rows(page, "GPUs")[0] == ["rank 0 GPU 0", "681 us", "0.1%", "1", "11", "NVIDIA H200"]
    assert rows(page, "Storage")[0][1:] == ["16.0 MiB", "16.0 MiB", "1.52 GiB/s", "9", "9", "1"]
    assert {"Current Power", "Memory Usage", "Traced reads and writes of all ranks"} <= set(
        re.findall("<h3>([^<]*)</h3><svg", page.read_text())
    )


def test_names_stay_text_and_cannot_make_the_page_large():
    program = build_program(Path(__file__).parent / "programs/markup_names.c")
    record("out", program, "</title><script>alert(1)</script>", flags=["--sample=off"])
    title, names = ask(page_of("out"), "[texts('h1')[0], texts('.flame span').slice(1)]")
    assert "</title><script>alert(1)</script>" in title
    assert names and all(name.startswith('"><img src=x onerror=alert(1)>&lt;?') for name in names)


def test_a_run_without_calls_has_a_page():
    record("out", "true")
    assert "No MPI call was recorded" in page_of("out").read_text()


@pytest.mark.parametrize("name", ["h100/ncu-copy-and-gather.csv", "amd-counters/vcopy/MI350"])
def test_the_kernel_page_has_the_chart_and_the_diagnosis(name):
    skip_without(DATA.exists(), "the recordings in STRAIT_TEST_DATA")
    analyze = (STRAIT, "kernel", "analyze", "-p", DATA / name)
    result = json.loads(run(*analyze, "--json").stdout)
    run(*analyze, "--html", "page.html")
    seen = ask(
        "page.html",
        """{boxes: all('.chart > *, .memory > *').filter(e => !e.matches('.beyond')).map(box),
            l2: texts('p', all('.box').find(e => e.firstChild.textContent == 'L2')),
            ids: texts('article code:first-of-type'), alerts: all('.box.bad').length}""",
    )
    assert f"Hit {result['metrics']['l2_hit_pct']:.1f}%" in seen["l2"]
    assert seen["ids"] == [finding["id"] for finding in result["findings"]]
    assert seen["alerts"] == len(result["findings"])
    assert_apart(seen["boxes"])


def test_a_kernels_name_stays_text():
    skip_without(DATA.exists(), "the recordings in STRAIT_TEST_DATA")
    name = "<script>alert(1)</script>("
    Path("names.csv").write_text((DATA / "h100/ncu-copy-and-gather.csv").read_text().replace("cp(", name))
    run(STRAIT, "kernel", "analyze", "-p", "names.csv", "--html", "page.html")
    assert (
        "<script" not in Path("page.html").read_text() and html.escape(name) in Path("page.html").read_text()
    )

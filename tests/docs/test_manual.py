"""What the README and docs/ refer to exists."""

import re

import pytest

from support.manual import dead_links, prose
from support.tools import ROOT, STRAIT, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def settings():
    return set(re.findall(r"^\| `STRAIT_(\w+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE))


@each_page
def test_every_relative_link_resolves(page):
    assert dead_links(page) == []


@each_page
def test_every_setting_that_an_example_sets_is_in_the_reference(page):
    assert set(re.findall(r"\b(?:STRAIT|ROCPROFSYS)_(\w+) ?=", page.read_text())) <= settings()


def test_settings_describe_each_other_by_their_real_names():
    table = run(STRAIT, "settings", "--markdown").stdout
    assert set(re.findall(r"\b(?!STRAIT_)[A-Z]+_[A-Z_]+\b", table)) <= settings()


@pytest.mark.parametrize(
    "name, command",
    [
        ("running", "run"),
        ("sampling", "run"),
        ("instrument", "instrument"),
        ("kernel", "kernel analyze"),
        ("kernel-profile", "kernel profile"),
        ("library", "library build"),
    ],
)
def test_help_has_the_flags_that_a_page_lists(name, command):
    def flags(text):
        return set(re.findall(r"--[a-z][\w-]*", text))

    cells = re.findall(r"^\| (`-.*?) \|", prose(ROOT / f"docs/{name}.md"), re.MULTILINE)
    assert cells and flags(" ".join(cells)) <= flags(run(STRAIT, *command.split(), "--help").stdout)


def test_the_readme_links_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose(PAGES[0])] == []

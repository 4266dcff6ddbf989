from support.tools import ROOT, STRAIT, run


def test_the_reference_page_has_the_table_of_today():
    assert run(STRAIT, "settings", "--markdown").stdout in (ROOT / "docs/settings.md").read_text()

"""The manual's links and quotations hold."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


def test_troubleshooting_quotes_real_messages():
    source = "".join(each.read_text() for each in (ROOT / "dbt").rglob("*.py"))
    source = re.sub(r'"\s+f?"', "", source)  # Joins the lines of one string.
    firsts = re.findall(r'^\| (".*?") \|', (ROOT / "docs" / "troubleshooting.md").read_text(), re.MULTILINE)
    quoted = re.findall(r'"(.*?)"', " ".join(firsts))
    assert len(quoted) > 15 and [each for each in quoted if each not in source] == []

"""The comment and the report of a project with 1,000 models, whose names are hostile."""

import re
from contextlib import closing
from dataclasses import replace

import pytest

from dbt.wap.core.author import Origin
from dbt.wap.core.evidence import Command
from dbt.wap.core.pointers import Change, Changes, Pointer
from dbt.wap.core.project import Node, Project
from dbt.wap.monitor.comment import Comment
from dbt.wap.monitor.graph import Graph
from dbt.wap.monitor.tables import Block
from tests.support.browser import PHONE, browsing
from tests.support.lake import open_lake
from tests.support.models import create_outside

MODELS = 1000
MARKUP = '"]; click n0 href "x" <img src=x onerror=alert(1)></title></svg><script>alert(2)</script> ``` @team #12'
NAMES = [MARKUP, *(f"int_finance__monthly_revenue_by_region_{number}" for number in range(1, MODELS))]
PROJECT = replace(
    Project.of(
        Node(f"m{at}", name, "table", f"a.m{at}", tuple({f"m{at // 2}", f"m{at // 3}"} if at else ()))
        for at, name in enumerate(NAMES)
    ),
    exposures={"Board pack (dashboard)": ["m999"]},
)
STATES = {f"m{at}": ("built", "reused", "refreshed", "blocked")[at % 4] for at in range(MODELS)} | {"m0": "rejected"}


def test_the_comment_fits_githubs_limit_and_keeps_what_tells_most():
    wide = [Block(name, ["column", "before", "after"], [[name, "é" * 999, MARKUP]] * 100) for name in NAMES]
    reasons = [Block("", ["test or relation", "finding"], [[name, "1 row"] for name in NAMES])]
    text = Comment("Branch", "Not ready", reasons, Graph.of(PROJECT, STATES), [wide[:1], wide, wide]).render()

    assert 10_000 < len(text.encode()) <= 65_536 and "more tables" in text
    before, graph, after = text.split("```")
    assert all(f":::{state}" in graph for state in ("rejected", "blocked", "built", "refreshed", "exposure"))
    assert all(re.fullmatch(r'  n\d+\["[\w #;.-]*<br>\w+"\]:::\w+', it) for it in graph.splitlines() if "[" in it)
    assert not re.search(r"<(?!br>)|@team|#12", before + after)


@pytest.mark.parametrize("viewport", [None, PHONE])
def test_the_report_opens_on_the_failure_and_its_tables_can_be_filtered(shop, viewport):
    create_outside(shop, "a.t", 1)
    pointer = Pointer("table", shop.table("a.t").metadata_location)
    with closing(open_lake(shop.root)) as lake:
        branch = lake.branches.open("nightly", "named", "manual")
        lake.projects.adopt(branch.entry, PROJECT)
        number = branch.ledger.add_command(Command(0, "build", "failed"), Origin("test"))
        document = {
            "changes": Changes({f"a.m{at}": Change(None, pointer) for at in range(MODELS)}).to_json(),
            "reasons": [{"kind": "failed", "subject": name, "text": "1 row"} for name in NAMES[:300]],
            "tests": [{"name": f"not_null_{name}", "status": "pass", "failures": 0} for name in NAMES],
            "states": STATES,
            "next": [("Fix", "dbt build   (fix the data or the model first)")],
        }
        lake.runs.add(number, "rejected", "300 tests failed", None, document)

    with browsing(shop.root / shop.wap("report", "--no-profiles").strip(), viewport) as page:
        size = page.viewport_size
        assert page.locator("header code").bounding_box()["y"] < size["height"]
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        assert page.evaluate("document.documentElement.scrollHeight") < 6 * size["height"]
        assert page.locator("#lineage g[data-state=rejected] title").text_content() == MARKUP
        assert page.locator("#lineage g").count() == 60 and page.locator("#nodes tbody tr").count() == MODELS + 1
        page.locator(".filter:has(+ div > #nodes) input").fill("BLOCKED region_999")
        assert page.locator("#nodes tbody tr:visible td:nth-child(2)").all_inner_texts() == [NAMES[999]]

"""Judges whether a query gives the same rows each time, from Spark's analysed plan and from its text.

The text is needed because Spark folds `date 'today'`, `values (now())` and the like before it has a plan.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, reduce
from itertools import pairwise
from operator import or_
from pathlib import Path

import yaml

from dbt.wap.core.digest import digest
from dbt.wap.core.receipts import Findings, Why
from dbt.wap.core.sql import quote_name
from dbt.wap.core.statements import Statement
from dbt.wap.spark.sessions.analysis import Analysis

_CLOCK = Why("clock", "it reads the clock")
_CLOCK_WORDS = frozenset({"current_timestamp", "current_time", "localtimestamp"})
_CLOCK_CLASSES = ("CurrentTimestamp", "CurrentTime", "LocalTimestamp", "Now")
_UNSTEADY_CALLS = frozenset(
    ["rand", "randn", "random", "randstr", "uniform", "uuid", "shuffle", "reflect", "try_reflect", "java_method"]
)
_USER_WORDS = frozenset({"current_user", "session_user"})
# Cast to a timestamp, a time without a date is today's.
_DAY_TEXT = re.compile(r"\s*(?:(?:today|tomorrow|yesterday)(?:\s|$)|T\d|\d\d?:\d)", re.IGNORECASE)
_NOW_TEXT = re.compile(r"\s*now\s*$", re.IGNORECASE)
_OWN_FUNCTIONS = ("static org.apache.spark.", "static org.apache.iceberg.spark.functions.")
_LEAVES = {
    "View": "a temporary view, or one of the metastore",
    "LogicalRelation": "files, or a table that is not Iceberg's",
    "HiveTableRelation": "a table that is not Iceberg's",
    "VariableReference": "a SQL variable",
}


def unversioned(what: str) -> Findings:
    return Findings(unversioned=Why("unversioned", f"it reads {what}, and nobody knows when that changes"))


def _unsteady(name: str) -> Findings:
    return Findings(Why("function", f"it uses {name}, whose result may differ each time"))


def merged(findings: Iterable[Findings]) -> Findings:
    return reduce(or_, findings, Findings())


@cache
def _known_classes() -> frozenset[str]:
    listed = yaml.safe_load(Path(__file__).with_name("known_classes.yml").read_text(encoding="utf-8"))
    return frozenset(f"{package}.{name}" for package, names in listed.items() for name in names.split())


def in_plan(analysis: Analysis, catalog: str) -> Iterator[Findings]:
    for name in sorted(each for each in analysis.classes - _known_classes() if not each.startswith(_OWN_FUNCTIONS)):
        short = name.rpartition(".")[2]
        if short == "CurrentDate":
            yield Findings(day_ends_ms=analysis.day_ends_ms)
        elif short in _CLOCK_CLASSES:
            yield Findings(_CLOCK)
        elif short in _LEAVES or short.endswith(("Relation", "RDD")):
            yield unversioned(_LEAVES.get(short, f"from Spark's {short}"))
        else:
            yield _unsteady(f"Spark's {short}")
    yield from _in_strings(analysis.constants, analysis.day_ends_ms)
    for parts, version in analysis.tables.items():
        if version is None:
            yield unversioned(f"files or metadata through {'.'.join(parts)}")
        elif parts[0].lower() != catalog.lower():
            yield Findings(foreign={".".join(map(quote_name, parts)): digest(version)})
    yield from (unversioned(f"a view of {each}") for each in analysis.view_catalogs if each.lower() != catalog.lower())


def _dated(day_ends_ms: int | None) -> Findings:
    return Findings(day_ends_ms=day_ends_ms) if day_ends_ms else Findings(_CLOCK)


def _in_strings(texts: Iterable[str], day_ends_ms: int | None) -> Iterator[Findings]:
    for text in texts:
        if _NOW_TEXT.match(text):
            yield Findings(_CLOCK)
        elif _DAY_TEXT.match(text):
            yield _dated(day_ends_ms)


def in_text(sql: str, day_ends_ms: int | None) -> Iterator[Findings]:
    """Without `day_ends_ms`, the date counts as the clock."""
    statement = Statement(sql)
    words, texts = statement.words, [each.value for each in statement.tokens if each.kind == "string"]
    calls = {word for word, following in pairwise(words) if following == "("}
    if "${" in sql:
        yield unversioned("a setting or a variable through ${...}")
    if statement.has("as", "of"):
        yield unversioned("a table's history")
    if "now" in calls or statement.has("unix_timestamp", "(", ")") or not _CLOCK_WORDS.isdisjoint(words):
        yield Findings(_CLOCK)
    if "current_date" in words or "curdate" in calls:
        yield _dated(day_ends_ms)
    yield from _in_strings(texts, day_ends_ms)
    yield from (_unsteady(f"{each}()") for each in sorted(calls & _UNSTEADY_CALLS | _USER_WORDS.intersection(words)))


def in_fragment(sql: str, day_ends_ms: int | None) -> Iterator[Findings]:
    yield from in_text(sql, day_ends_ms)
    if "select" in Statement(sql).words:
        yield unversioned("a subquery of its config or of a quarantining test")

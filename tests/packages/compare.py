"""Finds where this adapter did worse than dbt-spark, or gave other rows."""

import json
import re
from collections import Counter
from fnmatch import fnmatch

PASSED = ("success", "pass", "warn", "no-op")
TIME = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.(\d+))?(?:Z| UTC)?")


def faults(suite, peer, ours):
    """A line for each."""
    for theirs, mine in zip(peer["commands"], ours["commands"], strict=True):
        typed = f"dbt {' '.join(theirs['command'])}"
        if not theirs["nodes"] and not theirs["success"]:
            yield f"{typed} ran nothing on dbt-spark, so there is nothing to compare with: {theirs['error'][:300]}"
        if theirs["success"] and not mine["success"]:
            yield f"{typed} fails: {mine['error'][:300]}"
        for node, (status, _) in theirs["nodes"].items():
            found, message = mine["nodes"].get(node, ("missing", None))
            if status in PASSED and found not in PASSED:
                yield f"{typed}: {node} is {found}. {' '.join((message or '').split())[:300]}"
    if all(each["success"] for each in ours["commands"]) and ours["staged"]:
        yield f"Every command succeeded, and yet {len(ours['staged'])} relations are not published."
    if not any(comparable(suite, peer).values()):
        yield "No rows could be read on dbt-spark, so none were compared."
    for node, rows in comparable(suite, peer).items():
        if difference := _difference(suite, node, rows, ours["rows"].get(node)):
            yield f"{node}: {difference}"


def comparable(suite, peer):
    return {node: rows for node, rows in peer["rows"].items() if rows is not None and not _is_excused(suite, node)}


def tally(outcome):
    """How many nodes passed in their last command, and how many there are."""
    last = {node: status for each in outcome["commands"] for node, (status, _) in each["nodes"].items()}
    return f"{sum(status in PASSED for status in last.values())} of {len(last)}"


def _difference(suite, node, expected, found):
    if found is None:
        return "it cannot be read"
    name = node.split(".", 2)[2]

    def counted(rows):
        kept = (
            {key.lower(): _plain(value) for key, value in row.items() if not _is_excused(suite, f"{name}.{key}")}
            for row in rows
        )
        return Counter(json.dumps(row, sort_keys=True) for row in kept)

    theirs, mine = counted(expected), counted(found)
    if theirs == mine:
        return None
    if len(expected) != len(found):
        return f"{len(found)} rows, and {len(expected)} on dbt-spark"
    one, other = (json.loads(min(each)) for each in (mine - theirs, theirs - mine))
    keys = sorted(key for key in one.keys() | other.keys() if one.get(key) != other.get(key))
    shown = ", ".join(f"{key} is {one.get(key)!r:.60} and not {other.get(key)!r:.60}" for key in keys[:8])
    return f"{(mine - theirs).total()} of {len(found)} rows differ. In one, {shown}"


def _is_excused(suite, column):
    return any(fnmatch(column.lower(), pattern) for pattern in suite.unequal)


def _plain(value):
    """Seeds may get another type than dbt gives, so values are compared. A sum of floats depends on its rows' order."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(f"{value:.12g}")
    if isinstance(value, str) and (time := TIME.fullmatch(value)):
        return f"{time[1]} {time[2]}.{(time[3] or '').ljust(3, '0')[:3]}"  # `to_json` shows milliseconds.
    return value

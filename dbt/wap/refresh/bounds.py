"""Conditions that all of some keys meet, by which Spark and Iceberg can skip files. They change no result."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dbt.wap.core.bounds import BOUNDS
from dbt.wap.core.sql import quote_name
from dbt.wap.spark.sessions.session import Session

_MOST_LISTED = 200  # Iceberg skips no file by a longer list.
_MOST_RANGES = 32


@dataclass(frozen=True)
class Bounds:
    count: int  # Of the keys.
    types: Mapping[str, str]
    found: Mapping[str, Mapping[str, Any]]

    @classmethod
    def of(cls, session: Session, view: str, types: Mapping[str, str]) -> "Bounds":
        """In one pass over a view of the keys."""
        bounded = {name: kind for name, kind in types.items() if kind in BOUNDS}
        gathered, told = ["count(*) as total"], ["total"]
        for number, (name, kind) in enumerate(bounded.items()):
            value = quote_name(name) if kind == "string" else BOUNDS[kind].reading.format(quote_name(name))
            gathered += [
                f"bool_or({quote_name(name)} is null) as n{number}",
                f"sort_array(collect_set({value})) as v{number}",
            ]
            ranges = (_text_ranges if kind == "string" else _number_ranges)(f"v{number}")
            told.append(f"to_json(struct(n{number} as has_null, {ranges}))")
        ((count, *found),) = session.run(
            f"select {', '.join(told)} from (select {', '.join(gathered)} from {view})"
        ).rows
        return cls(count, types, dict(zip(bounded, map(json.loads, found), strict=True)))

    @classmethod
    def none(cls, session: Session, view: str, types: Mapping[str, str]) -> "Bounds":
        """Only the count, which is quicker to get."""
        return cls(session.run(f"select count(*) from {view}").rows[0][0], types, {})

    def on(self, alias: str) -> str:
        conditions = (self._condition(f"{alias}.{quote_name(name)}", name) for name in self.found)
        return " and ".join(conditions) or "true"

    def _condition(self, key: str, name: str) -> str:
        bound, found = BOUNDS[self.types[name]], self.found[name]
        starts, ends = found["starts"], found["ends"]
        if not starts:
            cases = []
        elif found["is_list"]:  # Spark moves a range through a cast, and not a list.
            cases = [f"{bound.among(key, starts)} and {bound.between(key, starts[0], ends[-1])}"]
        elif self.types[name] == "string":
            cases = [bound.between(key, starts[0], ends[-1])]
        else:
            cases = [bound.between(key, low, high) for low, high in zip(starts, ends, strict=True)]
        return f"({' or '.join([*cases, *[f'{key} is null'] * bool(found.get('has_null'))]) or 'false'})"


def _number_ranges(values: str) -> str:
    """Many values are cut into ranges at their widest gaps, so that one late row does not make all files count."""
    is_list = f"size({values}) <= {_MOST_LISTED}"
    gap = f"(double(get({values}, size({values}) - 1)) - get({values}, 0)) / {_MOST_RANGES}"
    starts, ends = (
        f"filter({values}, (x, i) -> {is_list} or coalesce(abs(double(x) - get({values}, i {step})) > {gap}, true))"
        for step in ("- 1", "+ 1")
    )
    return f"{is_list} as is_list, {starts} as starts, {ends} as ends"


def _text_ranges(values: str) -> str:
    start, is_few = BOUNDS["string"].reading.format("x"), f"size({values}) <= {_MOST_LISTED}"
    told = f"transform(filter({values}, (x, i) -> {is_few} or i in (0, size({values}) - 1)), x -> {start})"
    return f"{is_few} and forall({values}, x -> {start} = x) as is_list, {told} as starts, {told} as ends"

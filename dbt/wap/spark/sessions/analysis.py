"""What Spark's analysed plan of a query consists of. The other end is Analysis.java."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from dbt.wap.core.names import relation_name


@dataclass(frozen=True)
class Analysis:
    classes: frozenset[str]  # Of its nodes and expressions.
    # By full name. One has a version if it is Iceberg's, and read plainly.
    tables: Mapping[tuple[str, ...], str | None]
    loaded: frozenset[tuple[str, str | None]]  # The tables and views of the branch, each with its metadata location.
    view_catalogs: frozenset[str]
    day_ends_ms: int  # In the session's time zone.
    constants: tuple[str, ...]  # The texts that are cast to a date or time, however they were put together.

    @classmethod
    def parse(cls, answer: str) -> "Analysis":
        told = json.loads(answer)
        plain_first = sorted(told["tables"], key=lambda each: "version" not in each)  # So that the other reading wins.
        return cls(
            frozenset(told["classes"]),
            {tuple(each["name"]): each.get("version") for each in plain_first},
            frozenset((relation_name(schema, table), location) for schema, table, location in told["loaded"]),
            frozenset(told["view_catalogs"]),
            told["day_ends_ms"],
            tuple(told["constants"]),
        )

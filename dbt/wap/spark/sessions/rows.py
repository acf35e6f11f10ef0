"""Rows of this process on their way into Spark: a seed's cells, or a listing of the catalog."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from dbt.wap.core.sql import quote_name, quote_string

ColumnType = Literal["string", "int", "bigint"]

_FEW_CHARACTERS = 100_000


@dataclass(frozen=True)
class Rows:
    types: Mapping[str, ColumnType]
    rows: Sequence[Sequence[str | int | None]]

    @property
    def are_few(self) -> bool:
        """Then a statement carries them sooner than pandas and Arrow's classes would load."""
        names, size = sum(map(len, self.types)), 0
        for row in self.rows:
            size += names + sum(len(str(cell)) for cell in row)
            if size > _FEW_CHARACTERS:
                return False
        return True

    def as_view(self, name: str) -> str:
        """One JSON text parses far quicker than a `values` list. In Base64, no parser setting can change it."""
        text = json.dumps([dict(zip(self.types, row, strict=True)) for row in self.rows], separators=(",", ":"))
        encoded = f"cast(unbase64('{base64.b64encode(text.encode()).decode()}') as string)"
        fields = ", ".join(f"{quote_name(column)}: {kind}" for column, kind in self.types.items())
        parsed = f"from_json({encoded}, {quote_string(f'array<struct<{fields}>>')}, map('mode', 'FAILFAST'))"
        return f"create or replace temporary view {name} as select inline({parsed})"

    def as_arrow(self) -> Any:
        import pyarrow

        kinds = {"string": pyarrow.string(), "int": pyarrow.int32(), "bigint": pyarrow.int64()}
        arrays = {
            column: pyarrow.array([row[index] for row in self.rows], kinds[kind])
            for index, (column, kind) in enumerate(self.types.items())
        }
        return pyarrow.table(arrays)

"""The condition that puts a row in a window of time. A microbatch cuts its inputs and its table with the same one."""

from datetime import datetime

from dbt.wap.core.comparable import instant_in
from dbt.wap.core.sql import quote_string


def in_window(column: str, start: datetime | None, end: datetime | None) -> str:
    """The column's type is not known here. Spark settles `typeof` as it plans, so Iceberg can still skip files."""
    edges = [f"{sign} '{edge}'" for sign, edge in ((">=", start), ("<", end)) if edge]
    if not edges:
        return ""
    text = f"cast({column} as string)"
    instant = instant_in(text)
    problem = quote_string(f"The event_time {column} is ")
    way_out = quote_string(
        ", which is no date or time, so no batch would hold its row. Write it as 2024-03-01 or 2024-03-01 10:30:00, "
        "or make the column a date or a timestamp in the model that selects it."
    )

    def within(value: str) -> str:
        return " and ".join(f"{value} {edge}" for edge in edges)

    return (
        f"case when typeof({column}) in ('date', 'timestamp', 'timestamp_ntz') then {within(column)} "
        f"when {instant} is not null or coalesce(trim({text}), '') = '' then {within(instant)} "
        f"else raise_error(concat({problem}, {text}, {way_out})) end"
    )

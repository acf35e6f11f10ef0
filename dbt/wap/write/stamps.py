"""The columns of a batch that tell when it was computed, and nothing about its rows."""

from collections.abc import Sequence
from datetime import datetime

from dbt.wap.core.sql import quote_name, quote_string
from dbt.wap.core.types import Field
from dbt.wap.spark.sessions.session import Session
from dbt.wap.write.checkpoint import is_deterministic


def run_stamps(session: Session, fields: Sequence[Field], batch: str, run_id: str, started: datetime) -> set[str]:
    """Those that are dbt's `invocation_id` throughout, or a time since the command began."""
    names = [field.name for field in fields if field.type in ("string", "timestamp", "timestamp_ntz")]
    if not names:
        return set()
    since = f"between timestamp_seconds({int(started.timestamp())}) and current_timestamp()"
    checks = (
        f"every((cast({each} as string) = {quote_string(run_id)} or try_cast({each} as timestamp_ltz) {since}) is true)"
        for each in map(quote_name, names)
    )
    (found,) = session.run(f"select {', '.join(checks)} from {batch}").rows
    return {name for name, is_stamp in zip(names, found, strict=True) if is_stamp}


def random_columns(session: Session, fields: Sequence[Field], batch: str, query: str) -> set[str]:
    """Those that have none of the batch's values when its query is run again, as with `uuid()` and `rand()`."""
    names = [field.name for field in fields if field.type in ("string", "double")]
    if not names or is_deterministic(session, query):
        return set()
    pairs = ", ".join(f"{quote_string(name)}, cast({quote_name(name)} as string)" for name in names)
    first, second = (f"select explode(map({pairs})) from {each}" for each in (batch, query))
    return set(names) - {name for (name,) in session.run(f"select distinct key from ({first} intersect {second})").rows}

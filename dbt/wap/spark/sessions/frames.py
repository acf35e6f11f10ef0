"""What the two sessions that have data frames share."""

from typing import Any

from dbt.wap.core.errors import WapError
from dbt.wap.core.types import fields_from_spark
from dbt.wap.spark.sessions.session import Result


def run_on(spark: Any, sql: str, *, fetch: bool, limit: int | None) -> Result:
    frame = spark.sql(sql)
    columns = fields_from_spark(frame.schema.jsonValue())
    if not columns:
        return Result()
    if not fetch:
        frame.write.format("noop").mode("overwrite").save()
        return Result(columns)
    rows = (frame if limit is None else frame.limit(limit)).collect()
    return Result(columns, [tuple(_plain(value) for value in row) for row in rows])


def _plain(value: Any) -> Any:
    if hasattr(value, "asDict"):
        return value.asDict(recursive=True)
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, (bytes, bytearray)):
        return value.hex()
    return value.toJson() if hasattr(value, "toJson") else value


def arrow_table(data: Any) -> Any:
    import pyarrow

    if isinstance(data, pyarrow.RecordBatch):
        data = pyarrow.Table.from_batches([data])
    elif type(data).__module__.partition(".")[0] == "pandas" and hasattr(data, "columns"):
        data = pyarrow.Table.from_pandas(data, preserve_index=False)
    if not isinstance(data, pyarrow.Table):
        raise WapError(f"A Python model must return a Spark, pandas or Arrow frame, not {type(data).__name__}.")
    return data

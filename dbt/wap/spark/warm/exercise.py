"""Runs each kind of statement on throw-away tables, so that a warm Spark's first real command is quick too."""

from pathlib import Path

from dbt.wap.spark.runtime.launch import Launch
from dbt.wap.spark.sessions.local import LocalSession
from dbt.wap.spark.sessions.session import Destination

_ROUNDS = 3
_STATEMENTS = (
    "create or replace table t using iceberg as select id, cast(id as string) as name from range(100)",
    "merge into t using (select * from t where id < 9) s on t.id = s.id "
    "when matched then update set * when not matched then insert *",
    "select count(*) from (select name from t join range(9) using (id) group by name having count(*) > 1)",
)


def exercise(launch: Launch, folder: Path) -> None:
    prefix = "spark.sql.catalog.exercise"
    settings = {
        prefix: "org.apache.iceberg.spark.SparkCatalog",
        f"{prefix}.type": "hadoop",
        f"{prefix}.warehouse": folder.as_uri(),
    }
    session = LocalSession.open(launch, Destination("exercise", {**settings, "spark.sql.defaultCatalog": "exercise"}))
    for statement in _STATEMENTS * _ROUNDS:
        session.run(statement)

"""Runs a Python model's code in this process, on its connection's session."""

import traceback
from collections.abc import Callable
from typing import Any

from dbt.wap.core.errors import WapError
from dbt.wap.spark.sessions.session import Session


def run_python(session: Session, code: str, file: str, run_sql: Callable[[str], object]) -> None:
    """The code ends with a call of `wap_stage(view, frame)`, and perhaps of `wap_sql(statement)`."""

    def run(spark: Any) -> None:
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkException

        # A module name that cannot be imported makes Spark send the model's functions to workers by value.
        scope = {"__name__": "__dbt_python_model__", "spark": spark, "wap_stage": session.stage, "wap_sql": run_sql}
        try:
            exec(compile(code, file, "exec"), scope)
        except (WapError, Py4JError, PySparkException):
            raise
        except (Exception, SystemExit) as error:
            own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
            lines = code.split("\n")
            where = f"\n  in {own[-1].name}: {lines[(own[-1].lineno or 1) - 1].strip()}" if own else ""
            raise WapError(f"The Python model failed with {type(error).__name__}: {error}{where}") from None

    session.call(run)

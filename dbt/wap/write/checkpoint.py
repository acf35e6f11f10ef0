"""Fixes the rows of a temporary view that calls `uuid()`, `rand()` or the like.

Spark reads the source of a MERGE twice, and refuses one that could change. Its cache is no help, as it never finds
the rows of such a view again.
"""

from dbt.wap.core.errors import SparkError, WapError
from dbt.wap.spark.sessions.session import CHECKPOINT, Session


def settle(session: Session, view: str) -> bool:
    """Returns whether the view needed it."""
    if is_deterministic(session, view):
        return False
    try:
        session.checkpoint(view)
    except SparkError as error:
        if CHECKPOINT not in str(error):
            raise
        raise WapError(
            "The query calls a function such as uuid() or rand(), and Spark's dbt-spark-wap.jar is too old to write "
            'that safely. Renew the jar, then restart the server: dbt-wap spark jars "$SPARK_HOME/jars"'
        ) from None
    return True


def is_deterministic(session: Session, view: str) -> bool:
    """SQL cannot ask this, but Spark checks it of a join's condition. Nothing is run."""
    try:
        session.columns(f"select 1 from range(1) as one join range(1) as other on exists (select * from {view})")
    except SparkError as error:
        if "INVALID_NON_DETERMINISTIC_EXPRESSIONS" in str(error):
            return False
        raise
    return True

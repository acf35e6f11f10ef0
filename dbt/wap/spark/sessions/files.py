"""What the adapter's jar is asked about plain files."""

from collections.abc import Sequence

from dbt.wap.core.errors import SparkError, WapError
from dbt.wap.core.sql import quote_name
from dbt.wap.spark.sessions.session import Session

_READS_FILES = "__wap_reads_files"


def require_file_support(session: Session) -> None:
    """An older jar would take a declaration of files for a new Iceberg table in their folder."""
    try:
        session.ask(_READS_FILES)
    except SparkError as error:
        if _READS_FILES not in str(error):
            raise
        raise WapError(
            "Spark's dbt-spark-wap.jar is too old to read plain files in this way, so the statement was not sent. "
            'Renew the jar, then restart the server: dbt-wap spark jars "$SPARK_HOME/jars"'
        ) from None


def newest_file_ms(session: Session, catalog: str, name: Sequence[str]) -> int | None:
    """When the newest file of a declared table, or of a path, was written. `name` leaves out the catalog."""
    require_file_support(session)
    request = "__wap_last_change_" + "\0".join(name).encode().hex()
    # As a statement, so that the files are listed with this session's settings.
    rows = session.run(f"describe namespace {quote_name(catalog)}.{request}").rows
    return next(int(value) for key, value in rows if key == "Comment") or None

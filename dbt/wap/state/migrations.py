"""Creates the state database, or brings an older one up to date."""

from collections.abc import Callable

from sqlalchemy import Connection, inspect, select

from dbt.wap.core.errors import WapError
from dbt.wap.database.base import Database
from dbt.wap.state.schema import formats, layout

# Step N takes format N + 1 to format N + 2. A released step never changes.
_MIGRATIONS: tuple[Callable[[Connection], None], ...] = ()
FORMAT = 1 + len(_MIGRATIONS)


def migrate(database: Database) -> None:
    with database.transaction() as connection:
        if not inspect(connection).has_table(formats.name):
            layout.create_all(connection)
            connection.execute(formats.insert().values(version=FORMAT))
        found: int = connection.execute(select(formats.c.version)).scalar_one()
        if found > FORMAT:
            raise WapError(
                f"The state database {database.label} has format {found}, and this release of dbt-spark-wap "
                f"reads up to {FORMAT}. Nothing was changed. Upgrade dbt-spark-wap."
            )
        for step in _MIGRATIONS[found - 1 :]:
            step(connection)
        if found < FORMAT:
            connection.execute(formats.update().values(version=FORMAT))

"""Creates the state database, or brings an older one up to date."""

from sqlalchemy import inspect, select

from dbt.wap.core.errors import WapError
from dbt.wap.database.base import Database
from dbt.wap.state.format_2.owners import add_owners
from dbt.wap.state.format_2.steps import migrate_steps
from dbt.wap.state.format_3 import add_receipts
from dbt.wap.state.schema import formats, layout

# Step N takes format N + 1 to format N + 2, by calling its parts in turn. A released step never changes.
_MIGRATIONS = [(add_owners, migrate_steps), (add_receipts,)]
FORMAT = 1 + len(_MIGRATIONS)


def migrate(database: Database) -> None:
    with database.transaction(write=False) as connection:  # Most of the time, there is no need to wait for a turn.
        if inspect(connection).has_table(formats.name) and connection.scalar(select(formats.c.version)) == FORMAT:
            return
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
            for part in step:
                part(connection)
        if found < FORMAT:
            connection.execute(formats.update().values(version=FORMAT))

"""Runs SQL in a workspace: guards each statement, holds back maintenance, and finds what was written."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from dbt.wap.core.errors import WapError
from dbt.wap.core.pointers import Change, Pointer
from dbt.wap.core.secrets import setting_without_secrets
from dbt.wap.core.statements import MAINTENANCE_PROCEDURES, SESSION_CATALOG, Statement, split
from dbt.wap.lake.on_demand import take_for_statement
from dbt.wap.lake.workspace import Workspace
from dbt.wap.spark.sessions.session import Result, Session
from dbt.wap.write.file_statements import recovers_declared_partitions, with_files
from dbt.wap.write.guards import refuse_metastore_writes, refuse_raw_file_writes, refuse_source_writes
from dbt.wap.write.information_schema import with_information_schema

MOST_ROWS = 1_000_000


@dataclass(frozen=True)
class Execution:
    result: Result = field(default_factory=Result)
    held: str | None = None  # A procedure that will run on main after the publish.
    written: Mapping[str, Change[Pointer]] = field(default_factory=dict)  # Of the relations that it names.


@dataclass(frozen=True)
class Executor:
    workspace: Workspace
    session: Callable[[], Session]
    writing: Callable[[Session], AbstractContextManager[object]] = nullcontext  # Wraps each writing statement.
    holds: frozenset[str] = MAINTENANCE_PROCEDURES
    source_paths: Callable[[], Iterable[str]] = tuple  # Of the project's sources that are named by their path.

    def run(self, sql: str, *, fetch: bool = True, limit: int | None = None) -> list[Execution]:
        """One entry for each statement of the script. Only the last one's rows are fetched."""
        statements = list(split(sql))
        return [self._one(each, fetch and each is statements[-1], limit) for each in statements]

    def _one(self, statement: Statement, fetch: bool, limit: int | None) -> Execution:
        workspace = self.workspace
        if workspace.branch is not None and (procedure := statement.maintenance(workspace.catalog_name)) in self.holds:
            workspace.branch.ledger.hold_call(statement.sql.strip())
            return Execution(held=procedure)
        if recovers_declared_partitions(statement, workspace):
            return Execution()
        self._guard(statement)
        take_for_statement(workspace, statement)
        session = self.session()
        if statement.may_change_session:
            session.is_pristine = False
        statement = with_files(statement, workspace, session)
        sql = with_information_schema(statement, workspace, session)
        if not statement.may_write:
            return Execution(_read(session, statement, sql, fetch, limit))
        named = workspace.relations_in(statement)
        before = workspace.pointers(named)
        with self.writing(session):
            result = session.run(sql, fetch=fetch, limit=limit)
        after = workspace.pointers(named)
        changes = {name: Change(before.get(name), after.get(name)) for name in before.keys() | after.keys()}
        written = {name: change for name, change in changes.items() if change.before != change.after}
        return Execution(result, written=written)

    def _guard(self, statement: Statement) -> None:
        workspace = self.workspace
        if statement.may_write and not workspace.writable:
            raise WapError(
                "Refused: this statement would change main without an audit. Write on a branch, with "
                "`--branch NAME`, and publish that."
            )
        refuse_source_writes(statement, self.source_paths)
        if workspace.branch is None:
            return
        lending = workspace.lake.catalog.lending
        refuse_raw_file_writes(statement, lending.loans.folders if lending else [workspace.settings.catalog.warehouse])
        if workspace.catalog_name == SESSION_CATALOG:
            names = (workspace.relation_named(each.parts) for each in statement.names[:6] if statement.may_write)
            refuse_metastore_writes(statement, any(map(workspace.is_foreign, filter(None, names))))

    def holds_rows(self, change: Change[Pointer]) -> bool:
        """A view and a declaration of files have none of their own."""
        if change.after is None or change.after.kind != "table":
            return False
        return self.workspace.storage.metadata(change.after.location).declared_files is None

    def rows_written(self, change: Change[Pointer]) -> int:
        if change.after is None:
            return 0
        metadata = self.workspace.storage.metadata
        earlier = metadata(change.before.location) if change.before else None
        return metadata(change.after.location).rows_written_since(earlier)


def _read(session: Session, statement: Statement, sql: str, fetch: bool, limit: int | None) -> Result:
    result = session.run(sql, fetch=fetch, limit=min(limit or MOST_ROWS + 1, MOST_ROWS + 1))
    if len(result.rows) > MOST_ROWS:
        raise WapError(
            f"This query returns more than {MOST_ROWS:,} rows, which is too many to hold in dbt's process. "
            "Aggregate them, add a `limit`, or write them to a table."
        )
    if statement.words[0] != "set":
        return result
    # It lists the catalog's options, and Spark hides only some secrets.
    return Result(result.columns, [setting_without_secrets(row) for row in result.rows])

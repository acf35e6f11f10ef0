"""What the table materializations ask in order to refresh a table, and not replace it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dbt.adapters.base.relation import BaseRelation
from dbt.adapters.contracts.connection import AdapterResponse
from dbt_common.exceptions import DbtRuntimeError

from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.adapters.spark_wap.dbt_internals.messages import user_errors
from dbt.adapters.spark_wap.jinja.context import NodeContext
from dbt.wap.commands.refreshing import declining
from dbt.wap.commands.running import Running
from dbt.wap.core.errors import WapError
from dbt.wap.iceberg.small_files import rewrite_options, surplus
from dbt.wap.lake.compaction import rewrite_data_files
from dbt.wap.refresh.declined import DeclinedError
from dbt.wap.refresh.prepare import Refresh

_SMALL_MIB = 8
_MOST_SMALL_FILES = 16


@dataclass(frozen=True)
class Refreshes:
    _context: NodeContext

    @property
    def _running(self) -> Running | None:
        return self._context.command.running if self._context.settings.reuse else None

    @user_errors()
    def prepare(self) -> Refresh | None:
        """None if the table is to be built in full."""
        node_id, running = self._context.node.unique_id, self._running
        if running is None:
            return None
        return running.reusing.refresh(node_id, self._context.session, running.project.nodes[node_id].key)

    @user_errors()
    def carry_out(
        self, refresh: Refresh, write: Callable[[Any, Refresh], AdapterResponse], table: BaseRelation
    ) -> AdapterResponse | None:
        """`write` is a macro. None if the table has to be built in full after all."""
        context, running = self._context, self._running
        assert running is not None
        before = context.metadata(table)
        try:
            with declining():
                try:
                    response = write(table, refresh)
                except DbtRuntimeError as error:
                    raise WapError(error.msg) from None
                running.reusing.check_refresh(context.node.unique_id, context.session)
        except DeclinedError as error:
            context.facts.quarantined = None
            running.reusing.decline(context.node.unique_id, error.why)
            return None
        if after := context.metadata(table):  # Its statement may have named only some of the table's files.
            response.rows_affected = after.rows_written_since(before)
        number, noun = (refresh.keys.bounds.count, "key") if refresh.keys else (response.rows_affected, "new row")
        response._message = f"REFRESHED {number:,} {noun}{'s' * (number != 1)}"
        return response

    @user_errors()
    def compact(self, relation: BaseRelation) -> None:
        """On the branch, so that it is published with the refresh. If it fails, the next refresh tries again."""
        workspace, name, table = (
            self._context.workspace(),
            self._context.name_of(relation),
            self._context.metadata(relation),
        )
        if not (name and table and surplus(workspace.storage, table, _SMALL_MIB, _MOST_SMALL_FILES)):
            return
        try:
            self._context.connections.maintain(
                rewrite_data_files(workspace, name, table, rewrite_options(table, _SMALL_MIB))
            )
        except DbtRuntimeError as error:
            messages.info(f"The small files of {self._context.node.name} could not be compacted: {error.msg}")

    @user_errors()
    def note_plain_rows(self) -> None:
        if attempt := self._context.connections.reuse.attempt(self._context.node):
            attempt.note_plain_rows()

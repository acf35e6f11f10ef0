"""Works out a refresh: which rows are to go, and the query of those that are to come. Nothing is written."""

import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from dbt.wap.core.plan import Plan, Table
from dbt.wap.core.sql import quote_name
from dbt.wap.core.statements import Statement
from dbt.wap.iceberg.layout import Layout
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.lake.on_demand import take_for_statement
from dbt.wap.lake.workspace import Workspace
from dbt.wap.refresh.appending import tables_to_narrow
from dbt.wap.refresh.bounds import Bounds
from dbt.wap.refresh.changes import Change, spans_since
from dbt.wap.refresh.columns import used_columns
from dbt.wap.refresh.cost import Costs, size_of
from dbt.wap.refresh.declined import DeclinedError
from dbt.wap.refresh.keys import Keys, choose_keys
from dbt.wap.refresh.stale import StaleFiles, StaleKeys, TableFiles
from dbt.wap.refresh.tracing import Tracer
from dbt.wap.spark.sessions.session import Session


@dataclass(frozen=True)
class Refresh:
    fresh: str  # A query of the rows to add.
    keys: StaleKeys | None = None  # Without them, no row goes.
    replaced: int = 0  # How many go.
    files: str | None = None  # A table of the files that hold them, if those may be overwritten.


class Preparation:
    def __init__(self, workspace: Workspace, session: Session, query: str, key: Sequence[str] = ()) -> None:
        """`key` is what the project says tells the rows apart."""
        self._workspace, self._session, self._query, self._key = workspace, session, query, key
        take_for_statement(workspace, Statement(query))
        self._plan: Plan = session.plan_of(query)
        ours = (each for each in self._plan.root.tables if each[0].lower() == workspace.catalog_name.lower())
        self._names = {table: str(workspace.relation_named(table)) for table in ours}
        self._inputs = {table: self._metadata(name) for table, name in self._names.items()}

    def _metadata(self, name: str) -> Metadata:
        if (found := self._workspace.metadata(name)) is None:
            raise DeclinedError("unreadable", f"{name} has gone just now")
        return found

    @property
    def inputs(self) -> set[str]:
        return set(self._names.values())

    def check_shape(self, changed: Collection[str]) -> None:
        """Whether any change of these tables can be followed."""
        if tables := [table for table, name in self._names.items() if name in changed]:
            self._keys(dict.fromkeys(tables, ""), frozenset(tables), ())

    def _keys(self, changes: Mapping[Table, str], shrunk: frozenset[Table], layout: Sequence[str]) -> Keys:
        sizes = {table: size_of(each) for table, each in self._inputs.items()}
        favoured = [each.strip("`").lower() for each in (*self._key, *layout)]
        return choose_keys(self._plan, Tracer(self._plan, changes, shrunk), sizes, favoured)

    def refresh(self, name: str, earlier: Mapping[str, Collection[int]]) -> Refresh:
        """`earlier` has each changed input, with snapshots that hold the rows that the table was made from."""
        spans = {
            it: spans_since(each, self._inputs[it], earlier[each])
            for it, each in self._names.items()
            if each in earlier
        }
        found = {table: Change.find(self._session, table, each) for table, each in spans.items()}
        changes = {table: each for table, each in found.items() if each.added or each.removed}
        if not changes:
            return self._nothing()
        if not any(each.removed for each in changes.values()):
            narrowed = tables_to_narrow(self._plan.root, changes.keys())
            if narrowed is not None and narrowed <= self._names.keys():
                return self._append([found.get(each) or Change.find(self._session, each, ()) for each in narrowed])
        return self._replace(name, changes)

    def _nothing(self) -> Refresh:
        return Refresh(f"select * from ({self._query}\n) where false")

    def _append(self, changes: Sequence[Change]) -> Refresh:
        view, tables = _new_view(), [(each.table, each.added_name) for each in changes]
        self._session.request("substitute", self._query, query=self._query, view=view, tables=tables)
        return Refresh(f"select * from {view}")

    def _replace(self, name: str, changes: Mapping[Table, Change]) -> Refresh:
        output, used = self._metadata(name), used_columns(self._plan.root)
        layout, costs = Layout.stored(output), Costs(self._plan.root.tables, self._inputs, output)
        arranged_by = [term.path[0] for term in (*layout.partitioning, *(each.term for each in layout.order))]
        keys = self._keys(
            {table: each.rows(used[table]) for table, each in changes.items()},
            frozenset(table for table, each in changes.items() if each.removed),
            arranged_by,
        )
        costs.check_changes(list(changes.values()))
        costs.check_reach(list(keys.columns), keys.unreached)
        session, view = self._session, self._compute(keys)
        types = {key: self._plan.root.types[column] for key, column in keys.columns.items()}
        stored = TableFiles(session, self._workspace.storage, self._workspace.parts_of(name), output)

        def seem_everywhere() -> bool:
            return stored.all_seem_to_have(StaleKeys(view, Bounds.none(session, view, types)))

        if {each.lower() for each in types}.isdisjoint(map(str.lower, arranged_by)):
            costs.check_spread(list(types), keys.unreached, seem_everywhere)
        files = StaleFiles(stored, StaleKeys(view, Bounds.of(session, view, types)))
        if not (count := files.keys.bounds.count):
            return self._nothing()
        costs.check_count(count)
        costs.check_rewrite(list(keys.columns), keys.unreached, files.stale_rows, files.all_rows)
        return Refresh(files.keys.rows_of(f"({self._query}\n)"), files.keys, files.stale_rows, files.to_overwrite())

    def _compute(self, keys: Keys) -> str:
        """Returns a view of them."""
        view, named = (
            _new_view(),
            ", ".join(f"c{column} as {quote_name(name)}" for name, column in keys.columns.items()),
        )
        self._session.run(f"create temporary view {view} as select {named} from ({keys.query})")
        self._session.checkpoint(view)
        return view


def _new_view() -> str:
    return f"dbt_refresh_{uuid.uuid4().hex[:12]}"

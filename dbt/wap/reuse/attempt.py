"""Follows work that does run, and makes its receipt if what it read is known for certain."""

from collections.abc import Callable, Collection, Iterable, Mapping

from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import SparkError
from dbt.wap.core.graph import reachable
from dbt.wap.core.receipts import Content, Findings, Receipt, Why
from dbt.wap.core.statements import Statement
from dbt.wap.iceberg.fingerprints import output_of
from dbt.wap.lake.on_demand import take_for_statement
from dbt.wap.lake.workspace import Workspace
from dbt.wap.reuse.contents import Contents
from dbt.wap.reuse.findings import in_fragment, in_plan, in_text, merged, unversioned
from dbt.wap.reuse.work import Work
from dbt.wap.spark.sessions.analysis import Analysis
from dbt.wap.spark.sessions.session import Session

_UNANALYSED = Findings(unversioned=Why("unversioned", "Spark could not analyse its query apart from running it"))


def _analyse(workspace: Workspace, session: Session, query: str) -> Analysis:
    take_for_statement(workspace, Statement(query))
    return session.analyse(query)


def foreign_versions(workspace: Workspace, session: Session, names: Collection[str]) -> Mapping[str, str]:
    analysis = _analyse(workspace, session, " union all ".join(f"select 1 from {each}" for each in names))
    return merged(in_plan(analysis, workspace.catalog_name)).foreign


class Attempt:
    def __init__(self, workspace: Workspace, contents: Contents, work: Work, last: Receipt | None) -> None:
        self._workspace, self._contents, self.work, self._last = workspace, contents, work, last
        self._started_ms = now_ms()
        self._inputs: dict[str, Content] = contents.of(work.outputs) if work.accumulates else {}
        self._findings: Findings | None = None  # While it is None, there will be no receipt.
        self._is_torn = False
        self._is_session_known = True
        self._plain: dict[str, Content] = {}

    def _read(self, versions: Iterable[tuple[str, str]]) -> None:
        for name, location in versions:
            content = self._contents.at(location)
            self._is_torn |= not self._inputs.setdefault(name, content).equals(content)

    def examine(self, session: Callable[[], Session]) -> None:
        """Call it before the work reads anything, in the session as its hooks have left it."""
        self._is_session_known = not self.work.has_opaque_hooks or session().is_pristine
        if self._takes_over_findings():
            return
        work, found, day_ends_ms = self.work, [], None
        self._findings = _UNANALYSED
        for query in work.queries:
            try:
                analysis = _analyse(self._workspace, session(), query)
            except SparkError:  # It is wrong, and about to say so, or it reads what only the adapter provides.
                return
            if any(location is None for _, location in analysis.loaded):
                return
            self._read((name, str(location)) for name, location in analysis.loaded)
            day_ends_ms = analysis.day_ends_ms
            found += [*in_plan(analysis, self._workspace.catalog_name), *in_text(query, day_ends_ms)]
        self._read_named(work.declared)
        for metadata in map(self._contents.storage.metadata, self._locations(self._inputs.keys() - {*work.outputs})):
            found += in_text(metadata.view_sql, day_ends_ms) if metadata.is_view else ()
            found += [unversioned("declared files")] if metadata.declared_files else ()
        self._findings = merged([*found, *(it for each in work.fragments for it in in_fragment(each, day_ends_ms))])

    def examine_plain(self, sql: str) -> None:
        """For a test that may be answered from files. Then it reads only what it names, and nothing can vary."""
        if not self._takes_over_findings():
            self._read_named(self._workspace.relations_in(Statement(sql)))
            self._findings = Findings()

    def _locations(self, names: Collection[str]) -> list[str]:
        return [each.location for each in self._contents.locate(names).values()] if names else []

    def _read_named(self, names: Collection[str]) -> None:
        def behind(name: str) -> Collection[str]:
            pointer = self._contents.locate([name]).get(name)
            self._read([(name, pointer.location)] if pointer else ())
            return self._workspace.relations_in_view(pointer.location) if pointer and pointer.kind == "view" else ()

        reachable(names, behind)

    def _takes_over_findings(self) -> bool:
        """The same query over the same views and columns has the same plan, so Spark need not be asked again."""
        last = self._last
        if last is None or last.definition != self.work.definition:
            return False
        if last.findings.foreign or last.findings.day_ends_ms or last.findings == _UNANALYSED:
            return False
        now = self._contents.of(last.inputs.keys())
        if any(name not in now or now[name].form != each.form for name, each in last.inputs.items()):
            return False
        self._inputs, self._findings = now | self._inputs, last.findings
        return True

    def goes_on_from(self, basis: Receipt) -> bool:
        """Whether it reads what that run read, in the same way, but for rows that have changed."""
        is_as_then = self._findings == basis.findings and self._inputs.keys() <= basis.inputs.keys()
        return is_as_then and self._is_session_known

    def is_current(self, session: Callable[[], Session]) -> bool:
        """Whether all that it reads is still as it was when it was examined."""
        found = self._findings
        if found is None or self._is_torn:
            return False
        if self._contents.changed({name: it for name, it in self._inputs.items() if name not in self.work.outputs}):
            return False
        return not found.foreign or foreign_versions(self._workspace, session(), found.foreign.keys()) == found.foreign

    def note_plain_rows(self) -> None:
        """Its outputs hold just what its query gives. That counts unless a hook changes them."""
        self._plain = self._contents.of(self.work.outputs) if self._is_session_known else {}

    def receipt(
        self, session: Callable[[], Session], read: Iterable[tuple[str, str]], written: Collection[str]
    ) -> Receipt | None:
        """`read` and `written` are what the catalog saw of the whole step. None if an input moved meanwhile."""
        work, found, contents = self.work, self._findings, self._contents
        if found is None:
            return None
        # A log that a hook adds to is no input of a refresh, unless the query reads it, which is known already.
        own = {*work.outputs, *(written if work.refresh != "full" else ())}
        self._read((name, location) for name, location in read if name not in own)
        now = contents.locate(work.outputs) if work.outputs else {}
        if not now.keys() >= {*work.outputs} or not self.is_current(session):
            return None
        storage = contents.storage
        outputs = {name: output_of(storage, storage.metadata(now[name].location)) for name in work.outputs}
        is_alone = {*written} <= outputs.keys()
        is_plain = bool(self._plain) and all(
            each.content.equals(self._plain.get(name)) for name, each in outputs.items()
        )
        return Receipt(
            work.key,
            work.definition,
            found,
            self._inputs,
            outputs,
            self._started_ms,
            is_alone,
            is_plain,
            work.refresh != "full",
        )

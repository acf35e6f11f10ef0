"""Calls the engine of release 0.1.0 as its adapter does. That tree has to be first on the path."""

from contextlib import closing, contextmanager
from functools import cache
from types import SimpleNamespace

from dbt.adapters.spark_wap import messages
from dbt.adapters.spark_wap.cli import branches, failures, gc, publish, status, undo
from dbt.adapters.spark_wap.conclusion import conclude
from dbt.wap import errors, journal, lake, settings, start
from dbt.wap.catalogs import jdbc, lazy, protocol, sql
from dbt.wap.database.sqlite import Sqlite
from dbt.wap.execution import Execution
from dbt.wap.origin import Origin
from dbt.wap.project import DataTest, Node, Project, quarantine_id
from dbt.wap.site import Site
from dbt.wap.tables.metadata import Metadata
from dbt.wap.views import ViewCheck
from dbt.wap.work import Work
from dbt.wap.workspace import Workspace
from tests.oracle.drivers import catalogs, common
from tests.oracle.world.checkout import VERBS


class Server(catalogs.Server, lazy.LazyCatalog):
    guarantee = ""


@cache
def project_of(checkout):
    def items():
        for node in checkout.nodes.values():
            kind = node.kind if node.kind in ("view", "ephemeral", "source") else "table"
            relation, verb = checkout.relations[node.name], VERBS.get(node.kind, "run")
            yield Node(node.name, node.name, kind, relation, checkout.parents(node), verb)
            if checkout.sifter(node):
                yield Node(quarantine_id(node.name), node.name, "table", f"{relation}__quarantine", (node.name,), verb)
        for check in checkout.checks.values():
            definition = f"{check.name} {'var' if check.by_var else checkout.limits[check.name]}"
            yield DataTest(
                check.name, check.name, check.on, definition, not check.warns, checkout.failures_table(check)
            )

    return Project.of(items())


class RememberingWork(Work):
    def finish(self, *arguments):
        self.outcome = super().finish(*arguments)
        return self.outcome


class Session(common.Catalog):
    def __init__(self, driver, lake, run):
        command, notify, self._verb, self._work = run.command, driver.said.append, run.command.verb, None
        if command.empty and not command.branch:
            branch = start.open_scratch(lake)
        else:
            facts = common.signature_of(run), Origin("test", run.id), run.retries, command.empty, command.loose
            request = start.Request(command.verb, frozenset(run.selection), *facts, command.attended)
            with journal.settled(lake, notify):
                project = project_of(run.checkout)
                branch, recorded = start.enrol(start.choose_branch(lake, request, notify), project, request, notify)
                self._work = RememberingWork(branch, recorded, request, branch.project() | project)
        super().__init__(driver, Workspace(lake, branch), run.user)
        self.branch = common.info_of(branch.entry)

    @contextmanager
    def writing(self, name, statement):
        if self._work:
            self._work.before_write()
        yield
        if self._work and statement.changed:
            self._work.statement_finished(name, Execution(named=frozenset(statement.named), written=statement.changed))

    def nodes_starting(self, hooks_passed):
        """The release does not hear of this."""

    def node_starting(self, name):
        try:
            if self._work:
                self._work.node_starting(name)
        except errors.WapError as error:
            self.driver.said.append(str(error))
            return False
        return True

    def node_finished(self, name, status):
        if self._work and status == "success":
            self._work.node_succeeded(name)
        elif self._work:
            self._work.errors.append(name)

    def spare(self, name, offer):
        return "built"

    def examine(self, name):
        """The release reuses nothing."""

    def is_waived(self, name):
        return bool(self._work and self._work.waiver_of(name))

    def test_finished(self, name, status, failures, statement):
        if self._work:
            self._work.test_finished(name, status, failures)

    def finish(self, ending):
        try:
            conclusion = conclude(Site(self.workspace, self.driver.said.append), self._work, self._verb, ending)
        except errors.WapError as error:
            return common.Answer(str(error), failed=True)
        return common.Answer(conclusion.text, conclusion.failed, self._work and self._work.outcome.state)

    def close(self):
        if self._work is None:
            self.workspace.lake.close_branch(self.workspace.branch, "dropped")
        self.workspace.lake.close()


class Driver(common.Driver):
    Session, project_of = Session, staticmethod(project_of)

    def maintain(self, user, names, since_ms):
        return common.Answer("The release has no such command.")

    product = SimpleNamespace(
        **{name: each for module in (errors, jdbc, lake, protocol, settings) for name, each in vars(module).items()},
        **{each.__name__: each for each in (Metadata, Origin, Sqlite, ViewCheck)},
        **{
            each.name: each
            for each in (
                branches.drop,
                branches.reset,
                failures.waive,
                gc.gc,
                publish.publish,
                status.status,
                undo.undo,
            )
        },
    )

    def __enter__(self):
        self.patch(messages, "warning", self.said.append)
        return super().__enter__()

    def open_catalog(self, settings, database, storage):
        is_journalled = settings.type == "glue"
        return Server(self, settings, database, storage) if is_journalled else sql.SqlCatalog(settings, database)

    def pointers_of(self, lake, entry):
        return lake.catalog.branch(entry.id)

    def parsed(self, auditor):
        return auditor.checkout

    def write_by_hand(self, user, name, statement, *, unseen):
        with closing(self.open(user)) as lake:
            for relation, (_, location) in statement.changed.items():
                self.move(lake.branch(name).pointers, relation, "table", location)

"""Calls the engine as the adapter does: see its `lifecycle/` and `connections.py`."""

from contextlib import closing, contextmanager, nullcontext
from functools import cache, partial
from types import SimpleNamespace

from dbt.adapters.spark_wap.cli import branches, failures, gc, maintain, publish, status, undo
from dbt.adapters.spark_wap.project import elementary
from dbt.wap.audit.results import TestRun
from dbt.wap.audit.views import ViewCheck
from dbt.wap.catalogs import open as opening
from dbt.wap.catalogs.shared import jdbc, lazy
from dbt.wap.commands import dbt_command
from dbt.wap.commands.by_hand import record_by_hand
from dbt.wap.core import errors, pointers, settings
from dbt.wap.core.author import Origin
from dbt.wap.core.project import DataTest, Node, Project, quarantine_id
from dbt.wap.core.receipts import Why
from dbt.wap.iceberg import identity
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.lake import checkpoints, lake
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.reuse.work import Work
from dbt.wap.spark.sessions.analysis import Analysis
from dbt.wap.spark.sessions.session import Activity
from dbt.wap.write.begin import Request
from tests.oracle.drivers import catalogs, common
from tests.oracle.script import ACCUMULATING
from tests.oracle.world.checkout import VERBS
from tests.oracle.world.tables import SparkError


class Server(catalogs.Server, lazy.LazyMain):
    pass


def id_of(checkout, name):
    """A test on one node is generic, and dbt gives it a new id when its arguments are edited."""
    check = checkout.checks.get(name)
    return f"{name}.{checkout.limits[name]}" if check and len(check.on) == 1 and not check.by_var else name


@cache
def project_of(checkout):
    def items():
        for node in checkout.nodes.values():
            kind = node.kind if node.kind in ("view", "ephemeral", "source") else "table"
            relation, verb = checkout.relations[node.name], VERBS.get(node.kind, "run")
            yield Node(
                node.name,
                node.name,
                kind,
                relation,
                checkout.parents(node),
                verb,
                code=node.name * (not relation),
                accumulates=node.kind in ACCUMULATING,
                overwrites=node.kind == "microbatch",
            )
            if checkout.sifter(node):
                yield Node(quarantine_id(node.name), node.name, "table", f"{relation}__quarantine", (node.name,), verb)
        for name, check in checkout.checks.items():
            definition = f"{name} {'var' if check.by_var else checkout.limits[name]}"
            generic = {"subject": check.on[0], "family": name} if len(check.on) == 1 or check.compares == "keys" else {}
            facts = check.on, definition, not check.warns, checkout.failures_table(check)
            yield DataTest(id_of(checkout, name), name, *facts, **generic)

    return Project.of(items())


def activity_of(statement):
    written = ((name, after) for name, (_, after) in statement.changed.items())
    loaded = frozenset([*statement.loaded.items(), *written])
    return Activity(loaded, frozenset(statement.scanned), frozenset(statement.changed))


def spark_of(statement, sight="full"):
    return SimpleNamespace(activity=lambda: None if sight == "nothing" else activity_of(statement))


def run_of(auditor, name, status, failures, statement):
    sight = auditor.checkout.history.sight
    activity = () if sight == "shortcuts" and status == "pass" else [spark_of(statement, sight).activity()]
    return TestRun(status, failures, auditor.compiled(name), activity=activity)


class Tester:
    def __init__(self, driver, auditor):
        self._driver, self._auditor = driver, auditor
        self._names = {id_of(auditor.checkout, name): name for name in auditor.checkout.checks}

    def compile(self, test_id, given):
        return self._auditor.compiled(self._names[test_id]) if test_id in self._names else None

    def run(self, test_id, given, workspace):
        if test_id not in self._names:
            return TestRun("error", message="It belongs to another project. Run it there.")
        catalog = common.Catalog(self._driver, workspace, self._auditor.user)
        name = self._names[test_id]
        return run_of(self._auditor, name, *self._auditor.audit(name, catalog, owed=True))


class Session(common.Catalog):
    def __init__(self, driver, lake, run):
        command, notify, self._run, self._running = run.command, driver.said.append, run, None
        if command.empty and not command.branch:
            workspace = SparkWorkspace(lake, lake.branches.open_scratch(), notify)
        else:
            request = Request(
                name=command.verb,
                selection=frozenset(id_of(run.checkout, each) for each in run.selection),
                signature=common.signature_of(run),
                origin=Origin("test", run.id),
                retries=run.retries,
                half_built=frozenset(id_of(run.checkout, each) for each in run.half_done.keys() & run.selection),
                follows=run.continues,
                partial=command.empty,
                flags=["--vars"] * command.loose + ["--full-refresh"] * command.full_refresh,
                attended=command.attended,
            )
            self._running = dbt_command.start(lake, request, lambda _: project_of(run.checkout), notify, notify)
            workspace = self._running.workspace
        super().__init__(driver, workspace, run.user)
        self.branch = common.info_of(workspace.branch.entry)

    @contextmanager
    def writing(self, name, statement):
        node = name and id_of(self._run.checkout, name)
        spark = spark_of(statement, self._run.checkout.history.sight)
        try:
            with self._running.builds.writing(node, spark) if self._running else nullcontext():
                yield
        except errors.WapError as error:
            self.driver.said.append(str(error))
            raise SparkError(str(error)) from None

    def nodes_starting(self, hooks_passed):
        if self._running and self._run.selection:
            self._running.builds.hooks_finished(succeeded=hooks_passed)

    def node_starting(self, name):
        if running := self._running:
            try:
                running.builds.node_starting(name)
                running.tests.starting(id_of(self._run.checkout, name))
            except errors.WapError as error:
                self.driver.said.append(str(error))
                running.errors.append(name)
                return False
        return True

    def spare(self, name, offer):
        run = self._run
        if not self._running or run.command.empty:
            return "built"
        self._offer, node_id = offer, id_of(run.checkout, name)
        work = Work(
            offer.relations[0] if offer.relations else f"{node_id} {run.user.schema}",
            {"code": offer.code},
            offer.relations,
            queries=["select 1"],
            accumulates=offer.accumulates,
            stamps=offer.stamps,
            insists=run.checkout.history.insists,
            bar=Why("hooks", "it has hooks") if offer.is_barred else None,
            forced=Why("full_refresh", "--full-refresh was given") if run.command.full_refresh else None,
        )
        return self._running.reusing.decide(node_id, work, None).method

    def examine(self, name):
        if attempt := self._running and self._running.reusing.attempts.get(id_of(self._run.checkout, name)):
            attempt.examine(lambda: self)

    def analyse(self, _):
        try:
            return Analysis(frozenset(), {}, frozenset(self._offer.loads().items()), frozenset(), 0, ())
        except SparkError as error:
            raise errors.SparkError(str(error)) from None

    def _ended(self, node_id, succeeded):
        self._running.reusing.ran(node_id, None)
        self._running.reusing.finished(node_id, succeeded=succeeded)

    def node_finished(self, name, status):
        if self._running:
            self._ended(name, status == "success")
            self._running.errors += [name] * (status != "success")
            self._running.builds.node_finished(name, succeeded=status == "success")

    def is_waived(self, name):
        return bool(self._running and self._running.tests.is_waived(id_of(self._run.checkout, name)))

    def test_finished(self, name, status, failures, statement):
        if self._running:
            self._ended(id_of(self._run.checkout, name), status == "pass")
            self._running.errors += [name] * (status == "error")
            run = run_of(self._run, name, status, failures, statement)
            self._running.tests.finished(id_of(self._run.checkout, name), run)

    def finish(self, ending):
        if self._running is None:
            return common.Answer("Built on a throw-away branch. Main is unchanged.")
        driver, tester = self.driver, Tester(self.driver, self._run)
        try:
            conclusion = dbt_command.finish(self.workspace.lake, self._running, ending, tester, driver.said.append)
        except errors.UnknownOutcomeError as error:
            return common.Answer(str(error), failed=True)
        except errors.WapError as error:
            return common.Answer(f"Not published. Main is unchanged.\n{error}", failed=True)
        return common.Answer(conclusion.text, conclusion.failed, driver.state)

    def close(self):
        self.workspace.close()
        self.workspace.lake.close()


def _once(function, metadata):
    """A metadata file never changes."""
    if (found := vars(metadata).get("oracle")) is None:
        found = vars(metadata)["oracle"] = function(metadata)
    return found


class Driver(common.Driver):
    Session, project_of, _open_catalog = Session, staticmethod(project_of), staticmethod(opening.open_catalog)
    product = SimpleNamespace(
        **{name: each for module in (errors, jdbc, lake, pointers, settings) for name, each in vars(module).items()},
        **{each.__name__: each for each in (maintain.Maintenance, Metadata, Origin, ViewCheck)},
        **{
            each.name: each
            for each in (
                branches.drop,
                branches.reset,
                failures.waive,
                gc.gc,
                maintain.maintain,
                publish.publish,
                status.status,
                undo.undo,
            )
        },
    )

    def __enter__(self):
        conclude = dbt_command.conclude

        def note_the_state(lake, running, outcome, notify):
            self.state = outcome.state
            return conclude(lake, running, outcome, notify)

        self.patch(dbt_command, "conclude", note_the_state)
        self.patch(elementary, "logs_in", lambda _: frozenset())  # A checkout is no manifest, and has no packages.
        if not self.real:
            self.replace_everywhere("content_id", partial(_once, identity.content_id))
        return super().__enter__()

    def open_catalog(self, settings, database, storage):
        if settings.type != "glue":
            return self._open_catalog(settings, database, storage)
        main = Server(self, settings, storage)
        return opening.Catalog(main, opening.JdbcBranches(main, settings, database), main, opening.CAPABILITIES["glue"])

    def options_for(self, history):
        return {"reuse_from": ("*",) * history.promotes}

    def options_of(self, command):
        return {**super().options_of(command), **({"unbranched": ()} if command.empty else {})}

    def pointers_of(self, lake, entry):
        return lake.catalog.branches.open(entry.id)

    def parsed(self, auditor):
        return auditor.checkout, SimpleNamespace(config=None, tester=lambda *_: nullcontext(Tester(self, auditor)))

    def write_by_hand(self, user, name, statement, *, unseen):
        with closing(self.open(user)) as lake:
            branch, recording = lake.branches.get(name), nullcontext()
            if not unseen:
                checkpoints.catch_up(lake, branch)
                recorder = record_by_hand(SparkWorkspace(lake, branch, self.said.append), self.said.append)
                recording = recorder.writing(None, spark_of(statement))
            with recording:
                for relation, (_, location) in statement.changed.items():
                    self.move(branch.pointers, relation, "table", location)

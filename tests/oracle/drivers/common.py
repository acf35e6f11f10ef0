"""What the drivers share. Each says where its release keeps the same things, and how its adapter calls them."""

import contextlib
import itertools
import json
import secrets
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

import click

from tests.oracle.drivers import quick_sql
from tests.oracle.drivers.catalogs import keep_pointers_in_memory
from tests.oracle.drivers.files import DiskFiles, MemoryFiles, QuickAvro, memory_storage


class Refused(Exception):
    """A dbt command could not start."""


class BranchInfo(NamedTuple):
    id: str
    name: str
    kind: str


@dataclass
class Answer:
    text: str
    failed: bool = False
    state: str | None = None  # As `status --json` has it, or published.
    branch: BranchInfo | None = None
    failed_tests: tuple = ()


def info_of(entry):
    return BranchInfo(entry.id, entry.name, entry.kind)


class NoThreads(contextlib.nullcontext):
    def __init__(self, *_):
        super().__init__(SimpleNamespace(map=map))


class Driver:
    """Use it in a `with`, which holds its patches, and give it one history after another.

    With `real`, the state and a `sql` catalog are SQLite files under SQLAlchemy, and the warehouse is on disk.
    """

    def __init__(self, *, real=False):
        self.real, self.said, self.before_swap = real, [], lambda: None
        self._patches = contextlib.ExitStack()

    def __enter__(self):
        folder = self._patches.enter_context(tempfile.TemporaryDirectory())
        self.root = f"{folder}/lake"
        self._reset_clock()
        # So that a history always plays alike, and no two things happen in one millisecond.
        self.patch(time, "time_ns", lambda: self.now_ms() * 1_000_000)
        self.patch(secrets, "token_hex", lambda size: f"{next(self._tokens):0{2 * size}x}")
        self.patch(click, "echo", lambda text="", **_: self.said.append(text))
        self.patch(self.product.ViewCheck, "_problem", lambda *_: None)  # No column that a view reads ever changes.
        self.replace_everywhere("working", contextlib.nullcontext)
        self.replace_everywhere("current_origin", lambda *_: self.product.Origin("test"))
        self.replace_everywhere("project_of", lambda checkout, *_: self.project_of(checkout))
        self.replace_everywhere("open_catalog", self.open_catalog)
        self.replace_everywhere("ThreadPoolExecutor", NoThreads)
        self._storage_class = self.product.Storage
        if not self.real:
            self._stand_in(Path(folder, "template.db"))
        return self

    def _stand_in(self, template):
        product = self.product
        with contextlib.closing(product.Sqlite(template, create=True)) as database:
            product.migrate(database)
        self._database, self._catalogs = quick_sql.Database(template), {}
        self.replace_everywhere("open_database", lambda _: self._database)
        self.replace_everywhere("migrate", lambda _: None)
        self.replace_everywhere("fastavro", QuickAvro)
        self.replace_everywhere("Storage", memory_storage(product.Storage, product.Metadata, self))
        keep_pointers_in_memory(self, self._database, self._catalogs)
        for patch in quick_sql.stand_ins(self._modules()):
            self.patch(*patch)

    def __exit__(self, *_):
        self._patches.close()

    def _reset_clock(self):
        self.now_ms, self._tokens = itertools.count(1_700_000_000_000).__next__, itertools.count(1)

    def patch(self, owner, name, value):
        self._patches.enter_context(mock.patch.object(owner, name, value))

    def _modules(self):
        return [each for name, each in sys.modules.items() if name.startswith(("dbt.wap", "dbt.adapters.spark_wap"))]

    def replace_everywhere(self, name, value):
        """Gives the product's modules something else under a name, wherever it has been imported."""
        modules = [each for each in self._modules() if name in vars(each)]
        assert modules, f"The product has no {name}"
        for module in modules:
            self.patch(module, name, value)

    def begin(self, users, history):
        self._reset_clock()
        self.said.clear()
        self.project_of.cache_clear()
        self.files = (DiskFiles if self.real else MemoryFiles)(self.now_ms)
        if not self.real:
            self._database.clear()
            self._catalogs.clear()
        self.servers, self._watchers, self._settings = {user.site.name: {} for user in users}, {}, {}
        self._options = {
            "unbranched": ("logs_*",) * any(each.unbranched for each in history.nodes),
            "require_tests": "selected" if history.narrows else "all",
        }
        self._options |= self.options_for(history)
        for user in users:
            if user.site not in self._watchers:
                self._watchers[user.site] = self.open(user)

    def end(self):
        for lake in self._watchers.values():
            lake.close()
        if self.real:
            shutil.rmtree(self.root, ignore_errors=True)

    def open(self, user, **options):
        if (key := (user, *options.items())) not in self._settings:
            self._settings[key] = self._settings_of(user, {**self._options, **options})
        return self.product.Lake(self._settings[key])

    def _settings_of(self, user, options):
        site, root, product = user.site, Path(self.root), self.product
        state = f"sqlite:///{root}/state.db"
        kind, address = ("glue", "") if site.journalled else ("sql", state)
        catalog = product.CatalogSettings("lake", kind, address, site.warehouse, {"glue.id": site.name})
        return product.Settings("shop", "prod", user.schema, catalog, state, {}, root, root, **options)

    @contextlib.contextmanager
    def swapping(self, before_swap):
        """A journalled catalog calls this before it moves each of main's pointers."""
        earlier, self.before_swap = self.before_swap, before_swap
        try:
            yield
        finally:
            self.before_swap = earlier

    def main(self, site):
        pointers = self.servers[site.name] if site.journalled else self._watchers[site].catalog.main.read().relations
        return _locations(pointers)

    def move_main(self, site, relation, kind, location):
        if site.journalled:
            self.servers[site.name][relation] = self.product.Pointer(kind, location)
        else:
            self.move(self._watchers[site].catalog.main, relation, kind, location)

    def move(self, pointers, relation, kind, location):
        change, schema = self.product.Change, relation.partition(".")[0]
        created = {} if pointers.read(schema).schemas else {schema: change(None, self.product.EXISTS)}
        pointers.apply(self.product.Changes({relation: change(None, self.product.Pointer(kind, location))}, created))

    def branches(self, site):
        lake = self._watchers[site]
        return {
            each.id: (info_of(each), _locations(self.pointers_of(lake, each).read().relations))
            for each in lake.register.open()
            if each.kind != "scratch"
        }

    def is_pending(self, site):
        return bool(self._watchers[site].publications.pending())

    def latest_publication(self, user):
        return self._watchers[user.site].publications.latest(1)[0].number

    def start(self, run):
        lake = self.open(run.user, **self.options_of(run.command))
        try:
            return self.Session(self, lake, run)
        except self.product.WapError as error:
            lake.close()
            raise Refused(str(error)) from None

    def options_for(self, history):
        return {}

    def options_of(self, command):
        return {"branch": command.branch, "publish": "manual" if command.manual else None}

    def _type(self, user, command, parsed=None, **arguments):
        """Runs the body of a `dbt-wap` command."""
        failed, start = True, len(self.said)
        with contextlib.closing(self.open(user)) as lake:
            target = SimpleNamespace(
                lake=lake, settings=lake.settings, root=None, credentials=None, parse=lambda: parsed
            )
            try:
                command.callback.__wrapped__(target, **arguments)
                failed = False
            except self.product.WapError as error:
                self.said.append(str(error))
            except SystemExit:
                pass
        said, self.said[start:] = self.said[start:], []
        return Answer("\n".join(said), failed)

    def status(self, user, name):
        answer = self._type(user, self.product.status, branch=name, as_json=True)
        if answer.failed:
            return answer
        warnings, brace, document = answer.text.partition("{")
        facts = json.loads(brace + document)
        lines = [f"{warnings}{facts['branch']} is {facts['state']}"]
        lines += ["  {subject} - {text}".format(**each) for each in facts["reasons"]]
        lines += ["{step}: {command}".format(**each) for each in facts["next"]]
        entry = facts["branch"] and self._watchers[user.site].register.find(facts["branch"])
        tests = tuple(each["subject"] for each in facts["reasons"] if each["kind"] == "failed")
        return Answer("\n".join(lines), False, facts["state"], entry and info_of(entry), tests)

    def publish(self, auditor, name, *, passing):
        flags = {"branch": name, "dry_run": False, "passing": passing, "give_up": False, "as_json": False}
        answer = self._type(auditor.user, self.product.publish, self.parsed(auditor), **flags)
        if any(line.startswith("Published ") for line in answer.text.splitlines()):
            answer.state = "published"
        return answer

    def waive(self, user, test, name):
        return self._type(user, self.product.waive, test=test, reason="This once", branch=name)

    def undo(self, user, number):
        return self._type(user, self.product.undo, publication=number and str(number), yes=True, as_json=False)

    def drop(self, user, name):
        return self._type(user, self.product.drop, name=name, yes=True)

    def reset(self, user, name, back):
        return self._type(user, self.product.reset, name=name, back=back, to=None)

    def collect(self, user, since_ms):
        age = (self.now_ms() + 2 - since_ms) / 1000 if since_ms is not None else 0
        return self._type(user, self.product.gc, age=age, dry_run=False, yes=True, as_json=False)

    def maintain(self, user, names, since_ms):
        """Compaction needs Spark. Outsiders do that."""
        keep = (self.now_ms() + 2 - since_ms) / 1000 if since_ms is not None else 0
        flags = {"keep": keep, "grace": 0, "dry_run": False, "yes": True, "as_json": False}

        def under(_, folder):
            """A statement's files are committed as they are written, so their age does not matter."""
            return [SimpleNamespace(location=each, size=0, modified_ms=0) for each in self.files.under(folder)]

        with (
            mock.patch.object(self.product.Maintenance, "_compact", lambda _, __, table, *___: table),
            mock.patch.object(self._storage_class, "under", under),
            mock.patch("dbt.adapters.spark_wap.cli.maintain.own_relations", lambda _: names),
        ):
            return self._type(user, self.product.maintain, relations=(), **flags)

    def deleting(self, delete):
        """The world has to hear of each file that the product deletes."""
        return mock.patch.object(self._storage_class, "delete", lambda _, path: delete(path))


class Catalog:
    """The catalog as Spark sees it in a workspace."""

    def __init__(self, driver, workspace, user):
        self.driver, self.workspace, self.user = driver, workspace, user

    def location(self, relation):
        pointer = self.workspace.pointers([relation]).get(relation)
        return pointer and pointer.location

    def locations(self):
        return _locations(self.workspace.branch.pointers.read().relations)

    def commit(self, relation, kind, location):
        if self.workspace.lake.settings.is_unbranched(relation):
            self.driver.move_main(self.user.site, relation, kind, location)
        else:
            self.driver.move(self.workspace.branch.pointers, relation, kind, location)


def signature_of(run):
    command = run.command
    return repr((command.verb, sorted(run.selection), command.verb == "run-operation" and command.select))


def _locations(pointers):
    return {name: each.location for name, each in pointers.items()}

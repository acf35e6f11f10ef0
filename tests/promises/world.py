"""A small project whose commands drive the real engine as the adapter does. pyiceberg stands in for Spark.

Every row is a number that occurs in one batch alone, and a negative one is bad. Each test looks for those.
"""

import contextlib
import itertools
from contextlib import closing
from functools import cache

from dbt.wap.commands import dbt_command
from dbt.wap.core.author import Origin
from dbt.wap.core.errors import WapError
from dbt.wap.core.pointers import Change, Changes, Pointer
from dbt.wap.core.project import DataTest, Node, Project
from dbt.wap.write.begin import Request
from tests.support.lake import ids_at, open_lake, rows_of, stage, written

# `events` and `clicks` append a batch. `report` is rebuilt from `events`.
PARENTS = {"events": (), "clicks": (), "report": ("events",)}
APPENDING = ("events", "clicks")


class World:
    def __init__(self, root):
        self.root, self.lake = root, open_lake(root)
        self.models, self.edits = set(PARENTS), dict.fromkeys(PARENTS, 0)
        self.numbers, self.invocations = itertools.count(1), itertools.count()
        self.rows_at = cache(lambda pointer: frozenset(ids_at(self.lake, pointer)))
        self.audited = set()  # A model, its test's definition, and the rows that passed it or were waived.
        self.left_undone = None  # What `dbt retry` would read in run_results.json.

    def project(self):
        nodes = [Node(name, name, "table", f"a.{name}", PARENTS[name]) for name in sorted(self.models)]
        return Project.of(
            [*nodes, *(DataTest(f"test {each.id}", each.id, (each.id,), self.definition(each.id)) for each in nodes)]
        )

    def definition(self, model):
        return f"{model} {self.edits[model]}"

    def rows(self, pointers, model):
        return self.rows_at(pointers.get([f"a.{model}"]).get(f"a.{model}"))

    def selection(self, name, models):
        chosen = [model for model in PARENTS if model in models and model in self.models]
        kinds = {"run": ["{}"], "test": ["test {}"], "build": ["{}", "test {}"]}[name]
        return [kind.format(model) for model in chosen for kind in kinds]

    def command(self, name, selection, bad=(), retries=None):
        """A generator that stops between steps. To drop it is to kill the command. Returns whether it exits with 0."""
        invocation, project = f"invocation {next(self.invocations)}", self.project()
        selection = [each for each in selection if each in project.nodes or each in project.tests]
        request = Request(name, frozenset(selection), f"{name} {selection}", Origin("test", invocation), retries)
        with closing(open_lake(self.root)) as lake:
            try:
                work = dbt_command.start(lake, request, lambda _: project, _ignore, _ignore)
            except WapError:
                return False
            undone = []
            for node in selection:
                yield
                model = node.removeprefix("test ")
                waits_for = {model, *PARENTS[model], *(f"test {each}" for each in PARENTS[model] if name == "build")}
                if waits_for & set(undone) or not (yield from self._node(work, project, node, model in bad)):
                    undone.append(node)
            yield
            self.left_undone = (name, undone, invocation)
            return (
                not dbt_command.finish(lake, work, "failed" if undone else "succeeded", _ignore).failed and not undone
            )

    def _node(self, work, project, node, is_bad):
        model, pointers = node.removeprefix("test "), work.branch.pointers
        try:
            work.builds.node_starting(node)
            work.tests.test_starting(node)
        except WapError:
            return False
        yield
        read = model if node != model else next(iter(PARENTS[model]), None)
        if read and not pointers.get([f"a.{read}"]):
            work.tests.test_finished(node, "error", 0)
            return False
        if node != model:
            rows = self.rows(pointers, model)
            failures = sum(row < 0 for row in rows)
            status = "pass" if not failures else "warn" if work.tests.waiver_of(node) else "fail"
            if not failures:
                self.audited.add((project.tests[node].definition, rows))
            yield
            work.tests.test_finished(node, status, failures)
            return status != "fail"
        work.builds.before_write()
        if model in APPENDING:
            stage(self.lake, work.branch, f"a.{model}", next(self.numbers), *([-next(self.numbers)] if is_bad else []))
        else:
            stage(self.lake, work.branch, f"a.{model}", *self.rows(pointers, read), replace=True)
        yield
        work.builds.node_succeeded(node)
        return True

    def _move_main(self, model, change):
        name, catalog = f"a.{model}", self.lake.catalog
        if now := catalog.main.get([name]).get(name):
            catalog.committer.commit(Changes({name: Change(now, change(name, now))}), "outside")
        return now is not None

    def write_outside(self, model):
        row = next(self.numbers)
        return (
            self._move_main(
                model, lambda name, now: written(self.lake, name, now, lambda table: table.append(rows_of(row)))
            )
            and row
        )

    def compact(self, model):
        """A snapshot that says it only rewrote files. pyiceberg cannot compact, so it keeps the same ones."""

        def change(_, now):
            old = self.lake.storage.metadata(now.location)
            number, sequence = 10**12 + next(self.numbers), old.document["last-sequence-number"] + 1
            totals = {key: value for key, value in old.snapshot["summary"].items() if key.startswith("total-")}
            facts = {"snapshot-id": number, "parent-snapshot-id": old.snapshot_id, "sequence-number": sequence}
            snapshot = {**old.snapshot, **facts, "summary": {**totals, "operation": "replace"}}
            head = {"current-snapshot-id": number, "refs": {"main": {"snapshot-id": number, "type": "branch"}}}
            document = {
                **old.document,
                **head,
                "last-sequence-number": sequence,
                "snapshots": [*old.snapshots.values(), snapshot],
            }
            location, document = type(old)(old.location, document).as_published(old, old.updated_ms)
            self.lake.storage.write_metadata(location, document)
            return Pointer("table", location)

        self._move_main(model, change)


def finish(command):
    with contextlib.closing(command):
        while True:
            try:
                next(command)
            except StopIteration as end:
                return end.value


def _ignore(_):
    pass

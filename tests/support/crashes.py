"""Ends publish, undo and gc at each of their steps in turn, and checks what the next command makes of it."""

import contextlib
import itertools
from contextlib import closing

import pytest

from dbt.wap import checkpoints, gc
from dbt.wap.catalogs import glue, hive, http
from dbt.wap.database.base import Database
from dbt.wap.origin import Origin
from dbt.wap.state.branches import now_ms
from dbt.wap.storage import Storage
from dbt.wap.undo import plan_undo, undo
from tests.support.lake import publish_branch, stage

TABLES = ("a.one", "a.two")
# Everything that changes something outside the process, with how to tell from its arguments that it does.
STEPS = [
    (Database, "_commit", lambda *_, write: write),
    (Storage, "write", None),
    (Storage, "delete", None),
    (http.Client, "call", lambda _, method, *__, **___: method != "GET"),
    (hive.HiveCatalog, "_swap", None),
    (glue.GlueCatalog, "_swap", None),
]


class Death(BaseException):
    pass


@contextlib.contextmanager
def dying_after(steps):
    """No step follows the last that is allowed, so no handler can tidy up. Yields a list that says if it died."""
    counter, died = itertools.count(), []

    def mortal(step, changes):
        def run(*arguments, **keywords):
            if died or ((changes is None or changes(*arguments, **keywords)) and next(counter) >= steps):
                died.append(True)
                raise Death
            return step(*arguments, **keywords)

        return run

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(Death):
        for owner, name, changes in STEPS:
            patch.setattr(owner, name, mortal(getattr(owner, name), changes))
        yield died


class Sweep:
    """`read(name)` gives main's rows by another client."""

    def __init__(self, open_lake, read, is_atomic):
        self.open_lake, self.read, self.is_atomic = open_lake, read, is_atomic
        self.rows, self.values = [], itertools.count(1)
        self.do(self.stage_and_publish)

    def do(self, work):
        with closing(self.open_lake()) as lake:
            return work(lake)

    def stage(self, lake):
        branch, value = lake.find_branch("b") or lake.open_branch("b", "named", "manual"), next(self.values)
        branch.recover()
        branch.refresh()
        for name in TABLES:
            stage(branch, name, value)
        checkpoints.mark(branch, "append")
        return value

    def stage_and_publish(self, lake):
        self.rows.append(self.stage(lake))
        publish_branch(lake, "b")

    def main(self):
        return [self.read(name) for name in TABLES]

    def each_death(self, prepare, work):
        for steps in itertools.count():
            prepared = self.do(prepare)
            with dying_after(steps) as died:
                self.do(work)
            yield prepared
            if not died:
                assert steps >= 2
                return

    def assert_between(self, one, other):
        found = self.main()
        assert all(each in (one, other) for each in found) and (found[0] == found[1] or not self.is_atomic)

    def publishes(self):
        for value in self.each_death(self.stage, lambda lake: publish_branch(lake, "b")):
            self.assert_between(self.rows, [*self.rows, value])
            self.do(lambda lake: publish_branch(lake, "b"))
            self.rows.append(value)
            assert self.main() == [self.rows] * 2

    def undoes(self):
        def undo_unless_done(lake):
            with gc.journal.settled(lake, print):
                (latest,) = lake.publications.latest(1)
            if latest.undoes is None:
                undo(lake, latest, plan_undo(lake, latest, print), Origin("test"), print)

        for _ in self.each_death(self.stage_and_publish, undo_unless_done):
            self.assert_between(self.rows, self.rows[:-1])
            self.do(undo_unless_done)
            self.rows.pop()
            assert self.main() == [self.rows] * 2

    def collects(self):
        def collect(lake):
            return gc.collect(lake, gc.find_garbage(lake, now_ms()), now_ms(), print)

        for _ in self.each_death(self.stage, collect):
            self.do(collect)
            left = self.do(lambda lake: gc.find_garbage(lake, now_ms()))
            assert (left.branches, left.files, self.main()) == ([], [], [self.rows] * 2)

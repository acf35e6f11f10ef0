"""Kills publish, undo and gc at each of their steps in turn, and checks what the next command makes of it."""

import itertools
import os
import signal
from contextlib import closing

from dbt.wap.catalogs import glue, hive
from dbt.wap.catalogs.shared import http
from dbt.wap.commands import gc
from dbt.wap.commands.exclusive import exclusive
from dbt.wap.commands.undo import plan_undo, undo
from dbt.wap.core.author import Origin
from dbt.wap.core.clock import now_ms
from dbt.wap.database.base import Database
from dbt.wap.iceberg.storage import Storage
from dbt.wap.lake import checkpoints
from tests.support.children import exit_codes
from tests.support.lake import open_lake, publish_branch, stage

TABLES = ("a.one", "a.two")
# Everything that changes something outside the process, with how to tell from its arguments that it does.
STEPS = [
    (Database, "_commit", lambda *_, write: write),
    (Storage, "write", None),
    (Storage, "delete", None),
    (http.Client, "call", lambda _, method, *__, **___: method != "GET"),
    (hive.HiveMain, "_swap", None),
    (hive, "_unlock", None),
    (glue.GlueMain, "_swap", None),
]


def die_after(steps, root, keys, work):
    """Runs in a process of its own, which is killed as it comes to one step more."""
    counter = itertools.count()

    def mortal(step, changes):
        def run(*arguments, **keywords):
            if (changes is None or changes(*arguments, **keywords)) and next(counter) >= steps:
                os.kill(os.getpid(), signal.SIGKILL)
            return step(*arguments, **keywords)

        return run

    with closing(open_lake(root, **keys)) as lake:
        for owner, name, changes in STEPS:
            setattr(owner, name, mortal(getattr(owner, name), changes))
        work(lake)


def publish(lake):
    publish_branch(lake, "b")
    lake.branches.recover(lake.branches.get("b"))


def undo_unless_done(lake):
    with exclusive(lake, print):
        (latest,) = lake.publications.latest(1)
    if latest.undoes is None:
        undo(lake, latest, plan_undo(lake, latest, print), Origin("test"), print)


def collect(lake):
    gc.collect(lake, gc.find_garbage(lake, now_ms()), now_ms(), print)


class Sweep:
    """`read(name)` gives main's rows by another client."""

    def __init__(self, root, keys, read, is_atomic):
        self.root, self.keys, self.read, self.is_atomic = root, keys, read, is_atomic
        self.rows, self.values = [], itertools.count(1)
        self.do(self.stage_and_publish)

    def do(self, work):
        with closing(open_lake(self.root, **self.keys)) as lake:
            return work(lake)

    def stage(self, lake):
        branch, value = lake.branches.find("b") or lake.branches.open("b", "named", "manual"), next(self.values)
        lake.branches.recover(branch)
        branch.refresh(lake.catalog)
        for name in TABLES:
            stage(lake, branch, name, value)
        checkpoints.mark(lake, branch, "append")
        return value

    def stage_and_publish(self, lake):
        self.rows.append(self.stage(lake))
        publish_branch(lake, "b")

    def main(self):
        return [self.read(name) for name in TABLES]

    def each_death(self, prepare, work):
        for steps in itertools.count():
            prepared = self.do(prepare)
            (code,) = exit_codes(die_after, (steps, self.root, self.keys, work))
            assert code in (0, -signal.SIGKILL)
            yield prepared
            if code == 0:
                assert steps >= 2
                return

    def assert_between(self, one, other):
        found = self.main()
        assert all(each in (one, other) for each in found) and (found[0] == found[1] or not self.is_atomic)

    def publishes(self):
        for value in self.each_death(self.stage, publish):
            self.assert_publish_can_be_finished(value)

    def assert_publish_can_be_finished(self, value):
        self.assert_between(self.rows, [*self.rows, value])
        self.do(publish)
        self.rows.append(value)
        assert self.main() == [self.rows] * 2
        assert len(self.do(lambda lake: lake.publications.latest(1000))) == len(self.rows)

    def undoes(self):
        for _ in self.each_death(self.stage_and_publish, undo_unless_done):
            self.assert_between(self.rows, self.rows[:-1])
            self.do(undo_unless_done)
            self.rows.pop()
            assert self.main() == [self.rows] * 2

    def collects(self):
        for _ in self.each_death(self.stage, collect):
            self.do(collect)
            left = self.do(lambda lake: gc.find_garbage(lake, now_ms()))
            assert (left.branches, left.files, self.main()) == ([], [], [self.rows] * 2)

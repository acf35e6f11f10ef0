"""Readers take no lock, and a publish holds it only to commit."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest import mock

import pytest

from dbt.wap.core.author import Origin
from dbt.wap.core.evidence import Command
from dbt.wap.database.sqlite import Sqlite
from dbt.wap.iceberg.storage import Storage
from dbt.wap.lake import checkpoints
from tests.support.lake import append, open_lake, publish_branch
from tests.support.models import create_outside

JOBS = 8


@pytest.fixture
def lake(shop):
    for number in range(JOBS):
        create_outside(shop, f"a.t{number}", 1)
    with closing(open_lake(shop.root)) as lake:
        for number in range(JOBS):
            append(lake.branches.open(f"b{number}", "named", "manual"), f"a.t{number}", 2)
        yield lake


def test_commands_that_only_read_take_no_write_lock(shop, lake):
    publish_branch(lake, "b0")
    running = lake.branches.get("b1")
    checkpoints.mark(lake, running, "append")
    lake.leases.take(running.lease(running.ledger.add_command(Command(0, "run", "live"), Origin("test"))))
    begin = Sqlite._begin

    def only_reading(database, connection, *, write):
        assert not write
        begin(database, connection, write=write)

    with mock.patch.object(Sqlite, "_begin", only_reading):
        assert len(shop.wap("branches", "--json")) == JOBS
        for command in (
            "log", "status b0", "status b1", "show 1", "history t0", "diff b1", "diff 1", "metrics",
            "branch checkpoints b1", "gc --dry-run --older-than 0s", "maintain t0 --dry-run",
            f"report --output {shop.root}/report.html",
        ):  # fmt: skip
            assert shop.wap(*command.split())


def test_eight_jobs_prepare_their_publications_at_the_same_time_and_read_no_file_under_the_lock(shop, lake):
    together, write, under_lock = threading.Barrier(JOBS, timeout=60), Storage.write_metadata, []

    def meeting(*arguments):
        together.wait()
        write(*arguments)

    def job(number):
        with closing(open_lake(shop.root)) as own:
            files = own.storage.files_at

            def watched(location):
                under_lock.extend([location] if getattr(own.database._ambient, "connection", None) else [])
                return files(location)

            own.storage.files_at = watched
            return publish_branch(own, f"b{number}").publication

    with mock.patch.object(Storage, "write_metadata", meeting), ThreadPoolExecutor(JOBS) as pool:
        assert sorted(pool.map(job, range(JOBS))) == list(range(1, JOBS + 1))
    assert under_lock == [] and all(shop.ids(f"a.t{number}") == [1, 2] for number in range(JOBS))


@pytest.mark.parametrize("meanwhile", ["a command starts", "main moves"])
def test_what_happens_while_a_publication_is_prepared_counts(shop, lake, meanwhile):
    write, branch = Storage.write_metadata, lake.branches.get("b0")

    def overtaken(*arguments):
        write(*arguments)
        if meanwhile == "main moves":
            shop.table("a.t0").delete("id = 1")
        else:
            lake.leases.take(branch.lease(branch.ledger.add_command(Command(0, "run", "live"), Origin("test"))))

    with mock.patch.object(Storage, "write_metadata", overtaken):
        assert publish_branch(lake, "b0").state == ("conflict" if meanwhile == "main moves" else "running")
    assert 2 not in shop.ids("a.t0") and lake.publications.get(1) is None

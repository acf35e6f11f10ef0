import multiprocessing
import resource
from contextlib import closing

import pytest

from dbt.wap.errors import WapError
from tests.support.crashes import Sweep
from tests.support.lake import open_lake, publish_branch
from tests.support.overlap import publish_from_eight_processes


@pytest.fixture
def sweep(shop):
    return Sweep(lambda: open_lake(shop.root), shop.ids, is_atomic=True)


@pytest.mark.parametrize("work", ["publishes", "undoes", "collects"])
def test_a_death_at_any_step_leaves_main_whole_and_needs_no_clean_up(sweep, work):
    getattr(sweep, work)()


def publish_with_little_room(root, room):
    with closing(open_lake(root)) as lake:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        try:
            publish_branch(lake, "b")
        except WapError:
            raise SystemExit(3) from None


def test_a_disk_that_takes_no_more_is_a_clear_error_and_leaves_main_whole(shop, sweep):
    """The system refuses to let any file grow past a limit, which stops a different write each time."""
    context, statuses = multiprocessing.get_context("forkserver"), set()
    context.set_forkserver_preload(["tests.support.lake"])
    for room in (0, 1_000, 20_000, 40_000, 80_000, 10**9):
        value = sweep.do(sweep.stage)
        process = context.Process(target=publish_with_little_room, args=(shop.root, room))
        process.start()
        process.join()
        statuses.add(process.exitcode)
        sweep.assert_between(sweep.rows, [*sweep.rows, value])
        sweep.do(lambda lake: publish_branch(lake, "b"))
        sweep.rows.append(value)
        assert sweep.main() == [sweep.rows] * 2
    assert statuses == {0, 3}


def test_eight_processes_lose_no_update_and_meet_no_lock_error(shop):
    publish_from_eight_processes(shop.root)

import json
from contextlib import closing, nullcontext

import pytest
from hive_metastore.ttypes import ShowLocksRequest

from dbt.wap.catalogs.glue import GlueMain
from dbt.wap.core.errors import UnknownOutcomeError
from tests.servers.support.lakes import new_database, slow_except_on
from tests.servers.support.relay import Relay
from tests.support.crashes import Sweep, publish
from tests.support.lake import open_lake
from tests.support.models import APPENDED, table, when_finished
from tests.support.overlap import publish_from_eight_processes


def kill_at_each_step(lake, work):
    is_atomic = lake.keys["catalog"].get("type", "sql") in ("sql", "nessie")
    getattr(Sweep(lake.root, lake.keys, lake.ids, is_atomic), work)()
    if hasattr(lake, "metastore"):
        with lake.metastore() as client:
            assert client.show_locks(ShowLocksRequest()).locks == []


def test_a_death_at_any_step_of_a_publish_leaves_main_whole_or_the_journal_makes_it_so(lake):
    kill_at_each_step(lake, "publishes")


@slow_except_on("rest")
def test_a_death_at_any_step_of_an_undo_does_so_too(lake):
    kill_at_each_step(lake, "undoes")


@slow_except_on("postgres", "nessie")
def test_a_death_at_any_step_of_gc_leaves_main_whole_and_the_next_gc_finishes(lake):
    kill_at_each_step(lake, "collects")


@pytest.mark.parametrize("commits", [False, True])
@pytest.mark.parametrize(
    ("kind", "server", "swap"), [("hive", "metastore", b"alter_table"), ("glue", "glue", b"VersionId")]
)
def test_a_swap_whose_connection_drops_is_finished(lake_on, request, kind, server, swap, commits):
    lake, port = lake_on(kind), request.getfixturevalue(server).port
    with Relay(port) as relay:
        keys = json.loads(json.dumps(lake.keys).replace(f':{port}"', f':{relay.port}"'))
        sweep = Sweep(lake.root, keys, lake.ids, is_atomic=False)
        value = sweep.do(sweep.stage)
        relay.cut_after, relay.delivers_the_last = [swap], commits

        # AWS's client sends the request again by itself.
        with pytest.raises(UnknownOutcomeError, match="is unfinished") if kind == "hive" else nullcontext():
            sweep.do(publish)

        assert relay.cut_after == []
        sweep.assert_publish_can_be_finished(value)


def test_a_swap_that_is_sent_twice_and_refused_the_second_time_is_no_conflict(lake_on, monkeypatch):
    """AWS refuses the client's second try, where moto takes it."""
    lake, swap = lake_on("glue"), GlueMain._swap
    sweep = Sweep(lake.root, lake.keys, lake.ids, is_atomic=False)
    sweep.do(sweep.stage)
    monkeypatch.setattr(GlueMain, "_swap", lambda *arguments: [swap(*arguments) for _ in range(2)])
    sweep.do(publish)
    assert sweep.main() == [[1, 2]] * 2


def test_eight_processes_on_postgres_lose_no_update_and_meet_no_lock_error(shop, postgres):
    publish_from_eight_processes(shop.root, catalog={"uri": new_database(postgres)})


def test_a_catalog_that_stops_in_mid_run_publishes_nothing_and_a_retry_finishes(lake_on, rest):
    lake = lake_on("rest")
    lake.write({"models/log.sql": APPENDED, "models/copy.sql": table("select * from {{ ref('log') }}")})
    lake.dbt("build", ids=[1])
    try:
        assert "gave no answer" in lake.dbt("build", ok=False, ids=[2], on_event=when_finished("log", rest.stop))
    finally:
        rest.start()
    assert lake.ids("a.log") == [1]
    lake.dbt("retry")
    assert lake.ids("a.log") == lake.ids("a.copy") == [1, 2]


def test_a_command_that_loses_its_database_connections_does_not_publish(lake_on, postgres):
    lake = lake_on("postgres")
    lake.write({"models/log.sql": APPENDED})
    lake.dbt("build", ids=[1])

    def cut_everyone_off():
        with postgres.connect() as connection:
            connection.execute(
                "select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname like 'test%'"
            )
        with closing(open_lake(lake.root, **lake.keys)) as other:
            other.branches.reap(other.branches.at(other.register.last_used()))

    assert "lost its lease" in lake.dbt("build", ok=False, ids=[2], on_event=when_finished("log", cut_everyone_off))
    assert lake.ids("a.log") == [1]
    lake.dbt("build", ids=[3])
    assert lake.ids("a.log") == [1, 3]

"""Nothing on a branch reaches main, or deletes a file that main needs."""

from pathlib import Path

import pytest

from dbt.adapters.spark_wap.profile.credentials import SparkWapCredentials
from dbt.wap.core.errors import WapError
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace, launch_for
from dbt.wap.spark.sessions.open import open_session
from dbt.wap.spark.sessions.session import Destination
from dbt.wap.state.ledger import Ledger
from tests.support.models import APPENDED, ROWS, TABLE, checks, table
from tests.support.project import Project
from tests.support.spark import SPARK_SETTINGS

EXPIRE = (
    "call lake.system.expire_snapshots(table => 'a.orders', older_than => timestamp '2100-01-01', retain_last => 1)"
)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    shop = Project(tmp_path_factory.mktemp("guards"))
    shop.write({"models/orders.sql": TABLE, "models/recent.sql": "select * from {{ ref('orders') }}"})
    shop.dbt("build", ids=[1])
    shop.dbt("build", ids=[2])
    return shop


DELETIONS = {
    "drop-view": "drop view a.recent",
    "purge": "DROP /* a /* nested */ comment */ TABLE `a`.`orders` PURGE;",
    "identifier": "drop table identifier('a.' || 'orders') purge",
    "execute-immediate": "execute immediate 'drop view a.recent'",
    "script": "begin drop table a.orders purge; end",
    "cascade": "drop schema a cascade",
    "hidden-expiry": f'insert overwrite a.orders values (3); execute immediate "{EXPIRE}"',
    "delete-after-commit": """
        alter table a.orders set tblproperties (
          'write.metadata.delete-after-commit.enabled' = 'true', 'write.metadata.previous-versions-max' = '1');
        insert into a.orders values (3); insert into a.orders values (4)
    """,
}


@pytest.mark.parametrize("name", DELETIONS)
def test_no_spelling_of_a_deletion_removes_mains_files(published, name):
    before = published.main_state()
    published.wap("branch", "create", name)

    published.sql(DELETIONS[name], name)

    assert published.wap("status", name, "--json")["relations"]
    before.assert_unchanged()
    assert published.ids("a.orders") == [2]


def test_a_python_model_cannot_delete_mains_files(published):
    python = """
        def model(dbt, spark):
            dbt.config(materialized="table")
            spark.sql("drop view a.recent")
            spark.sql("drop table a.orders purge")
            return spark.range(1)
    """
    before = published.main_state()
    published.write({"models/py.py": python})
    published.dbt("run", "-s", "py", branch="python")
    before.assert_unchanged()


def test_plain_file_writes_into_the_warehouse_are_refused(published):
    before = published.main_state()
    published.wap("branch", "create", "raw")
    statement = f"insert overwrite directory '{published.root}/lake/warehouse/a/orders' using parquet select 1"
    assert "could delete files that main needs" in published.wap("sql", "-b", "raw", statement, code=2)
    before.assert_unchanged()


def test_main_cannot_be_written_by_sql_or_through_its_read_only_catalog(published):
    before = published.main_state()
    published.wap("branch", "create", "sneak")
    assert "without an audit" in published.wap("sql", "with x as (select 5) insert into a.orders from x", code=2)
    for statement in ("insert into lake__main.a.orders values (5)", "drop table lake__main.a.orders"):
        assert "can only be read" in published.wap("sql", "-b", "sneak", statement, code=2)
    assert published.wap("status", "sneak", "--json")["state"] == "empty"
    before.assert_unchanged()


def test_maintenance_in_hooks_runs_on_main_after_the_publish_and_not_after_a_failure(shop):
    shop.write({"models/orders.sql": APPENDED, "models/schema.yml": checks("orders")})
    shop.dbt("build", ids=[1])
    shop.configure(
        models={
            "+post-hook": [
                "CALL `lake`.system.rewrite_data_files(table => 'a.orders', options => map('min-input-files', '2'))",
                EXPIRE,
            ]
        }
    )
    before = shop.main_state()

    assert "expire_snapshots is held back" in shop.dbt("build", ids=[None], ok=False)
    before.assert_unchanged()

    assert "Ran 2 maintenance calls on main." in shop.dbt("build", ids=[2])
    (snapshot,) = shop.table("a.orders").snapshots()
    assert (snapshot.summary["total-data-files"], shop.ids("a.orders")) == ("1", [1, 2])


def test_failed_maintenance_fails_the_command_and_says_that_the_publish_stands(shop):
    shop.write({"models/orders.sql": table(ROWS, post_hook="call lake.system.expire_snapshots('a.nope')")})
    assert "The publish succeeded, but 1 maintenance call then failed" in shop.dbt("build", ok=False)
    assert shop.ids("a.orders") == [1]


def test_compaction_on_a_branch_needs_no_new_test(shop):
    shop.write({"models/orders.sql": APPENDED, "models/schema.yml": checks("orders")})
    shop.dbt("build", ids=[1])
    shop.dbt("build", ids=[2], branch="b")
    shop.sql("call lake.system.rewrite_data_files(table => 'a.orders', options => map('min-input-files', '2'))", "b")
    shop.wap("publish", "b")
    assert shop.table("a.orders").current_snapshot().summary["total-data-files"] == "1"


def test_a_session_that_is_on_main_cannot_pass_for_a_branch(tmp_path):
    credentials = SparkWapCredentials(schema="a", server_side_parameters=SPARK_SETTINGS)
    lake = Lake(credentials.settings(tmp_path, "shop", "prod", Path("logs"), ""))
    marker = lake.branches.open("b", "named", "manual").pointers.marker
    on_main = SparkWorkspace(lake, None, print).destination()
    with pytest.raises(WapError, match="could not show that its catalog `lake` is on the branch"):
        open_session(launch_for(lake.settings, print), Destination("lake", on_main.settings, marker))


def test_a_hook_that_points_the_catalog_at_main_stops_the_models(shop):
    shop.configure(**{"on-run-start": f"set spark.sql.catalog.lake.uri = jdbc:sqlite:{shop.root}/lake/catalog.db"})
    shop.write({"models/orders.sql": TABLE})
    assert "could not show that its catalog" in shop.dbt("build", ok=False)
    assert shop.pointers() == {}


def test_a_node_in_another_catalog_is_refused_before_anything_runs(shop):
    shop.write({"models/here.sql": TABLE, "models/there.sql": table(ROWS, database="other")})
    run = shop.dbt("build", ok=False)
    assert "there writes to catalog other" in run and "START" not in run


def test_a_setting_made_by_one_model_reaches_no_other_but_a_start_hooks_reaches_all(shop):
    shop.configure(**{"on-run-start": "set my.run = 'all'"})
    first = table("select ${my.run} as id", pre_hook="set spark.sql.ansi.enabled = true")
    shop.write(
        {
            "models/first.sql": first,
            "models/second.sql": table("select int(id) as id, ${my.run} as run from {{ ref('first') }}"),
        }
    )
    shop.dbt("build")
    assert shop.rows("a.second") == [(None, "all")]


def test_a_sql_error_shows_sparks_message_and_position(shop):
    shop.write(
        {
            "models/orders.sql": table("select 1 as id,\n  nope\nfrom range(1)"),
            "models/bare.sql": table("select null as x"),
        }
    )
    run = shop.dbt("build", ok=False)
    assert "`nope` cannot be resolved" in run and "pos 2" in run and "  nope\n    ^" in run
    assert "A bare `null` has no type" in run
    assert "An error occurred while calling" not in run


def test_a_result_that_cannot_be_recorded_ends_the_command_unpublished(shop, monkeypatch):
    def full(*_):
        raise WapError("database or disk is full")

    shop.write({"models/orders.sql": TABLE, "models/schema.yml": checks("orders")})
    monkeypatch.setattr(Ledger, "add_result", full)
    assert "could not be recorded. database or disk is full" in shop.dbt("build", ok=False)
    assert shop.pointers() == {}

"""What is public or stored, and needs Spark: one project's few days, looked at from every side.

It reads only what a user can, so it runs unchanged on the release from which its golden files were recorded.
"""

import json
import shlex
import sqlite3
import uuid
from contextlib import closing
from unittest import mock

import pytest
from click.testing import CliRunner
from dbt.adapters.factory import reset_adapters
from dbt.cli.main import cli
from dbt_common.events.event_manager_client import cleanup_event_logger

from tests.support.golden import assert_golden, assert_keeps_golden, fields
from tests.support.models import append_outside, create_outside, model, table
from tests.support.project import Project

ORDERS = "select /*+ coalesce(1) */ id, double(price) as price, kind from values {} as t(id, price, kind)"
FIRST_DAY, SECOND_DAY = (
    {"models/orders.sql": model(ORDERS.format(rows), materialized="incremental", unique_key="id")}
    for rows in ("(1, 10, 'a'), (2, 20, 'a'), (3, 35, 'b'), (4, 40, 'junk')", "(2, 25, 'a'), (5, null, 'b')")
)
KNOWN_KINDS = {"arguments": {"expression": "kind != 'junk'"}, "config": {"meta": {"quarantine": {"max_fraction": 0.5}}}}
ORDER_TESTS = [
    {"not_null": {"name": "priced", "arguments": {"column_name": "price"}}},
    {"wap_anomaly": {"name": "volume", "arguments": {"metric": "rows_added"}}},
    {"wap_anomaly": {"name": "prices", "arguments": {"metric": "mean", "column": "price"}}},
    {"wap_expression": {"name": "known", **KNOWN_KINDS}},
]
EVENT_TESTS = [
    "unique",
    {"accepted_values": {"arguments": {"values": [1, 2], "quote": False}}},
    {"relationships": {"arguments": {"to": "source('raw', 'events')", "field": "id"}}},
]
FILES = {
    "models/events.sql": table("select id from {{ source('raw', 'events') }}", partition_by="id"),
    "models/recent.sql": "select id from {{ ref('events') }}",
    "models/inlined.sql": model("select id from {{ ref('events') }}", materialized="ephemeral"),
    "macros/lowest.sql": "{% macro lowest() %}0{% endmacro %}",
    "tests/positive.sql": "select * from {{ ref('inlined') }} where id < {{ lowest() }}",
    "models/schema.yml": {
        "models": [{"name": "orders", "data_tests": ORDER_TESTS}],
        "sources": [
            {"name": "raw", "tables": [{"name": "events", "columns": [{"name": "id", "data_tests": EVENT_TESTS}]}]}
        ],
    },
}
STORED_JSON = {
    "wap_runs": ["document"],
    "wap_publications": ["held_back", "conflicts", "schemas", "tests"],
    "wap_published": ["before", "staged", "after", "inputs"],
    "wap_writes": ["figures", "advice"],
    "wap_observations": ["measure"],
    "wap_projects": ["document"],
    "wap_results": ["waiver", "measure"],
}
HASHES = {
    "signatures of commands": "select distinct name, signature from wap_commands",
    "series of anomalies": "select distinct series from wap_observations",
    "a target's project": "select branch_id from wap_projects where branch_id not in (select id from wap_branches)",
    "proofs": "select key from wap_passes",
    # The definitions of the adapter's own tests follow the text of their macros, which is not public.
    "definitions of tests": "select json_extract(value, '$.id'), json_extract(value, '$.definition') "
    "from wap_projects, json_each(document, '$.tests') "
    "where json_extract(value, '$.name') not in ('volume', 'prices', 'known')",
}


class Days(Project):
    """Notes what each command shows."""

    def __init__(self, root):
        super().__init__(root)
        self.statuses, self.printed, self.added, self.stored, self.hashes = {}, {}, {}, {}, {}

    @property
    def _environment(self):
        return {**super()._environment, "DBT_WAP_REUSE": "false"}  # Each of these commands is to write.

    def run(self, name, line, branch=None):
        """Through dbt's own command line, as `dbtRunner` has no exit status."""
        arguments = [*line.split(), "--log-level-file", "none"]
        result = CliRunner().invoke(cli, arguments, env={**self._environment, "DBT_WAP_BRANCH": branch})
        cleanup_event_logger()
        reset_adapters()
        self.statuses[name] = result.exit_code

    def note_results(self, name):
        rows = self.results()
        if row := rows.pop("wap_publish", None):
            self.added[f"{name}: {row['unique_id']} is an {row['status']}"] = fields(row)
        self.added[name] = fields([row["adapter_response"] for row in rows.values()])

    def ask(self, line, code=0):
        self.printed[line] = fields(self.wap(*shlex.split(line), "--json", code=code))

    def query(self, sql):
        with closing(sqlite3.connect(self.root / "lake" / "catalog.db")) as database:
            return database.execute(sql).fetchall()

    def note_state(self):
        """A publish takes some of it away, so it is read before as well as after."""
        for name, columns in STORED_JSON.items():
            for column in columns:
                values = [json.loads(each) for (each,) in self.query(f'select "{column}" from {name}') if each]
                lines = {line for value in values for line in fields(value)}
                self.stored[f"{name}.{column}"] = sorted({*lines, *self.stored.get(f"{name}.{column}", ())})
        for name, sql in HASHES.items():
            self.hashes[name] = sorted({*map(" ".join, self.query(sql)), *self.hashes.get(name, ())})


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    shop = Days(tmp_path_factory.mktemp("days"))
    shop.profile(advice={"small_files": 1})
    shop.write(FILES | FIRST_DAY)
    with mock.patch("uuid.uuid4", lambda: uuid.UUID(int=1)):  # A proof's key holds the table's UUID.
        create_outside(shop, "raw.events", 1, 2)

    shop.run("a build that publishes", "build")
    shop.note_results("a build that publishes")
    shop.ask("sql 'select id, price, kind from a.orders order by id' --limit 2")
    for line in ("profile orders", "profile orders --suggest", "profile raw.events --suggest"):
        shop.ask(line)

    shop.write(SECOND_DAY)
    shop.run("a build whose test fails", "build", branch="b")
    shop.note_results("a build whose test fails")
    shop.ask("failures priced")
    shop.ask("diff b --rows --table orders")
    conf = shop.wap("branch", "conf", "b", "--json")
    shop.printed["branch conf b"] = {key: "a path" if str(shop.root) in each else each for key, each in conf.items()}
    shop.ask("publish b --dry-run", code=1)
    shop.ask("publish b --passing")
    shop.ask("sql -b b 'create table a.notes using iceberg as select 1 as id'")
    shop.ask("sql -b b \"call lake.system.expire_snapshots('a.orders')\"")
    shop.wap("waive", "priced", "--reason", "A free sample", "--branch", "b")
    shop.run("a waived test", "test --select orders", branch="b")
    shop.ask("status b")
    shop.note_state()
    shop.ask("publish b")

    shop.run("a run that awaits its test", "run --select events")
    append_outside(shop, "a.events", 3)
    shop.run("a test whose publish meets a conflict", "test --select positive")
    shop.note_results("a test whose publish meets a conflict")
    shop.run("a branch that cannot be named so", "run", branch="a b")
    shop.note_state()
    return shop


def test_dbts_exit_statuses(days):
    assert_golden("dbt_statuses", days.statuses)


def test_fields_of_the_json_that_needs_spark(days):
    assert_golden("fields_on_spark", days.printed)


def test_fields_added_to_run_results(days):
    assert_golden("run_results", days.added)


def test_the_stored_json_keeps_its_released_fields(days):
    assert_keeps_golden("stored_fields", days.stored)


def test_hashes_in_the_state_database(days):
    assert_golden("stored_hashes", days.hashes)

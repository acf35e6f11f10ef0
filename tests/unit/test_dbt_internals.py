"""What the adapter takes from dbt without a documented interface, tried on the installed dbt. No JVM starts.

Tests of an empty table are answered from its metadata, and a hook that renders to nothing sends no statement.
"""

import json
from types import SimpleNamespace

import pytest
from dbt.adapters.cache import RelationsCache
from dbt.adapters.factory import reset_adapters
from dbt.events import types

from dbt.adapters.spark_wap.dbt_internals import invocation
from dbt.adapters.spark_wap.dbt_internals.data_tests import compile_test, execute_test, make_lenient, rendered_arguments
from dbt.adapters.spark_wap.dbt_internals.projects import find_project, parse_project
from dbt.adapters.spark_wap.dbt_internals.relation_cache import cached_relation
from dbt.adapters.spark_wap.lifecycle import events
from dbt.adapters.spark_wap.relation import SparkWapRelation
from dbt.wap.spark.sessions import pool
from tests.support.models import create_outside

NOT_NULL = {"not_null": {"name": "filled"}}


@pytest.fixture
def project(shop, monkeypatch):
    monkeypatch.setattr(events, "start_spark", lambda *_, **__: None)
    monkeypatch.setattr(pool, "open_session", lambda *_: pytest.fail("This test needs no Spark."))
    create_outside(shop, "raw.events", 1)
    table = {"name": "events", "columns": [{"name": "id", "data_tests": [NOT_NULL]}]}
    shop.write({"models/sources.yml": {"sources": [{"name": "raw", "tables": [table]}]}})
    return shop


@pytest.fixture
def heard(monkeypatch):
    """The events that the adapter acts on, each with the selection at that time."""
    found, on_event = [], events.Lifecycle._on_event

    def listen(lifecycle, event):
        found.append((event, lifecycle._invocation.selection(), lifecycle._invocation))
        on_event(lifecycle, event)

    monkeypatch.setattr(events.Lifecycle, "_on_event", listen)
    return found


def test_the_events_come_in_order_and_the_selection_is_ready_at_the_first(project, heard):
    project.configure(**{"on-run-end": "{{ '' }}"})
    run = project.dbt("test")

    assert [event.kind for event, *_ in heard] == [
        "selected",
        "node started",
        "node finished",
        "hook finished",
        "nodes finished",
        "results written",
        "completed",
    ]
    (test_id,) = heard[0][1]
    assert (heard[2][0].subject, heard[2][0].status) == (test_id, "pass")
    assert all(event.succeeded for event, *_ in heard if event.kind in ("hook finished", "nodes finished", "completed"))
    assert run.results["filled"]["adapter_response"]["audit"] == "statistics"  # Its verdict was told from its SQL.


def test_a_retry_and_a_result_selector_find_the_earlier_invocation(project, heard):
    project.dbt("test")
    file = project.root / "target" / "run_results.json"
    earlier = json.loads(file.read_text())
    earlier["results"][0]["status"] = "error"
    file.write_text(json.dumps(earlier))
    project.write({"state/run_results.json": file.read_bytes(), "state/manifest.json": project.manifest()})
    selector = {"name": "again", "definition": {"method": "result", "value": "error"}}
    project.write({"selectors.yml": {"selectors": [selector]}})

    project.dbt("retry")
    assert heard[-1][2].retried == invocation.Retried(earlier["metadata"]["invocation_id"], heard[0][1], frozenset())
    for flags in (["--select", "result:error+"], ["--selector", "again"]):
        project.dbt("test", *flags, "--state", str(project.root / "state"))
        assert heard[-1][2].followed == earlier["metadata"]["invocation_id"]


def test_a_hook_status_that_is_not_known_is_a_failure():
    assert not invocation.translate("LogHookEndLine", SimpleNamespace(status="renamed")).succeeded


def test_a_missing_event_stops_the_command_before_it_starts(project, monkeypatch):
    monkeypatch.delattr(types, "EndRunResult")
    assert "does not give the adapter the event EndRunResult" in project.dbt("test", ok=False)


def test_a_command_whose_last_event_never_comes_fails(project, monkeypatch):
    translate = invocation.translate
    monkeypatch.setattr(
        invocation, "translate", lambda name, data: name != "CommandCompleted" and translate(name, data)
    )
    assert "dbt never reported the end of this command" in project.dbt("test", ok=False)


def test_a_project_is_found_and_its_tests_are_compiled_and_run_outside_a_command(project):
    project.write(
        {
            "models/inlined.sql": "{{ config(materialized='ephemeral') }} select 1 as id",
            "tests/limited.sql": "select * from {{ ref('inlined') }} where id > {{ var('most') }}",
            "tests/unset.sql": "select {{ var('nobody_gave_this') }}",
        }
    )
    folders = {"project-dir": str(project.root), "profiles-dir": str(project.root)}
    found = find_project({**folders, "profile": None, "target": "direct", "vars": "{most: 7}"})
    manifest, adapter = parse_project(found.flags)
    ids = {node.name: node.unique_id for node in manifest.nodes.values()}

    assert (found.name, found.target, found.credentials.wap) == ("shop", "direct", False)
    for _ in range(2):
        sql = compile_test(adapter, manifest, ids["limited"], {}, {}).compiled_code
        assert "select 1 as id" in sql and "id > 7" in sql
    assert compile_test(adapter, manifest, ids["unset"], {}, {}) is None
    test = manifest.nodes[ids["filled"]]
    with adapter.connection_named(test.unique_id):
        assert execute_test(adapter, manifest, compile_test(adapter, manifest, test.unique_id, {}, {})) == ("pass", 0)
    assert rendered_arguments(test, adapter.config, manifest)["column_name"] == "id"
    restore = make_lenient(test)
    assert test.config.severity == "warn"
    restore()
    assert test.config.severity == "ERROR"
    adapter.cleanup_connections()
    reset_adapters()


def test_one_relation_is_found_in_dbts_cache_whatever_its_case():
    cache, relation = RelationsCache(), SparkWapRelation.create("lake", "a", "Orders", type="table")
    cache.add(relation)
    assert cached_relation(cache, "LAKE", "A", "`orders`") == relation
    assert cached_relation(cache, "lake", "a", "other") is None

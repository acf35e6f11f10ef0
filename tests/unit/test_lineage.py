"""OpenLineage events on real Iceberg tables, and receivers that misbehave. No Spark is needed."""

import json
import socket
import subprocess
import sys
from contextlib import closing

import pytest
from jsonschema import ValidationError

from dbt.adapters.spark_wap.profile.catalog import catalog_of
from dbt.wap.commands.exclusive import exclusive
from dbt.wap.core.errors import RefusedError, UnknownOutcomeError, WapError
from dbt.wap.core.pointers import Progress
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.monitor.lineage import datasets, delivery
from dbt.wap.monitor.lineage.announce import announce_error
from tests.support.lake import open_lake, publish_branch, stage
from tests.support.lineage import SPEC, snapshots_of, tags_of, validate
from tests.support.models import create_outside

RUN, ROOT = "0190f0a0-0000-7000-8000-000000000001", "0190f0a0-0000-7000-8000-000000000002"
KEY = "key-0123456789"


@pytest.fixture
def lake(shop):
    create_outside(shop, "a.old", 1)
    with closing(open_lake(shop.root)) as lake:
        branch = lake.branches.open("b", "named", "manual")
        stage(lake, branch, "a.old", 2, 3)
        stage(lake, branch, "a.new", 4)
        yield lake


def snapshot(shop, name):
    return {name: str(shop.table(name).current_snapshot().snapshot_id)}


def test_a_publication_and_its_undo_name_what_main_then_holds(shop, lake, receiver):
    publish_branch(lake, "b")
    runs = receiver.endings()
    (old,), (new,) = runs["a.old"]["outputs"], runs["a.new"]["outputs"]
    assert (old["namespace"], old["name"]) == ("file", shop.table("a.old").location().removeprefix("file://"))
    assert snapshots_of([old]) == snapshot(shop, "a.old")
    assert (old["outputFacets"]["outputStatistics"]["rowCount"], old["facets"]["dataQualityMetrics"]["rowCount"]) == (
        2,
        3,
    )
    assert new["facets"]["lifecycleStateChange"]["lifecycleStateChange"] == "CREATE"
    assert runs["a.old"]["run"]["facets"]["parent"]["run"]["runId"] == runs[""]["run"]["runId"]

    shop.wap("undo", "--yes")
    runs = receiver.endings()
    assert snapshots_of(runs["a.old"]["outputs"]) == snapshot(shop, "a.old") != snapshots_of([old])
    assert runs["a.new"]["outputs"][0]["facets"]["lifecycleStateChange"]["lifecycleStateChange"] == "DROP"
    assert tags_of(runs[""])["undoes"] == "1"


@pytest.mark.skipif(not SPEC, reason="Set OPENLINEAGE_SPEC to the folder `spec` of OpenLineage's repository.")
def test_the_specification_takes_the_events_and_not_a_damaged_one(lake, receiver):
    publish_branch(lake, "b")
    event = receiver.endings()["a.old"]
    event["outputs"][0]["facets"]["version"]["datasetVersion"] = 1
    with pytest.raises(ValidationError):
        validate(event)


class OneByOne:
    """Main as a catalog that commits each relation by itself, and fails after the first while `error` is set."""

    def __init__(self, committer, main, error):
        self.committer, self.main, self.error = committer, main, error

    def commit(self, changes, message):
        self.committer.commit(changes.only({"a.new"}) if self.error else changes, message)
        if self.error:
            raise self.error

    def progress(self, changes):
        now = self.main.get(changes.relations)
        return Progress({name: each.after for name, each in changes.relations.items() if now.get(name) == each.after})

    def clean_up(self, changes):
        pass


def stop_half_way(lake, monkeypatch, error):
    stepwise = OneByOne(lake.catalog.committer, lake.catalog.main, error)
    monkeypatch.setattr(lake, "catalog", lake.catalog._replace(committer=stepwise))
    with pytest.raises(UnknownOutcomeError):
        publish_branch(lake, "b")
    return stepwise


def test_an_unfinished_publication_is_announced_by_the_command_that_finishes_it(shop, lake, receiver, monkeypatch):
    stepwise = stop_half_way(lake, monkeypatch, WapError("The connection was lost."))
    assert receiver.endings() == {}

    stepwise.error = None
    with exclusive(lake, print):
        runs = receiver.endings()
    assert {each["eventType"] for each in runs.values()} == {"COMPLETE"}
    assert snapshots_of(runs["a.old"]["outputs"]) == snapshot(shop, "a.old")


def test_a_publication_that_stops_half_way_has_only_the_outputs_that_landed(lake, receiver, monkeypatch):
    stop_half_way(lake, monkeypatch, RefusedError("Forbidden."))
    found = {name: (each["eventType"], len(each["outputs"])) for name, each in receiver.endings().items()}
    assert found == {"": ("FAIL", 0), "a.new": ("COMPLETE", 1), "a.old": ("FAIL", 0)}


def test_a_file_configures_the_client(shop, lake, receiver, monkeypatch):
    transport = {"type": "http", "url": receiver.url, "auth": {"type": "api_key", "apiKey": KEY}}
    shop.write({"openlineage.yml": {"transport": transport, "tags": {"run": {"team": "sales"}}}})
    monkeypatch.delenv("OPENLINEAGE_URL")
    monkeypatch.setenv("OPENLINEAGE_NAMESPACE", "nightly")
    monkeypatch.chdir(shop.root)
    publish_branch(lake, "b")
    whole = receiver.endings()[""]
    assert (receiver.keys, whole["job"]["namespace"], tags_of(whole)["team"]) == ({f"Bearer {KEY}"}, "nightly", "sales")


def named(run, job):
    return {"run": {"runId": run}, "job": {"namespace": "air://flow", "name": job}}


@pytest.mark.parametrize(
    "variables",
    [
        {"OPENLINEAGE_PARENT_ID": f"air://flow/dag.task/{RUN}", "OPENLINEAGE_ROOT_PARENT_ID": f"air://flow/dag/{ROOT}"},
        {"OPENLINEAGE_CONTEXT": json.dumps({"parent": {**named(RUN, "dag.task"), "root": named(ROOT, "dag")}})},
    ],
)
def test_the_schedulers_run_is_the_parent(lake, receiver, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    publish_branch(lake, "b")
    whole, part = (
        receiver_run["run"]["facets"]["parent"] for receiver_run in map(receiver.endings().get, ("", "a.old"))
    )
    assert (whole["run"]["runId"], whole["job"]["namespace"], whole["job"]["name"]) == (RUN, "air://flow", "dag.task")
    assert whole["root"]["run"]["runId"] == part["root"]["run"]["runId"] == ROOT


@pytest.mark.parametrize(("name", "value"), [("OPENLINEAGE_PARENT_ID", "a/b/c"), ("OPENLINEAGE_CONTEXT", "[]")])
def test_a_bad_parent_costs_a_warning_and_no_event(lake, receiver, monkeypatch, capsys, name, value):
    monkeypatch.setenv(name, value)
    publish_branch(lake, "b")
    assert f"name no parent run: {name}" in capsys.readouterr().out
    assert "parent" not in receiver.endings()[""]["run"]["facets"]


@pytest.mark.parametrize("fault", ["down", "hangs", "refuses", "refuses later", "bad file", "no client"])
def test_a_fault_costs_one_warning_that_has_no_secret(shop, lake, receiver, monkeypatch, capfd, fault):
    monkeypatch.setenv("OPENLINEAGE_ENDPOINT", f"lineage?key={KEY}")
    monkeypatch.setattr(delivery, "_EVENT_SECONDS", 0.5)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        if fault == "down":
            monkeypatch.setenv("OPENLINEAGE_URL", f"http://127.0.0.1:{unheard.getsockname()[1]}")
        elif fault == "hangs":
            receiver.answering.clear()
        elif fault.startswith("refuses"):
            receiver.status = 403
            if fault == "refuses later":
                monkeypatch.setenv("OPENLINEAGE__TRANSPORT__TYPE", "async_http")
        elif fault == "bad file":
            shop.write({"bad.yml": f"transport: [{KEY}: }}"})
            monkeypatch.delenv("OPENLINEAGE_URL")
            monkeypatch.setenv("OPENLINEAGE_CONFIG", str(shop.root / "bad.yml"))
        else:
            monkeypatch.setitem(sys.modules, delivery.__name__, None)
        assert publish_branch(lake, "b").publication == 1

    (warning,) = "".join(capfd.readouterr()).splitlines()
    assert ("[openlineage]" if fault == "no client" else "may not have been delivered") in warning
    assert KEY not in warning and shop.ids("a.new") == [4]


def test_a_failure_has_no_secret(lake, receiver, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_HOST", "hidden.example")
    announce_error(lake, WapError("hidden.example refused."), print)
    assert receiver.endings()[""]["run"]["facets"]["errorMessage"]["message"] == "***** refused."


@pytest.mark.parametrize(
    ("catalog", "link"),
    [
        ({"uri": f"postgresql://me:{KEY}@db/lake"}, ("s3://bucket/lake", "a.t")),
        ({"type": "rest", "uri": f"https://me:{KEY}@rest/api?token={KEY}"}, ("https://rest/api", "a.t")),
        ({"type": "hive", "uri": "thrift://one:9083,thrift://two:9083"}, ("hive://one:9083", "a.t")),
        ({"type": "glue", "properties": {"glue.id": "1", "client.region": "eu"}}, ("arn:aws:glue:eu:1", "table/a/t")),
    ],
)
def test_a_dataset_is_named_by_its_location_and_its_catalog_without_a_password(tmp_path, catalog, link):
    warehouse = f"s3a://me:{KEY}@bucket/lake"
    settings, _ = catalog_of(
        {**catalog, "warehouse": warehouse}, "sqlite:///s" if "type" in catalog else None, tmp_path
    )
    dataset = datasets.name_only(settings, "a.t", Metadata("", {"location": f"{warehouse}/a/t"}))
    (found,) = dataset.facets["symlinks"].identifiers
    assert (dataset.namespace, dataset.name, found.namespace, found.name) == ("s3://bucket", "lake/a/t", *link)


def test_the_client_is_not_imported_unless_it_is_configured(tmp_path):
    script = (
        "import sys; from dbt.wap.monitor.lineage.announce import announce_publication; "
        "announce_publication(None, 1, sys.exit); sys.exit('openlineage' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env={"HOME": str(tmp_path)}).returncode == 0
